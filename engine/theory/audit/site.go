package audit

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/internal/coder"
)

// A site is the local half of K-SVD, which the centralized run and the model
// of Algorithm 1 share. They differ only in how they choose a new atom.
type site struct {
	Y engine.Matrix
	D engine.Matrix

	// As coded; updates change only the residual.
	supports  [][]int       // by sample
	users     []usage       // by atom
	residual  engine.Matrix // Y − X·D
	mostAtoms int           // of one code
	mostNorm  float64       // ‖x‖₁
}

// A usage lists the samples whose codes hold an atom, in ascending order.
type usage struct {
	rows    []int64
	weights []float64
}

func newSites(data []engine.Matrix, start engine.Matrix) []*site {
	sites := make([]*site, len(data))
	for i, Y := range data {
		sites[i] = &site{Y: Y, D: clone(start)}
	}
	return sites
}

func clone(A engine.Matrix) engine.Matrix {
	A.Data = slices.Clone(A.Data)
	return A
}

// code solves the lasso for every sample: step 3.
func (s *site) code(tau float64) {
	dictionary := coder.New[float64](coder.Settings{Method: coder.Lasso, Lambda: tau}, s.D.Rows, s.D.Cols)
	_ = dictionary.SetAtoms(s.D.Data, 1, nil) // only a group can fail
	var codes coder.Codes[float64]
	dictionary.NewCoder().Code(s.Y.Data, &codes)
	*s = site{Y: s.Y, D: s.D, supports: make([][]int, s.Y.Rows), users: make([]usage, s.D.Rows), residual: clone(s.Y)}
	for i := range s.Y.Rows {
		weights := codes.Value[codes.Start[i]:codes.Start[i+1]]
		s.supports[i] = make([]int, len(weights))
		for j, weight := range weights {
			k := int(codes.Index[int(codes.Start[i])+j])
			floats.AddScaled(s.residual.Row(i), -weight, s.D.Row(k))
			s.supports[i][j], s.users[k] = k, usage{append(s.users[k].rows, int64(i)), append(s.users[k].weights, weight)}
		}
		s.mostAtoms, s.mostNorm = max(s.mostAtoms, len(weights)), max(s.mostNorm, floats.Norm(weights, 1))
	}
}

// withdraw takes atom k out of the fit, so that the residual is E_k, and
// returns a copy of E_R, its rows that used the atom: steps 5 and 6.
func (s *site) withdraw(k int) engine.Matrix {
	users := s.users[k]
	E := engine.Matrix{Rows: len(users.rows), Cols: s.Y.Cols}
	for j, i := range users.rows {
		floats.AddScaled(s.residual.Row(int(i)), users.weights[j], s.D.Row(k))
		E.Data = append(E.Data, s.residual.Row(int(i))...)
	}
	return E
}

// restore puts a withdrawn atom back as ±direction, with the weights that fit
// best: steps 19 and 20. With no direction the atom and its weights stay.
func (s *site) restore(k int, direction, reference []float64) {
	atom, users := s.D.Row(k), s.users[k]
	if direction != nil {
		copy(atom, direction)
		if floats.Dot(atom, reference) < 0 {
			floats.Scale(-1, atom)
		}
	}
	for j, i := range users.rows {
		residual, weight := s.residual.Row(int(i)), users.weights[j]
		if direction != nil {
			weight = floats.Dot(residual, atom)
		}
		floats.AddScaled(residual, -weight, atom)
	}
}

// deviation is equation (5) at one site: the largest ‖aaᵀ − bbᵀ‖₂ over matching
// unit atoms. That is the sine of their angle, taken from a − (a·b)b because
// √(1 − cos²) loses everything below 1e-8.
func deviation(A, B engine.Matrix) float64 {
	largest, across := 0.0, make([]float64, A.Cols)
	for k := range A.Rows {
		a, b := A.Row(k), B.Row(k)
		largest = max(largest, floats.Norm(floats.AddScaledTo(across, a, -floats.Dot(a, b), b), 2))
	}
	return largest
}
