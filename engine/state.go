package engine

import "example.com/cksvd/engine/internal/learn"

// ErrNothingToLearn is in the error of samples that are all zero, or all missing.
var ErrNothingToLearn = learn.ErrNothingToLearn

// StateOf is the State of atoms that are taken to have so many iterations behind them.
func StateOf(D Matrix, iterations int) (State, error) {
	unit, err := (&Start{D: D}).unitAtoms(D.Rows, D.Cols)
	return learn.StateOf(unit.Data, iterations), err
}

// SetAge makes the steps from this State as short as those from a start that has so many iterations behind it.
func (s State) SetAge(iterations int) { learn.SetAge(s, iterations) }
