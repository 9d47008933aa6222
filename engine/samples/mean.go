package samples

import (
	"context"
	"math"

	"example.com/cksvd/blas/dense"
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

// Mean reads every sample once. Its sums are exact, so its bits depend on the
// samples alone, and not on their order, the ranks or the threads. A feature that no sample has
// gets 0. It is collective, and reports whether this rank's samples were withheld.
func Mean(ctx context.Context, p Part, rules Rules, group *consensus.Group, threads int) (mean []float64, withheld bool, err error) {
	dim := p.Dim()
	// A thread's tally is a sum for each feature, the rows that lack each, and the rows.
	tallies, sizes := make([][]int64, threads), make([]struct {
		norms, squares float64
		_              dense.Padding
	}, threads)
	absent, rows := dim*exact.Digits, dim*exact.Digits+dim
	for thread := range tallies {
		tallies[thread] = make([]int64, rows+1)
	}
	err = scan(ctx, p, Steps{}, 1, threads, func(thread int, _ int64, y []float64) {
		square, cells := Present(y)
		if math.IsInf(square, 0) || cells < dim && rules.SkipIncomplete { // the engine refuses Inf by name
			return
		}
		tally := tallies[thread]
		exact.Sums(tally).AddEach(y)
		for j := 0; j < dim && cells < dim; j++ {
			if math.IsNaN(y[j]) {
				tally[absent+j]++
			}
		}
		tally[rows]++
		sizes[thread].norms += math.Sqrt(square)
		sizes[thread].squares += square
	})
	if err != nil {
		return nil, false, err
	}
	total, norms, squares := tallies[0], sizes[0].norms, sizes[0].squares
	for thread := 1; thread < threads; thread++ {
		for i, n := range tallies[thread] {
			total[i] += n
		}
		norms, squares = norms+sizes[thread].norms, squares+sizes[thread].squares
	}
	if withheld = rules.KeepSamples && group.Size() > 1 && norms*norms < fewestHidden*squares; withheld {
		clear(total)
	}
	for j := range dim {
		exact.Sums(total).At(j).Carry() // or the digits would tell of single samples
	}
	if err := group.SumIntegers(total); err != nil {
		return nil, false, err
	}
	mean = make([]float64, dim)
	for j := range mean {
		mean[j] = exact.Sums(total).At(j).Over(max(total[rows]-total[absent+j], 1))
	}
	return mean, withheld, nil
}
