package learn

import (
	"errors"
	"math"

	"example.com/cksvd/engine/internal/pass"
	"example.com/cksvd/engine/setting"
)

// An Iteration sums up one Step, over all ranks.
type Iteration struct {
	// RMSE is the root mean square residual per element before the update. From a
	// mini-batch it is an estimate for the corpus.
	RMSE float64
	// Samples is how many were coded.
	Samples int64
	// NonZeros is the mean number of atoms that a sample of the corpus uses.
	NonZeros float64
	// Replaced is how many atoms were replaced.
	Replaced int
	// Objective is what training lowers, and Tol is judged by. It is RMSE with wild samples weighed down. The
	// lasso's penalty counts as error, and with MaxError it is multiplied by NonZeros. It is 0 if the error is all rounding.
	Objective float64
	// Withheld is, with KeepSamples, the share of the atoms used on this rank whose sums it kept to itself.
	Withheld float64
}

// record takes in the sums of a batch over all ranks.
func (r *Run[T]) record(result *Iteration, size int64) error {
	sums, objective, nonZeros := r.sums, 0.0, sum(r.usage)
	cells, users := r.rows()*float64(r.atoms.Cols), r.rows()
	if !r.wholeCorpus() && r.MeanSparsity == 0 && !r.MeasureNonZeros {
		// With a fixed sparsity faint samples use as many atoms as any, and their few large weights must cancel.
		users *= sums.Total(pass.Weight) / float64(r.census.From(1))
	}
	if r.Holes {
		cells = sums.Total(pass.Cells)
	}
	if n := len(r.objectives); n > 0 {
		objective = r.objectives[n-1]
	}
	// A very small batch can come out empty, and then says nothing new.
	if *sums.Samples > 0 && cells > 0 {
		uses := 0.0
		for k := range r.usage {
			r.usage[k] = sums.Uses(k) / users
			uses += sums.Uses(k)
		}
		nonZeros = uses / users
		r.rmse = math.Sqrt(sums.Total(pass.Squares) / cells)
		objective = r.objective(cells, size)
	}
	if r.iteration == 0 && sum(r.usage) == 0 && *sums.Samples >= min(r.live, tinyCorpus) {
		return r.emptyCodes()
	}
	r.objectives = append(r.objectives, objective)
	r.memory.add(sums, float64(size)/float64(r.fairBatch()))
	if !r.wholeCorpus() {
		r.census = *sums.Window
	}
	result.Samples, result.NonZeros = *sums.Samples, nonZeros
	result.RMSE, result.Objective = r.rmse*math.Sqrt(r.peak), objective*math.Sqrt(r.peak)
	return nil
}

// objective is what training lowers, like rmse a root mean square over the root of the peak.
func (r *Run[T]) objective(cells float64, size int64) float64 {
	if r.sums.Total(pass.Loss)+r.sums.Total(pass.Penalty) <= r.rounding(size) {
		return 0
	}
	if !r.Fast && r.Coder.Lambda == 0 && r.Coder.MaxError == 0 {
		return r.rmse
	}
	objective := math.Sqrt((r.sums.Total(pass.Loss) + r.sums.Total(pass.Penalty)) * r.sums.Energy / cells)
	if r.Coder.MaxError > 0 {
		// The error is held at its bound, so a better dictionary shows in fewer non-zeros.
		objective *= sum(r.usage)
	}
	return objective
}

// rounding is the share of the energy that an exact fit may leave: a few last bits of the codes,
// or residuals whose terms in the gradient of a batch of that size are rounded to zero.
func (r *Run[T]) rounding(size int64) float64 {
	bits, terms := 0x1p-50, 0.0
	if _, single := any(T(0)).(float32); single {
		bits = 0x1p-21
	}
	if r.Descent {
		terms = float64(size) * pass.Quantum
	}
	return max(bits*bits, terms*terms*float64(r.atoms.Cols))
}

// ErrNothingToLearn is in the error of samples that are all zero, or all missing.
var ErrNothingToLearn = errors.New("there is nothing to learn")

// ErrEmptyCodes is engine.ErrEmptyCodes.
var ErrEmptyCodes = errors.New("every code is empty, so there is nothing to learn")

func (r *Run[T]) emptyCodes() error {
	norm := math.Sqrt(r.sums.Energy/float64(r.census.From(1))) * math.Sqrt(r.peak)
	// A sample's best atom has about this correlation with it by chance alone.
	lambda := norm / math.Sqrt(float64(r.atoms.Cols)) / 2
	switch {
	case r.Coder.MaxError > norm/2:
		return setting.Errorf("%w: <max-error> %g is above the samples' norms, which are about %.2g; try <max-error> %.2g",
			ErrEmptyCodes, r.Coder.MaxError, norm, norm/5)
	case r.Coder.Lambda > lambda:
		return setting.Errorf("%w: <lambda> %g is too large for samples whose norms are about %.2g; try <lambda> %.2g",
			ErrEmptyCodes, r.Coder.Lambda, norm, lambda)
	case r.Coder.Positive && r.PositiveAtoms:
		return setting.Errorf("%w: <positive=both> needs samples with positive values; try <positive=atoms>", ErrEmptyCodes)
	case r.MeanSparsity > 0:
		return setting.Errorf("%w: <mean-sparsity> %g is too small; try 1", ErrEmptyCodes, r.MeanSparsity)
	}
	return setting.Errorf("%w: no sample has anything in common with the first atoms; try <init=data>", ErrEmptyCodes)
}
