package job

import (
	"context"
	"math"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/store"
)

// A segment takes codes.
type segment interface {
	take(*engine.Codes, []images.Piece) error
	Commit() error
	Abort()
}

// An output takes whole segments too.
type output interface {
	segment
	AppendFile(ctx context.Context, path string) error
	Contents() (rows int64, checksum uint32) // follows the last codes
	Conclude(rmse float64, part ckio.Part)
}

// codesFile is a segment or an output.
type codesFile struct{ *ckio.CodesWriter }

func (f codesFile) take(codes *engine.Codes, pieces []images.Piece) error {
	row, errs := f.Rows(), codes.Error
	for _, p := range pieces {
		for i := range p.Means {
			if math.IsNaN(errs[i]) { // it was skipped
				p.Means[i] = math.NaN()
			}
		}
		run, places := p.Places()
		run.Row, row, errs = row, row+run.Count, errs[run.Count:]
		f.AppendRun(run, places, p.Means)
	}
	return f.Append(codes.Start, codes.Index, codes.Value, codes.Mean, codes.Error)
}

// agreeOnMeans gives the means of all parts the type that they would have in one file. It is collective.
func (s *segments) agreeOnMeans(part output, rmse float64) error {
	codes, areCodes := part.(codesFile)
	if !areCodes {
		return nil
	}
	wide, err := s.Any(codes.MeansNeedFloat64(rmse))
	if wide {
		codes.WidenMeans()
	}
	return err
}

func (s *segments) create(out store.Output, rows store.Span) (output, error) {
	if s.Pool != "" {
		return s.Pooling.create(out, s.codesOptions(rows))
	}
	writer, err := ckio.CreateCodes(out, s.codesOptions(rows))
	return codesFile{writer}, err
}

func (s *segments) createSegment(out store.Output) (segment, error) {
	if s.Pool != "" {
		return s.Pooling.createSegment(out, s.dictionary.model.Atoms)
	}
	writer, err := ckio.CreateCodes(out, s.segmentOptions())
	return codesFile{writer}, err
}
