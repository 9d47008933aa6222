package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas"
)

// wholeNumbers are small, so that sums of their products are exact in any order.
func wholeNumbers[T blas.Float](rng *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(rng.IntN(7) - 3)
	}
	return x
}

func productMatchesCBLAS[T blas.Float](t *testing.T) {
	rng, line := rand.New(rand.NewPCG(1, 1)), Width[T](1)
	for _, dim := range []int{1, 7, 64, 129, 515} {
		for _, panels := range []int{1, 4, 7, 21} {
			width := (1 + panels) * line
			p, atoms := NewPacked[T](width, dim), wholeNumbers[T](rng, width*dim)
			checkAtoms := fences(t, &p.numbers, &atoms)
			p.Set(0, atoms[:line*dim])
			p.Set(line, atoms[line*dim:])
			for _, rows := range []int{1, 5, 9, 50} {
				A, want, C := wholeNumbers[T](rng, rows*dim), make([]T, rows*width), wholeNumbers[T](rng, rows*width)
				blas.Correlate(want, A, atoms, dim)
				for i := range rows {
					copy(want[i*width:][:line], C[i*width:])
				}
				check := fences(t, &A, &C)
				if p.Correlate(C[line:], width, A, line, width); !slices.Equal(C, want) {
					t.Fatalf("%d rows of dim %d, %d panels: wrong", rows, dim, panels)
				}
				check()
			}
			checkAtoms()
		}
	}
}

func TestProductMatchesCBLAS(t *testing.T) {
	t.Run("f32", productMatchesCBLAS[float32])
	t.Run("f64", productMatchesCBLAS[float64])
}

func transposeMatchesTwin[T blas.Float](t *testing.T, rows int) {
	rng, columns := rand.New(rand.NewPCG(2, 1)), 1+rows%23
	from, got := wholeNumbers[T](rng, rows*(columns+1)), wholeNumbers[T](rng, columns*(rows+2))
	want, check := slices.Clone(got), fences(t, &from, &got)
	Transpose(got, rows+2, from, columns+1, rows, columns)
	if plainTranspose(want, rows+2, from, columns+1, rows, columns); !slices.Equal(got, want) {
		t.Fatalf("%d × %d is transposed wrongly", rows, columns)
	}
	check()
}
