package samples

import (
	"context"
	"math"
	"math/big"

	"example.com/cksvd/engine/consensus"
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
	sums := make([]*exactSums, threads)
	for thread := range sums {
		sums[thread] = &exactSums{dim: dim, limbs: make([]int64, limbs*dim), absent: make([]int64, dim)}
	}
	err = scan(ctx, p, 1, threads, func(thread int, _ int64, y []float64) {
		square, cells := present(y)
		if !math.IsInf(square, 0) && (cells == dim || !rules.SkipIncomplete) { // the engine refuses Inf by name
			sums[thread].add(y, square)
		}
	})
	if err != nil {
		return nil, false, err
	}
	// Carried limbs are small enough for float64 to add those of all ranks exactly.
	totals := make([]float64, (limbs+1)*dim)
	var norms, squares float64
	for _, s := range sums {
		s.carry()
		for i, limb := range s.limbs {
			totals[i] += float64(limb)
		}
		for j, absent := range s.absent {
			totals[limbs*dim+j] += float64(s.rows - absent)
		}
		norms, squares = norms+s.norms, squares+s.squares
	}
	if withheld = rules.KeepSamples && group.Size() > 1 && norms*norms < fewestHidden*squares; withheld {
		clear(totals)
	}
	if err := group.Sum(totals); err != nil {
		return nil, false, err
	}
	mean = make([]float64, dim)
	for j, count := range totals[limbs*dim:] {
		var sum, limb big.Int
		for l := limbs - 1; l >= 0; l-- {
			sum.Add(sum.Lsh(&sum, limbBits), limb.SetInt64(int64(totals[l*dim+j])))
		}
		mean[j], _ = new(big.Rat).SetFrac(&sum, limb.Lsh(limb.SetInt64(int64(max(count, 1))), leastExponent)).Float64()
	}
	return mean, withheld, nil
}

const (
	leastExponent = 1074 // every float64 is a whole multiple of 2⁻¹⁰⁷⁴
	limbBits      = 32
	limbs         = 2048/limbBits + 3
	limbMask      = 1<<limbBits - 1
)

// exactSums holds a whole number of that unit for each feature, as digits that may run over.
// It is stored limb by limb, so that only the few in use take memory and cache.
type exactSums struct {
	dim            int
	limbs          []int64
	rows           int64
	absent         []int64
	norms, squares float64
}

func (s *exactSums) add(y []float64, square float64) {
	for j, v := range y {
		if v != v {
			s.absent[j]++
			continue
		}
		pattern := math.Float64bits(v)
		mantissa, exponent, sign := pattern&(1<<52-1), pattern>>52&0x7ff, int64(pattern)>>63|1
		if exponent > 0 {
			mantissa, exponent = mantissa|1<<52, exponent-1
		}
		at, shift := int(exponent/limbBits)*s.dim+j, exponent%limbBits
		high := mantissa >> (limbBits - shift)
		s.limbs[at] += sign * int64(mantissa<<shift&limbMask)
		s.limbs[at+s.dim] += sign * int64(high&limbMask)
		s.limbs[at+2*s.dim] += sign * int64(high>>limbBits)
	}
	s.norms, s.squares = s.norms+math.Sqrt(square), s.squares+square
	if s.rows++; s.rows%(1<<30) == 0 {
		s.carry()
	}
}

func (s *exactSums) carry() {
	for i := range len(s.limbs) - s.dim {
		if over := s.limbs[i] >> limbBits; over != 0 {
			s.limbs[i+s.dim] += over
			s.limbs[i] &= limbMask
		}
	}
}
