package coder

import (
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/blas/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// The slow, obvious coders that the fast ones are held to. They work on the atoms
// themselves, solve afresh at every step, and suppose that there are no ties.

// columns returns the given atoms as the columns of a matrix.
func columns(D [][]float64, atoms []int) *mat.Dense {
	A := mat.NewDense(len(D[0]), len(atoms), nil)
	for j, k := range atoms {
		A.SetCol(j, D[k])
	}
	return A
}

func solve(A mat.Matrix, b []float64) []float64 {
	var x mat.VecDense
	if err := x.SolveVec(A, mat.NewVecDense(len(b), b)); err != nil {
		panic(err)
	}
	return x.RawVector().Data
}

// leastSquares is the best code of y on the given atoms.
func leastSquares(y []float64, D [][]float64, atoms []int) []float64 {
	x := make([]float64, len(D))
	for j, v := range solve(columns(D, atoms), y) {
		x[atoms[j]] = v
	}
	return x
}

func residualOf(y []float64, D [][]float64, x []float64) []float64 {
	r := slices.Clone(y)
	for k, v := range x {
		floats.AddScaled(r, -v, D[k])
	}
	return r
}

func norm(v []float64) float64 { return floats.Norm(v, 2) }

func slowPursuit(y []float64, D [][]float64, s Settings) []float64 {
	x := make([]float64, len(D))
	var atoms []int
	for r := y; len(atoms) < s.Sparsity && norm(r) > max(s.MaxError, 1e-12*norm(y)); {
		scores := make([]float64, len(D))
		for k, atom := range D {
			reach := norm(atom)
			if s.Method == ORMP && atoms != nil {
				reach = norm(residualOf(atom, D, leastSquares(atom, D, atoms)))
			}
			if reach > 1e-6*norm(atom) {
				scores[k] = kernel.Strength(floats.Dot(atom, r), s.Positive) / reach
			}
		}
		if floats.Max(scores) < 1e-12*norm(y) {
			break
		}
		atoms = append(atoms, floats.MaxIdx(scores))
		better := leastSquares(y, D, atoms)
		left := residualOf(y, D, better)
		if floats.Dot(r, r)-floats.Dot(left, left) < s.MinGain {
			break
		}
		for s.Positive && floats.Min(better) < 0 {
			reach := func(k int) float64 {
				if better[k] >= 0 {
					return 1
				}
				return x[k] / (x[k] - better[k])
			}
			leaving := slices.MinFunc(atoms, func(k, l int) int { return cmp.Compare(reach(k), reach(l)) })
			floats.AddScaled(x, reach(leaving), floats.SubTo(make([]float64, len(x)), better, x))
			atoms = slices.DeleteFunc(atoms, func(k int) bool { return k == leaving })
			better = leastSquares(y, D, atoms)
		}
		x, r = better, residualOf(y, D, better)
	}
	return x
}

// slowPath walks the lasso's path from breakpoint to breakpoint, for LARS and
// for the lasso.
func slowPath(y []float64, D [][]float64, s Settings) []float64 {
	if s.Lambda2 > 0 { // a lasso in which each atom has a cell to itself
		longer := scaledRows(identity(len(D)), math.Sqrt(s.Lambda2))
		for k := range D {
			longer[k] = append(longer[k], D[k]...)
		}
		y, D = append(make([]float64, len(D)), y...), longer
	}
	x := make([]float64, len(D))
	correlations := func(v []float64) []float64 {
		c := make([]float64, len(D))
		for k, atom := range D {
			c[k] = floats.Dot(atom, v)
		}
		return c
	}
	c := correlations(y)
	for k := range c {
		c[k] = kernel.Strength(c[k], s.Positive)
	}
	lambda, active := floats.Max(c), []int{floats.MaxIdx(c)}
	for turn := 0; lambda > s.Lambda; turn++ {
		if s.Method == LARS && (len(active) > s.Sparsity || turn == 4*s.Sparsity+8) {
			break
		}
		c = correlations(residualOf(y, D, x))
		signs := make([]float64, len(active))
		for j, k := range active {
			signs[j] = math.Copysign(1, c[k])
		}
		var gram mat.Dense
		A := columns(D, active)
		gram.Mul(A.T(), A)
		direction := make([]float64, len(D))
		for j, v := range solve(&gram, signs) {
			direction[active[j]] = v
		}
		rise := correlations(residualOf(make([]float64, len(y)), D, direction))

		length, event := lambda-s.Lambda, -1
		for k := range D {
			lengths := []float64{(lambda - c[k]) / (1 + rise[k]), (lambda + c[k]) / (1 - rise[k])}
			if s.Positive {
				lengths = lengths[:1]
			}
			if slices.Contains(active, k) {
				lengths = []float64{-x[k] / direction[k]}
			} else if len(active) == len(y) {
				continue
			}
			for _, l := range lengths {
				if l > 1e-10*lambda && l < length {
					length, event = l, k
				}
			}
		}
		floats.AddScaled(x, length, direction)
		lambda -= length
		if event < 0 {
			break
		} else if j := slices.Index(active, event); j >= 0 {
			x[event], active = 0, slices.Delete(active, j, j+1)
		} else {
			active = append(active, event)
		}
	}
	return x
}
