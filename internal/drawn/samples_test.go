package drawn

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// plant returns the atoms, which have unequal norms.
func (s samples) plant(dim int) matrix {
	random := rand.New(rand.NewPCG(s.Seed, 1))
	D := zeros(s.Atoms, dim)
	for _, atom := range D {
		for i := range atom {
			atom[i] = random.NormFloat64()
		}
		floats.Scale((0.5+random.Float64())/norm(atom), atom)
	}
	return D
}

// values are sums of two atoms, spoilt in the ways that s names.
func (s samples) values() matrix {
	random := rand.New(rand.NewPCG(s.Seed, 2))
	D, Y := s.plant(s.Dim), zeros(s.Rows, s.Dim)
	for i, y := range Y {
		for _, k := range random.Perm(s.Atoms)[:2] {
			floats.AddScaled(y, 0.7+random.NormFloat64(), D[k])
		}
		for j := range y {
			if y[j] += s.Offset; !s.Exact {
				y[j] += 0.05 * random.NormFloat64()
			}
		}
		y[s.Dim-1] *= cmp.Or(s.Units, 1)
		if s.Duplicates && i%3 == 2 {
			copy(y, Y[random.IntN(i)])
		}
		if s.ZeroRows && i%5 == 1 {
			clear(y)
		}
	}
	if s.Sorted {
		slices.SortStableFunc(Y, func(a, b []float64) int { return cmp.Compare(a[0], b[0]) })
	}
	if s.Wild != 0 {
		Y[random.IntN(s.Rows)][random.IntN(s.Dim)] = s.Wild
	}
	for _, y := range Y {
		for j := range y {
			if y[j] *= s.Scale; random.Float64() < s.Holes {
				y[j] = math.NaN()
			}
		}
	}
	return Y
}
