package job

import (
	"context"
	"errors"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/store"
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

// An emitter takes codes, with the pieces of images that they are of if the rows are those.
type emitter func(*engine.Codes, []images.Piece) error

// codeUpTo hands the codes of the rows before end to emit, unless that is nil. It passes over the patches
// that cannot be read. Even after an error, the fit is of the codes that emit got.
func (s *sweep) codeUpTo(ctx context.Context, end int64, emit emitter) (fit engine.Fit, err error) {
	if s.data.inOrder == nil {
		return s.code(ctx, s.data.Source, end, func(_, _ int64) []images.Piece { return nil }, emit)
	}
	for gap := (store.Span{First: end, End: end}); s.done < end && err == nil; {
		var more engine.Fit
		stretch := s.data.inOrder.UpTo(gap.First)
		more, err = s.code(ctx, stretch, gap.First, stretch.Take, emit)
		if fit = addFits(fit, more); errors.Is(err, images.ErrGap) {
			gap, err = stretch.Gap(), nil
			gap.First = max(gap.First, s.done)
		} else if err == nil {
			s.skip(gap.End - s.done)
			gap = store.Span{First: end, End: end}
		}
	}
	return fit, err
}

func (s *sweep) code(ctx context.Context, rows engine.Source, end int64, pieces func(first, end int64) []images.Piece, emit emitter) (engine.Fit, error) {
	s.watch.begin(coding)
	var writing time.Duration
	fit, err := s.encoder.Encode(ctx, samples.Window(rows, s.done, end), func(codes *engine.Codes) error {
		n := int64(len(codes.Start) - 1)
		from := pieces(s.done, s.done+n)
		if s.pass(n); emit == nil {
			return nil
		}
		defer func(began time.Time) { writing += time.Since(began) }(time.Now())
		return emit(codes, from)
	})
	s.watch.begin(inputOutput)
	s.hash()
	// While one thread writes, the others go on coding.
	writing /= time.Duration(s.Threads)
	s.watch.spent[coding] -= writing
	s.watch.spent[inputOutput] += writing
	return fit, err
}

// confirmSweep waits until all ranks have coded their rows, and gives the fit of them all.
func (r *Rank) confirmSweep(ctx context.Context, data *corpus, mine engine.Fit, residue uint32) (all engine.Fit, err error) {
	if err := r.verify(ctx, data, residue); err != nil {
		return all, err
	}
	if err := r.countImages(data); err != nil {
		return all, err
	}
	if all, err = r.sumFits(mine); err == nil && all.Samples == 0 {
		err = data.images.NoPatches()
	}
	return all, err
}
