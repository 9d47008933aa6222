package job

import (
	"context"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
)

// A sweep codes a rank's rows in order, and keeps their pages, the progress and the clock in step.
type sweep struct {
	*Rank
	data     *corpus
	encoder  *engine.Encoder
	progress func(rows int64)
	advance  func(rows int64)
	end      func() // must be called
	done     int64  // the next row

	seen    rowHashes // of the rows that have been coded
	hashed  int64     // the row up to which it has them
	digests bool      // it is to have their Digest
}

// rowHashes add up over rows and ranks.
type rowHashes struct {
	Residue uint32 `json:"residue,omitempty"` // as of a Corpus
	Digest  uint32 `json:"digest,omitempty"`  // as of the store
}

// beginSweep is collective.
func (r *Rank) beginSweep(ctx context.Context, data *corpus, encoder *engine.Encoder) (*sweep, error) {
	r.watch.begin(coding)
	if err := encoder.Calibrate(ctx, data.Source, r.Group); err != nil {
		return nil, err
	}
	s := &sweep{Rank: r, data: data, encoder: encoder, progress: r.Stage("samples coded on this rank", data.Len()), advance: func(int64) {}, end: func() {}}
	if data.files != nil {
		s.advance, s.end = data.files.Sweep()
	}
	return s, nil
}

// pass moves on after rows that were coded. It hashes them a stretch at a time, while they are still in the cache.
func (s *sweep) pass(rows int64) {
	const stretchValues = 1 << 16
	s.progress(rows)
	if s.done += rows; (s.done-s.hashed)*int64(s.data.Dim()) >= stretchValues {
		s.hash()
	}
}

func (s *sweep) hash() {
	if s.data.files != nil {
		s.seen.Residue += s.data.files.Residue(s.hashed, s.done-s.hashed)
	}
	if s.digests {
		s.seen.Digest += s.data.digestBytes(s.hashed, s.done-s.hashed)
	}
	s.advance(s.done - s.hashed)
	s.hashed = s.done
}

// skip moves on without reading.
func (s *sweep) skip(rows int64) {
	s.progress(rows)
	s.advance(rows)
	s.done, s.hashed = s.done+rows, s.hashed+rows
}

// codeUpTo hands the codes of the rows before end to emit, unless that is nil. Even
// after an error, the fit is of the codes that emit got.
func (s *sweep) codeUpTo(ctx context.Context, end int64, emit func(*engine.Codes) error) (engine.Fit, error) {
	s.watch.begin(coding)
	var writing time.Duration
	fit, err := s.encoder.Encode(ctx, samples.Window(s.data.Source, s.done, end), func(codes *engine.Codes) error {
		if s.pass(int64(len(codes.Start) - 1)); emit == nil {
			return nil
		}
		defer func(began time.Time) { writing += time.Since(began) }(time.Now())
		return emit(codes)
	})
	s.watch.begin(inputOutput)
	s.hash()
	// While one thread writes, the others go on coding.
	writing /= time.Duration(s.Threads)
	s.watch.spent[coding] -= writing
	s.watch.spent[inputOutput] += writing
	return fit, err
}
