package engine

import (
	"fmt"
	"slices"
)

// A State is all that a Trainer remembers between iterations, as named arrays.
// Under exact consensus it is the same on all ranks.
type State map[string][]float64

// Checkpoints hold these names: a later release must go on reading them.

func (t *Trainer) arrays() map[string][]float64 {
	return map[string][]float64{
		"atoms": t.atoms.Data, "q_init": t.qInit, "d_ref": t.dRef, "usage": t.usage,
		"energy": t.memory.energy, "lump": t.memory.lump, "velocity": t.descent.velocity.Data, "average": t.descent.average.Data,
	}
}

func (t *Trainer) numbers() map[string]*float64 {
	return map[string]*float64{
		"iteration": &t.iteration, "work": &t.work, "threshold": &t.threshold, "rmse": &t.rmse, "gain": &t.descent.gain,
		"plateau_began": &t.plateau.began, "plateau_squares": &t.plateau.squares, "plateau_last": &t.plateau.last,
		"plateau_earlier": &t.plateau.earlier, "plateau_reached": &t.plateau.reached,
	}
}

// State returns a copy of what the Trainer remembers, for Site.Resume.
func (t *Trainer) State() State {
	state := State{}
	for name, array := range t.arrays() {
		state[name] = slices.Clone(array)
	}
	for name, number := range t.numbers() {
		state[name] = []float64{*number}
	}
	return state
}

func (t *Trainer) restore(state State) error {
	load := func(name string, into []float64) error {
		if len(state[name]) != len(into) || !finite(state[name]) {
			return fmt.Errorf("the saved state does not fit this run: %q should be %d finite numbers", name, len(into))
		}
		copy(into, state[name])
		return nil
	}
	for name, array := range t.arrays() {
		if err := load(name, array); err != nil {
			return err
		}
	}
	for name, number := range t.numbers() {
		one := []float64{0}
		if err := load(name, one); err != nil {
			return err
		}
		*number = one[0]
	}
	return nil
}
