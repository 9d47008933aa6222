package drawn

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A span is an orthonormal basis of some atoms, with each of its vectors as a code.
type span struct {
	basis, codes matrix
	// condition is at least 1/σ², for the least singular value σ of those atoms at norm 1.
	condition float64
}

func (p problem) span(support []int) span {
	s := span{condition: 1}
	for _, k := range support {
		code := make([]float64, len(p.D))
		code[k] = 1
		rest := s.remove(p.D[k], code)
		floats.Scale(1/norm(rest), code)
		floats.Scale(1/norm(rest), rest)
		s.basis, s.codes = append(s.basis, rest), append(s.codes, code)
		for _, k := range support {
			s.condition += math.Pow(code[k]*norm(p.D[k]), 2)
		}
	}
	if math.IsNaN(s.condition) {
		s.condition = math.Inf(1)
	}
	return s
}

// remove returns the part of v outside the span, and subtracts the code of the part inside from code.
func (s span) remove(v, code []float64) []float64 {
	v = slices.Clone(v)
	for range 2 { // once is not enough for atoms that are nearly alike
		for i, q := range s.basis {
			along := floats.Dot(v, q)
			floats.AddScaled(v, -along, q)
			floats.AddScaled(code, -along, s.codes[i])
		}
	}
	return v
}

// fit is the least-squares code of y.
func (s span) fit(y []float64, atoms int) []float64 {
	x := make([]float64, atoms)
	s.remove(y, x)
	floats.Scale(-1, x)
	return x
}

// A step is a code on the way of a pursuit.
type step struct {
	x []float64
	// gain is the root of what its new atom took from the squared residual, to within doubt.
	gain, doubt float64
}

// pursue is OMP or ORMP, from the empty code. It is not sure if it had to stop at a choice that rounding may decide.
func (p problem) pursue() (steps []step, sure bool) {
	steps = []step{{x: make([]float64, len(p.D))}}
	for {
		x := steps[len(steps)-1].x
		support, r := supportOf(x), p.residual(x)
		s := p.span(support)
		doubt := p.roundingOf(x) * math.Sqrt(s.condition)
		switch {
		case len(support) == min(cmp.Or(p.Sparsity, len(p.D)), len(p.y)) || norm(p.y) == 0 && p.coarse == 0:
			return steps, true
		case math.Abs(norm(r)-p.MaxError) <= doubt:
			return steps, false
		case norm(r) < p.MaxError:
			return steps, true
		}
		k, sure := p.choose(s, support, r, doubt)
		if k < 0 || !sure {
			return steps, sure
		}
		outside := norm(s.remove(p.D[k], make([]float64, len(p.D))))
		next := step{gain: math.Abs(floats.Dot(r, p.D[k])) / outside, doubt: doubt * math.Pow(norm(p.D[k])/outside, 2)}
		if next.x, sure = p.refit(x, append(support, k)); !sure || next.gain <= next.doubt {
			return steps, false
		}
		steps = append(steps, next)
	}
}

// choose returns the next atom for the residual r, or -1 if none may enter.
func (p problem) choose(s span, support []int, r []float64, doubt float64) (best int, sure bool) {
	// Taking no atom scores 0.
	best, score, least, rival := -1, 0.0, 0.0, math.Inf(-1)
	most := 0.0
	for k, atom := range p.D {
		if slices.Contains(support, k) || norm(atom) == 0 {
			continue
		}
		along, outside := floats.Dot(r, atom)/norm(atom), 1.0
		if !p.Positive {
			along = math.Abs(along)
		}
		if p.Coder == "ormp" {
			outside = norm(s.remove(atom, make([]float64, len(p.D)))) / norm(atom)
		}
		if outside == 0 {
			return k, false
		}
		value, within := along/outside, doubt/outside/outside
		if value > score {
			best, score, least, most, rival = k, value, value-within, value+within, max(rival, most)
		} else {
			rival = max(rival, value+within)
		}
	}
	// An atom whose cells that are present hold only rounding counts as having none.
	return best, least > rival && (best < 0 || norm(p.D[best]) > roundoff[p.Precision])
}

// refit is the least-squares code on the support. For positive codes it is Lawson and Hanson's inner
// loop: go from x towards that code, and drop each atom that reaches zero on the way.
func (p problem) refit(x []float64, support []int) (_ []float64, sure bool) {
	for x = slices.Clone(x); ; {
		s := p.span(support)
		fit := s.fit(p.y, len(p.D))
		length, leaving := 1.0, -1
		for _, k := range support {
			if !(math.Abs(fit[k])*norm(p.D[k]) > p.roundingOf(fit)*s.condition) {
				return nil, false
			}
			if reach := x[k] / (x[k] - fit[k]); p.Positive && fit[k] < 0 && reach < length {
				length, leaving = reach, k
			}
		}
		if leaving < 0 {
			return fit, true
		}
		floats.AddScaled(x, length, minus(fit, x))
		support = slices.DeleteFunc(support, func(k int) bool { return k == leaving })
	}
}

func (p problem) judgePursuit(x []float64, spent *budget) (sure bool, err error) {
	support := supportOf(x)
	s := p.span(support)
	within, fit := p.roundingOf(x)*s.condition, s.fit(p.y, len(p.D))
	for _, k := range support {
		if math.Abs(x[k]-fit[k])*norm(p.D[k]) > within {
			return false, fmt.Errorf("least squares on its own atoms gives %v", fit)
		}
	}
	if p.Coder == "shortlist" {
		return true, p.judgeShortlist(x, s, within, spent)
	}
	steps, sure := p.pursue()
	last := len(steps) - 1
	reached := slices.IndexFunc(steps, func(s step) bool { return slices.Equal(supportOf(s.x), support) })
	switch {
	case reached == last, reached >= 0 && p.MeanSparsity > 0:
	case sure || reached >= 0:
		return false, fmt.Errorf("the model goes on to %v", steps[last].x)
	case norm(p.residual(x)) > norm(p.residual(steps[last].x))+within:
		return false, fmt.Errorf("it fits worse than %v, which is on its way", steps[last].x)
	default:
		reached = last
	}
	spent.add(p, steps, reached, len(support), sure)
	return sure || reached < last, nil
}

// judgeShortlist holds a least-squares code to the rules for stopping. Its atoms are only near ORMP's, but it
// may not end early while an atom would clearly help, nor fit much worse than the best atom alone.
func (p problem) judgeShortlist(x []float64, s span, within float64, spent *budget) error {
	used, r := len(supportOf(x)), p.residual(x)
	if spent.used += used; p.MeanSparsity > 0 {
		spent.loose += min(used, 1)
		return nil
	}
	stopped := used == min(cmp.Or(p.Sparsity, len(p.D)), len(p.y)) || norm(r) <= p.MaxError+within
	for k, atom := range p.D {
		const clearly = 0.05 // as a cosine
		along, first := floats.Dot(r, atom)/norm(atom), floats.Dot(p.y, atom)/norm(atom)
		if !p.Positive {
			along, first = math.Abs(along), math.Abs(first)
		}
		if outside := norm(s.remove(atom, make([]float64, len(p.D)))) / norm(atom); !stopped && outside > clearly && along > clearly*norm(r)+within {
			return fmt.Errorf("it ends although atom %d would help", k)
		}
		if alone := math.Pow(norm(p.y), 2) - first*first; first > 0 && norm(r) > max(p.MaxError, math.Sqrt(max(alone, 0))+clearly*norm(p.y))+within {
			return fmt.Errorf("atom %d alone fits better", k)
		}
	}
	return nil
}

// A budget is how a mean sparsity was spent. One threshold must part the gains that were taken from those that were not.
type budget struct {
	taken, declined []float64 // gains, each at the edge of its doubt
	used, skipped   int
	loose           int // atoms whose gains the model cannot tell
}

func (b *budget) add(p problem, steps []step, reached, used int, sure bool) {
	b.used += used
	least := math.Inf(1) // a sample stops at its first small gain
	for i, s := range steps[1:] {
		if i < reached {
			least = min(least, (s.gain+s.doubt)/p.unit)
			b.taken = append(b.taken, least)
		} else {
			least = min(least, (s.gain-s.doubt)/p.unit)
			b.declined = append(b.declined, least)
		}
		if len(supportOf(s.x)) != i+1 {
			b.loose++
		}
	}
	if !sure && reached == len(steps)-1 {
		b.loose += max(used-reached, 1)
	}
}

func (b *budget) judge(mean float64, samples int) error {
	above, below := slices.Min(append(b.taken, math.Inf(1))), slices.Max(append(b.declined, 0))
	if below > above {
		return fmt.Errorf("an atom that gains %g was taken, and one that gains %g was not", above*above, below*below)
	}
	// The threshold is read off a histogram, so gains near it may fall on either side.
	const bin = 1.011
	slack := b.loose + 1
	for _, gain := range slices.Concat(b.taken, b.declined) {
		if gain > below/bin && gain < below*bin || gain > above/bin && gain < above*bin {
			slack++
		}
	}
	if most, least := mean*float64(samples), mean*float64(samples-b.skipped); float64(b.used-slack) > most || below > 0 && float64(b.used+slack) < least {
		return fmt.Errorf("the codes have %d non-zeros, and the budget is %g", b.used, most)
	}
	return nil
}
