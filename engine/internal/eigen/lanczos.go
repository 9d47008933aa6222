package eigen

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
)

// maxSteps bounds the basis, and with it the time spent on a tie between the top eigenvalues.
const maxSteps = 128

type lanczos struct {
	basis       [][]float64
	diagonal    []float64
	offDiagonal []float64
	tolerance   float64
	done        bool
	result      []float64
}

// Converge finds the limit of the power method: a unit v with ‖Mv − λv‖ ≤ tolerance·λ.
//
// It takes the best vector in the span of all the power method's iterates (Lanczos,
// fully reorthogonalised). That needs at most len(start) products, where the last
// iterate alone needs ever more as the top two eigenvalues close in.
func Converge(start []float64, tolerance float64) Search {
	first := slices.Clone(start)
	Normalize(first)
	return &lanczos{basis: [][]float64{first}, tolerance: tolerance}
}

func (l *lanczos) Query() []float64 {
	if l.done {
		return nil
	}
	return l.basis[len(l.basis)-1]
}

func (l *lanczos) Absorb(product []float64) {
	l.diagonal = append(l.diagonal, floats.Dot(l.Query(), product))
	// The second pass removes what rounding left of the first.
	for range 2 {
		for _, b := range l.basis {
			floats.AddScaled(product, -floats.Dot(b, product), b)
		}
	}
	rest := floats.Norm(product, 2)
	value, mix := l.topPair()
	steps := len(l.basis)
	if rest*math.Abs(mix[steps-1]) > l.tolerance*value && steps < min(len(product), maxSteps) && Normalize(product) {
		l.offDiagonal = append(l.offDiagonal, rest)
		l.basis = append(l.basis, slices.Clone(product))
		return
	}
	l.done = true
	if value > 0 {
		l.result = make([]float64, len(product))
		for i, b := range l.basis {
			floats.AddScaled(l.result, mix[i], b)
		}
		Normalize(l.result)
	}
}

// topPair is the largest eigenvalue, and its vector, of M as seen in the basis.
func (l *lanczos) topPair() (float64, []float64) {
	n := len(l.diagonal)
	values, vectors := slices.Clone(l.diagonal), make([]float64, n*n)
	gonum.Implementation{}.Dsteqr(lapack.EVTridiag, n, values, slices.Clone(l.offDiagonal), vectors, n, make([]float64, 2*n))
	top := make([]float64, n)
	for i := range top {
		top[i] = vectors[i*n+n-1]
	}
	return values[n-1], top
}

func (l *lanczos) Result() []float64 { return l.result }
