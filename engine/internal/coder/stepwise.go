package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
)

// stepwise is a pursuit that comes back to Go after every atom: to compute the atom's row
// of the Gram matrix if cells are missing, and to keep the code positive if that is asked.
//
// A positive pursuit is Lawson and Hanson's method for non-negative least squares, stopped
// early. Only an atom with a positive correlation may enter, and one whose coefficient
// would turn negative leaves. So every code is the least-squares fit on its own atoms.
type stepwise[T blas.Float] struct {
	*kernel.Pursuit[T]
	view     *view[T]
	positive bool

	correlations, work []T // the sample's, and a copy for the pursuit to overwrite
	energy             T
	kept               []int32
	feasible           []T // the latest code with no negative coefficient
	// gains[j] is the least gain on the way from j atoms to j+1, which is what MinGain would stop at.
	gains     []T
	leastGain T
}

func newStepwise[T blas.Float](v *view[T], s Settings, capacity int) *stepwise[T] {
	d := v.dictionary
	p := &stepwise[T]{
		Pursuit: kernel.NewPursuit(d.gram, d.atoms, capacity, s.Method == ORMP), view: v, positive: s.Positive,
		work: dense.Aligned[T](d.width), kept: dense.Aligned[int32](capacity),
		feasible: dense.Aligned[T](capacity), gains: dense.Aligned[T](capacity),
	}
	if s.Positive {
		p.OnlyPositive()
	}
	return p
}

func (p *stepwise[T]) start(correlations []T, energy T) {
	p.correlations, p.energy = correlations, energy
	p.feasible, p.gains, p.leastGain = p.feasible[:0], p.gains[:0], T(math.Inf(1))
	p.restart()
}

func (p *stepwise[T]) restart() {
	copy(p.work, p.correlations)
	p.Start(p.work, p.energy)
}

func (p *stepwise[T]) choose() int {
	if atoms := p.Atoms(); len(atoms) > 0 {
		return p.Choose(p.view.gramRow(int(atoms[len(atoms)-1])))
	}
	return p.Choose(nil)
}

// run takes atoms until a stopping rule holds.
func (p *stepwise[T]) run() {
	for {
		before := p.Energy
		// An exchange of atoms that gains nothing could go round for ever.
		if !p.Take(p.choose()) || p.positive && p.dropNegatives() && p.Energy >= before {
			return
		}
		if len(p.Atoms()) == p.Limit || p.Energy <= p.Target {
			return
		}
	}
}

// dropNegatives moves from the feasible code towards the least-squares one, and drops each
// atom that reaches zero on the way. It reports whether there was any.
func (p *stepwise[T]) dropNegatives() (dropped bool) {
	index, value, gain := p.Code()
	p.feasible, p.leastGain = append(p.feasible, 0), min(p.leastGain, gain[len(gain)-1])
	for {
		length, leaving := T(2), -1
		for j, v := range value {
			if x := p.feasible[j]; v < 0 && x/(x-v) < length {
				length, leaving = x/(x-v), j
			}
		}
		if leaving < 0 {
			break
		}
		for j, v := range value {
			p.feasible[j] = max(p.feasible[j]+length*(v-p.feasible[j]), 0)
		}
		p.feasible = slices.Delete(p.feasible, leaving, leaving+1)
		p.kept = slices.Delete(append(p.kept[:0], index...), leaving, leaving+1)
		p.restart()
		for _, k := range p.kept {
			p.choose()
			p.Retake(int(k))
		}
		index, value, _ = p.Code()
		dropped = true
	}
	if copy(p.feasible, value); len(value) > len(p.gains) {
		p.gains, p.leastGain = append(p.gains, p.leastGain), T(math.Inf(1))
	}
	return dropped
}
