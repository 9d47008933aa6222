package learn

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
)

// A state names all that a run remembers. Checkpoints hold these names: a later release must go on reading them.
type state struct {
	singles map[string][]float32 // saved in float64, as all else is
	arrays  map[string][]float64
	numbers map[string]*float64
}

func (r *Run[T]) state() state {
	s := state{
		map[string][]float32{},
		map[string][]float64{"atoms": r.atoms.Data, "usage": r.usage, "energy_share": r.memory.energy, "single_share": r.memory.single},
		map[string]*float64{
			"iteration": &r.iteration, "work": &r.work, "threshold": &r.threshold, "rmse": &r.rmse, "age": &r.age,
		},
	}
	s.arrays["peak"] = []float64{r.peak}
	if s.arrays["objectives"] = r.objectives; r.MeasureNonZeros {
		s.numbers["non_zeros"] = &r.NonZeros
	}
	if r.Fast {
		s.arrays["average"] = r.average.Data
	}
	r.rule.remember(&s)
	return s
}

// State returns a copy of the state, in the arrays of an older copy where they are large enough.
func (r *Run[T]) State(room map[string][]float64) map[string][]float64 {
	s, saved := r.state(), map[string][]float64{}
	for name, array := range s.arrays {
		saved[name] = widened(r, room[name], array)
	}
	for name, array := range s.singles {
		saved[name] = widened(r, room[name], array)
	}
	for name, number := range s.numbers {
		saved[name] = []float64{*number}
	}
	return saved
}

// widened copies an array on all threads.
func widened[T, E blas.Float](r *Run[T], room []float64, array []E) []float64 {
	to := dense.Reuse(room, len(array))
	r.eachAtom(0, r.Atoms, func(_, k int) {
		from, end := k*len(to)/r.Atoms, (k+1)*len(to)/r.Atoms
		cast.Slice(to[from:end], array[from:end])
	})
	return to
}

// restoreEach sets those of the arrays that were saved.
func restoreEach[E blas.Float](arrays map[string][]E, saved map[string][]float64) error {
	for name, array := range arrays {
		values, found := saved[name]
		if (found || name == "atoms") && (len(values) != len(array) || slices.ContainsFunc(values, dense.NotFinite)) {
			return fmt.Errorf("the saved state does not fit this run: %q should be %d finite numbers", name, len(array))
		}
		cast.Slice(array, values)
	}
	return nil
}

// restore needs the atoms. What else an earlier release did not save starts afresh.
func (r *Run[T]) restore(saved map[string][]float64) error {
	if r.objectives = make([]float64, len(saved["objectives"])); saved["objectives"] == nil && !r.Fast && len(saved["rmse"]) == 1 {
		r.objectives = slices.Clone(saved["rmse"])
	}
	s := r.state()
	for name, number := range s.numbers {
		s.arrays[name] = []float64{*number}
		defer func() { *number = s.arrays[name][0] }()
	}
	if err := cmp.Or(restoreEach(s.arrays, saved), restoreEach(s.singles, saved)); err != nil {
		return err
	}
	// Earlier releases had another window, whose errors are in another unit and may lack a whole class.
	if r.window.Share() < 1 && !slices.Equal(saved["peak"], []float64{r.peak}) {
		r.objectives = nil
	}
	return nil
}

// StateOf is engine.StateOf, for unit atoms.
func StateOf(atoms []float64, iterations int) map[string][]float64 {
	return map[string][]float64{"atoms": atoms, "average": atoms, "iteration": {float64(iterations)}}
}

// SetAge is engine.State.SetAge.
func SetAge(saved map[string][]float64, iterations int) {
	saved["age"] = []float64{float64(iterations)}
}
