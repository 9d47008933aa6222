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

func (s *sweep) pass(rows int64) {
	s.advance(rows)
	s.progress(rows)
	s.done += rows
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
	// While one thread writes, the others go on coding.
	writing /= time.Duration(s.Threads)
	s.watch.spent[coding] -= writing
	s.watch.spent[inputOutput] += writing
	return fit, err
}
