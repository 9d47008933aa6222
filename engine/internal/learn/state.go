package learn

import (
	"fmt"
	"slices"

	"example.com/cksvd/engine/internal/dense"
)

// A state names all that a run remembers. Checkpoints hold these names: a later release must go on reading them.
type state struct {
	arrays  map[string][]float64
	numbers map[string]*float64
}

func (r *Run[T]) state() state {
	s := state{
		map[string][]float64{"atoms": r.atoms.Data, "usage": r.usage, "energy": r.memory.energy, "lump": r.memory.single},
		map[string]*float64{
			"iteration": &r.iteration, "work": &r.work, "threshold": &r.threshold, "rmse": &r.rmse,
			"plateau_began": &r.plateau.began, "plateau_squares": &r.plateau.squares, "plateau_last": &r.plateau.last,
			"plateau_earlier": &r.plateau.earlier, "plateau_reached": &r.plateau.reached,
		},
	}
	if r.Fast {
		s.arrays["average"] = r.average.Data
	}
	r.rule.remember(&s)
	return s
}

// State returns a copy of the state.
func (r *Run[T]) State() map[string][]float64 {
	s, saved := r.state(), map[string][]float64{}
	for name, array := range s.arrays {
		saved[name] = slices.Clone(array)
	}
	for name, number := range s.numbers {
		saved[name] = []float64{*number}
	}
	return saved
}

// restore needs the atoms. What else an earlier release did not save starts afresh.
func (r *Run[T]) restore(saved map[string][]float64) error {
	s := r.state()
	for name, number := range s.numbers {
		s.arrays[name] = []float64{*number}
		defer func() { *number = s.arrays[name][0] }()
	}
	for name, array := range s.arrays {
		values, found := saved[name]
		if (found || name == "atoms") && (len(values) != len(array) || slices.ContainsFunc(values, dense.NotFinite)) {
			return fmt.Errorf("the saved state does not fit this run: %q should be %d finite numbers", name, len(array))
		}
		copy(array, values)
	}
	return nil
}
