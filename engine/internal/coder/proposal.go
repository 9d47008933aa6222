package coder

import (
	"math"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/kernel"
)

// A candidate is an atom outside a code's support.
type candidate[T blas.Float] struct {
	atom        int32
	correlation T // with the residual
	excess      T // of its Strength over its penalty
}

// A proposal gathers the atoms with the most excess from CBLAS's correlations. Those round differently from
// block to block, so it keeps every atom within a margin of the best: all that exact correlations could rank there.
type proposal[T blas.Float] struct {
	candidates []candidate[T] // in the order of the atoms
	size       int            // of the working set
	floor      T              // an atom with no more excess is of no interest
	margin     T
	bar        T // the least excess that is still taken
	room       int
}

func (p *proposal[T]) start(size int, floor, margin T) {
	p.candidates, p.size, p.room = p.candidates[:0], size, 2*size
	p.floor, p.margin, p.bar = floor, margin, floor-margin
}

// marginFor covers CBLAS's rounding, for a residual of that norm and dim.
func marginFor[T blas.Float](lambda, norm T, dim int) T {
	epsilon := T(0x1p-52)
	if unsafe.Sizeof(epsilon) == 4 {
		epsilon = 0x1p-23
	}
	// In any order, an inner product is off by at most dim·epsilon/2 for each unit of norm. Two atoms are compared, in two orders.
	return 2 * epsilon * (T(dim+4)*norm + 4*lambda)
}

// only proposes just these atoms.
func (p *proposal[T]) only(atoms []int32) {
	p.candidates, p.size, p.floor = p.candidates[:0], len(atoms)+1, T(math.Inf(-1))
	for _, k := range atoms {
		p.candidates = append(p.candidates, candidate[T]{atom: k})
	}
}

// offer shows it the correlations of the atoms from first on. It passes over NaN.
func (p *proposal[T]) offer(correlations, penalty []T, first int, lambda T, positive bool, r *ranking[T]) {
	for k := 0; ; k++ {
		// No penalty is below 1.
		if k += kernel.FirstStrong(correlations[k:], lambda+p.bar, positive); k == len(correlations) {
			return
		}
		if c := newCandidate(int32(first+k), correlations[k], lambda*penalty[first+k], positive); c.excess >= p.bar {
			if p.candidates = append(p.candidates, c); len(p.candidates) >= p.room {
				p.narrow(r)
			}
		}
	}
}

func newCandidate[T blas.Float](k int32, correlation, penalty T, positive bool) candidate[T] {
	if positive {
		return candidate[T]{k, correlation, correlation - penalty}
	}
	return candidate[T]{k, correlation, abs(correlation) - penalty}
}

// narrow raises the bar as far as the candidates so far allow.
func (p *proposal[T]) narrow(r *ranking[T]) {
	if len(p.candidates) > p.size {
		p.bar = max(p.bar, r.nth(p.candidates, p.size)-p.margin)
		kept := 0
		for _, c := range p.candidates {
			p.candidates[kept] = c
			kept += count(c.excess >= p.bar)
		}
		p.candidates, p.room = p.candidates[:kept], max(p.room, 3*kept/2)
	}
}

// A ranking is scratch memory for choosing among candidates.
type ranking[T blas.Float] struct{ excess []T }

// best appends to chosen the n candidates with the most excess above floor, in the order that they have.
// Of tied ones it takes the first. No other has more excess than it returns.
func (r *ranking[T]) best(chosen, all []candidate[T], n int, floor T) ([]candidate[T], T) {
	ties := 0
	if len(all) >= n {
		if least := r.nth(all, n); least > floor {
			floor, ties = least, n
			for _, c := range all {
				if c.excess > least {
					ties--
				}
			}
		}
	}
	for _, c := range all {
		if c.excess == floor && ties > 0 {
			ties--
		} else if c.excess <= floor {
			continue
		}
		chosen = append(chosen, c)
	}
	return chosen, floor
}

// nth is the nth largest excess, by a quickselect with no branch to mispredict.
func (r *ranking[T]) nth(all []candidate[T], n int) T {
	r.excess = resized(r.excess, 3*len(all))
	x, spare := r.excess[:len(all)], [2][]T{r.excess[len(all) : 2*len(all)], r.excess[2*len(all):]}
	for i, c := range all {
		x[i] = c.excess
	}
	for more, less := spare[0], spare[1]; ; {
		pivot, above, below := x[len(x)/2], 0, 0
		for _, v := range x {
			more[above], less[below] = v, v
			above, below = above+count(v > pivot), below+count(v < pivot)
		}
		switch {
		case n <= above:
			x = more[:above]
		case n > len(x)-below:
			x, n = less[:below], n-(len(x)-below)
		default:
			return pivot
		}
	}
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
