package eigen

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// search runs s on a diagonal matrix, and counts the products.
func search(s Search, diagonal []float64) ([]float64, int) {
	products := 0
	for ; s.Query() != nil; products++ {
		s.Absorb(floats.MulTo(make([]float64, len(diagonal)), diagonal, s.Query()))
	}
	return s.Result(), products
}

func TestConvergeNeedsNoMoreProductsThanDimensions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, gap := range []float64{0.5, 1e-2, 1e-4} {
		for dim := 1; dim < 40; dim += 3 {
			diagonal, start := make([]float64, dim), make([]float64, dim)
			for i := range dim {
				diagonal[i], start[i] = (1-gap)*random.Float64(), random.NormFloat64()
			}
			diagonal[dim-1], diagonal[0] = 1-gap, 1
			v, products := search(Converge(start, 1e-13), diagonal)
			if products > dim || floats.Norm(v[1:], 2) > 1e-8 || math.Abs(math.Abs(v[0])-1) > 1e-12 {
				t.Errorf("gap %g, dim %d: %v after %d products", gap, dim, v, products)
			}
		}
	}
}

func TestPowerTakesItsSteps(t *testing.T) {
	v, products := search(Power([]float64{0.6, 0.8}, 3), []float64{2, 1})
	if products != 3 || math.Abs(v[0]/v[1]-6) > 1e-12 {
		t.Errorf("%v after %d products", v, products)
	}
}

func TestAZeroMatrixGivesNoDirection(t *testing.T) {
	for _, s := range []Search{Power([]float64{1, 0}, 2), Converge([]float64{1, 1}, 1e-9)} {
		if v, _ := search(s, []float64{0, 0}); v != nil {
			t.Errorf("%T found %v", s, v)
		}
	}
}

func TestNormalizeAtAnyScale(t *testing.T) {
	for _, scale := range []float64{1e-300, 1, 1e300} {
		if v := []float64{3 * scale, -4 * scale}; !Normalize(v) || !floats.EqualApprox(v, []float64{0.6, -0.8}, 1e-15) {
			t.Errorf("at %g: %v", scale, v)
		}
	}
}
