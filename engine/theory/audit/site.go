package audit

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/internal/coder"
)

// A site is the local half of K-SVD, which the centralized run and the model
// of Algorithm 1 share. They differ only in how they choose a new atom.
type site struct {
	Y engine.Matrix
	D engine.Matrix

	codes    coder.Codes[float64] // as coded; updates change only the residual
	residual engine.Matrix        // Y − X·D
	users    []usage              // by atom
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

func row[I int | int32 | int64](A engine.Matrix, i I) []float64 {
	return A.Data[int(i)*A.Cols:][:A.Cols]
}

// code solves the lasso for every sample: step 3.
func (s *site) code(tau float64) {
	dictionary := coder.New[float64](coder.Settings{Method: coder.Lasso, Lambda: tau}, s.D.Rows, s.D.Cols)
	_ = dictionary.SetAtoms(s.D.Data, 1, nil) // only a group can fail
	dictionary.NewCoder().Code(s.Y.Data, &s.codes)
	s.residual, s.users = clone(s.Y), make([]usage, s.D.Rows)
	for i := range s.Y.Rows {
		support, weights := s.codeOf(i)
		for j, k := range support {
			floats.AddScaled(row(s.residual, i), -weights[j], row(s.D, k))
			s.users[k] = usage{append(s.users[k].rows, int64(i)), append(s.users[k].weights, weights[j])}
		}
	}
}

func (s *site) codeOf(sample int) (support []int32, weights []float64) {
	from, to := s.codes.Start[sample], s.codes.Start[sample+1]
	return s.codes.Index[from:to], s.codes.Value[from:to]
}

// mostNonZeros is the size of the largest code.
func (s *site) mostNonZeros() int {
	most := 0
	for i := range s.Y.Rows {
		most = max(most, int(s.codes.Start[i+1]-s.codes.Start[i]))
	}
	return most
}

// withdraw takes atom k out of the fit, so that the residual is E_k, and
// returns a copy of E_R, its rows that used the atom: steps 5 and 6.
func (s *site) withdraw(k int) engine.Matrix {
	users := s.users[k]
	E := engine.Matrix{Rows: len(users.rows), Cols: s.Y.Cols}
	for j, i := range users.rows {
		floats.AddScaled(row(s.residual, i), users.weights[j], row(s.D, k))
		E.Data = append(E.Data, row(s.residual, i)...)
	}
	return E
}

// restore puts a withdrawn atom back as ±direction, with the weights that fit
// best: steps 19 and 20. With no direction the atom and its weights stay.
func (s *site) restore(k int, direction, reference []float64) {
	atom, users := row(s.D, k), s.users[k]
	if direction != nil {
		copy(atom, direction)
		if floats.Dot(atom, reference) < 0 {
			floats.Scale(-1, atom)
		}
	}
	for j, i := range users.rows {
		if direction != nil {
			users.weights[j] = floats.Dot(row(s.residual, i), atom)
		}
		floats.AddScaled(row(s.residual, i), -users.weights[j], atom)
	}
}

// gramTimes overwrites z with Eᵀ(E·q). work holds a number for each row of E.
func gramTimes(z []float64, E engine.Matrix, q, work []float64) {
	clear(z)
	if E.Rows > 0 {
		blas.PowerStep(z, E.Data, q, work[:E.Rows])
	}
}

// deviation is equation (5) at one site: the largest ‖aaᵀ − bbᵀ‖₂ over matching
// unit atoms. That is the sine of their angle, taken from a − (a·b)b because
// √(1 − cos²) loses everything below 1e-8.
func deviation(A, B engine.Matrix) float64 {
	largest, across := 0.0, make([]float64, A.Cols)
	for k := range A.Rows {
		a, b := row(A, k), row(B, k)
		largest = max(largest, floats.Norm(floats.AddScaledTo(across, a, -floats.Dot(a, b), b), 2))
	}
	return largest
}
