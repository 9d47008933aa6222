package samples

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/exact"
)

// Rules say which samples count, and what may leave their rank.
type Rules struct {
	SkipIncomplete bool // a sample with a missing cell does not count at all
	// KeepSamples withholds a rank's part of a sum of vectors that rests on too few samples to hide them.
	KeepSamples bool
}

// fewestHidden is how many samples of equal norm a sum must rest on, to leave a rank that keeps its samples.
const fewestHidden = 8

// mostPull is the Wild.Pull from which a mean leaves the wild samples out, since it would no longer centre the others.
const mostPull = 0.1

// A FeatureMean is the mean of each feature. One that no sample has gets 0.
type FeatureMean struct {
	Values   []float64
	Withheld bool  // this rank's samples are not in it
	Wild     int64 // the samples of all ranks that were left out as wild
}

// Mean reads every sample once, or twice if some are left out. Its sums are exact, so its bits depend on the
// samples alone, and not on their order, the ranks or the threads. It is collective.
func Mean(ctx context.Context, p Part, rules Rules, group *consensus.Group, threads int) (mean FeatureMean, err error) {
	t, err := sumBelow(ctx, p, math.Inf(1), rules, threads)
	if err == nil {
		err = group.Sum(t.census[:])
	}
	if wild := t.census.Wild(); err == nil && wild.Pull > mostPull {
		mean.Wild = wild.Samples
		t, err = sumBelow(ctx, p, wild.Bound, rules, threads)
	}
	if err != nil {
		return mean, err
	}
	if mean.Withheld = rules.KeepSamples && group.Size() > 1 && t.norms*t.norms < fewestHidden*t.squares; mean.Withheld {
		clear(t.sums)
	}
	for j := range p.Dim() {
		t.sums.At(j).Carry() // or the digits would tell of single samples
	}
	err = group.SumIntegers(t.sums)
	counts := t.sums[p.Dim()*exact.Digits:]
	for j, lacking := range counts[1:] {
		mean.Values = append(mean.Values, t.sums.At(j).Over(max(counts[0]-lacking, 1)))
	}
	return mean, err
}

type featureSums struct {
	sums           exact.Sums // one for each feature; then the number of rows, and of those that lack each feature
	norms, squares float64
	census         Census
}

// sumBelow takes this rank's samples whose energy is below the bound. So it never takes an Inf, which the engine refuses by name.
func sumBelow(ctx context.Context, p Part, bound float64, rules Rules, threads int) (*featureSums, error) {
	dim, rows, tallies := p.Dim(), p.Dim()*exact.Digits, make([]featureSums, threads)
	for thread := range tallies {
		tallies[thread].sums = make(exact.Sums, rows+1+dim)
	}
	err := scan(ctx, p, Steps{}, 1, threads, func(thread int, _ int64, y []float64) {
		square, cells := Present(y)
		if square >= bound || cells < dim && rules.SkipIncomplete {
			return
		}
		t := &tallies[thread]
		if t.sums.AddEach(y); cells < dim {
			countHoles(t.sums[rows+1:], y)
		}
		t.sums[rows]++
		t.norms, t.squares = t.norms+math.Sqrt(square), t.squares+square
		t.census.Add(square)
	})
	t := &tallies[0]
	for thread := 1; thread < threads; thread++ {
		other := &tallies[thread]
		for i, n := range other.sums {
			t.sums[i] += n
		}
		t.norms, t.squares = t.norms+other.norms, t.squares+other.squares
		floats.Add(t.census[:], other.census[:])
	}
	return t, err
}
