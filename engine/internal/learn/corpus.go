package learn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/engine/internal/draw"
)

// A corpus is what a run knows of all the ranks' samples.
type corpus struct {
	// liveRuns is the share of the runs that hold a sample which is not zero.
	liveRuns float64
	// peak is the largest squared norm of a sample, short of wild ones: the unit of all squares.
	peak   float64
	window *draw.Window
	// census is that of the rows which the coming batch stands for.
	census draw.Census
}

const (
	// checkedValues is the size up to which a corpus is checked whole before training.
	// Of a larger one, rows are checked as they are first read.
	checkedValues = 1 << 28
	// leastLive is the share of the first window's runs that must hold something, or the whole corpus is searched.
	leastLive = 1.0 / 8
)

// openCorpus finds the corpus's scale and where its samples are, and opens the window on them.
func (r *Run[T]) openCorpus(ctx context.Context) error {
	live, err := r.findLiveRuns(ctx)
	if err != nil {
		return err
	}
	if err := r.checkScale(); err != nil {
		return err
	}
	// A few rows so wild that the rest would fall below the lowest class must not set the scale.
	for wild := r.pass.Wild; wild.Samples <= int64(r.Atoms) && wild.Bound < r.peak*0x1p-80 && r.peak > 1e-200; {
		r.peak *= 0x1p-80
	}
	r.window = draw.NewWindow(r.key(forOrder), r.pass, r.pass.Mine(), r.samples, r.atoms.Cols, live)
	if err := r.window.Move(ctx, 0, 0, r.peak); err != nil {
		return err
	}
	r.census = r.window.Census()
	if err := r.Group.SumIntegers(r.census[:]); err != nil {
		return err
	}
	if r.live = r.samples; r.census[0] > 0 || live != nil {
		r.live = min(r.samples, int64(math.Ceil(float64(r.census.From(1))/r.window.Share())))
	}
	if !r.wholeCorpus() || r.census.From(0) == r.samples {
		return nil
	}
	if r.census, err = draw.Count(ctx, r.pass, r.runs(), r.peak); err != nil {
		return err
	}
	return r.Group.SumIntegers(r.census[:])
}

func (r *Run[T]) runs() []draw.Range { return draw.Runs(r.pass.Mine(), r.samples, r.atoms.Cols) }

// findLiveRuns sets the peak. If it had to read every run, and some hold only zeros, it lists the others.
func (r *Run[T]) findLiveRuns(ctx context.Context) (live []int64, err error) {
	look := func(runs []draw.Range) error {
		peaks, err := r.pass.Peaks(ctx, runs, r.Group)
		if err != nil {
			return err
		}
		live = nil
		for i, peak := range peaks {
			if peak > 0 {
				live = append(live, int64(i))
			}
		}
		r.peak, r.liveRuns = slices.Max(peaks), float64(len(live))/float64(len(runs))
		return nil
	}
	if r.samples*int64(r.atoms.Cols) > checkedValues {
		err := look(draw.NewWindow(r.key(forOrder), r.pass, r.pass.Mine(), r.samples, r.atoms.Cols, nil).Opening())
		if err != nil || r.liveRuns >= leastLive {
			r.liveRuns = 1
			return nil, err
		}
	}
	if err = look(r.runs()); r.liveRuns == 1 {
		return nil, err
	}
	return live, err
}

func (r *Run[T]) checkScale() error {
	switch _, single := any(T(0)).(float32); {
	case r.peak == 0 && r.Steps.Center:
		return fmt.Errorf("the samples are all zero once their means are removed: %w", ErrNothingToLearn)
	case r.peak == 0 && single:
		return fmt.Errorf("the samples are all zero, or too small for precision f32: %w", ErrNothingToLearn)
	case r.peak == 0:
		return fmt.Errorf("the samples are all zero: %w", ErrNothingToLearn)
	case r.peak < 1e-62 && single:
		return errors.New("the samples' norms are all below 1e-31, too small for precision f32; use f64")
	case r.peak < 1e-260:
		return errors.New("the samples' norms are all below 1e-130; rescale the data")
	}
	return nil
}

// moveWindow readies the batch that follows so much work, and leaves this rank's census
// in the sums. Doing so ahead of time lets it travel with the sums of the batch before.
func (r *Run[T]) moveWindow(ctx context.Context, work float64) error {
	if r.wholeCorpus() {
		return nil
	}
	r.Phase(readingPhase)
	err := r.window.Move(ctx, int64(work), r.BatchSize(work), r.peak)
	*r.sums.Window = r.window.Census()
	return err
}
