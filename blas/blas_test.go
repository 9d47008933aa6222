package blas

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

// wholeNumbers are small, so that sums of their products are exact in any order.
func wholeNumbers[T Float](seed, n int) []T {
	rng, x := rand.New(rand.NewPCG(uint64(seed), 0)), make([]T, n)
	for i := range x {
		x[i] = T(rng.IntN(7) - 3)
	}
	return x
}

func slowCorrelate[T Float](A, B []T, dim int) []T {
	var C []T
	for a := range slices.Chunk(A, dim) {
		for b := range slices.Chunk(B, dim) {
			var sum T
			for i := range a {
				sum += a[i] * b[i]
			}
			C = append(C, sum)
		}
	}
	return C
}

func productsMatchLoops[T Float](t *testing.T) {
	for _, dim := range []int{1, 7, 64, 65, 1031} {
		for _, rows := range []int{0, 1, 31, 64, 129, 300} {
			E, B := wholeNumbers[T](1, rows*dim), wholeNumbers[T](2, 5*dim)
			C := wholeNumbers[T](3, rows*5)
			if Correlate(C, E, B, dim); !slices.Equal(C, slowCorrelate(E, B, dim)) {
				t.Errorf("Correlate is wrong at %d × %d", rows, dim)
			}

			z, q, work := wholeNumbers[float64](4, dim), B[:dim], slices.Repeat([]T{T(math.NaN())}, rows)
			wantZ, wantWork := slices.Clone(z), slowCorrelate(E, q, dim)
			for i, e := range E {
				wantZ[i%dim] += float64(e * wantWork[i/dim])
			}
			if PowerStep(z, E, q, work); !slices.Equal(z, wantZ) || !slices.Equal(work, wantWork) {
				t.Errorf("PowerStep is wrong at %d × %d", rows, dim)
			}
		}
	}
}

func TestProductsMatchLoops(t *testing.T) {
	t.Run("f32", productsMatchLoops[float32])
	t.Run("f64", productsMatchLoops[float64])
}

func TestPowerStepSumsBlocksInFloat64(t *testing.T) {
	const rows = 1 << 20
	E := slices.Repeat([]float32{1}, rows)
	E[0] = 1 << 15 // from here on, a float32 sum would not notice a 1
	z := []float64{0}
	PowerStep(z, E, []float32{1}, make([]float32, rows))
	if lost := 1<<30 + rows - 1 - z[0]; math.Abs(lost) > rows/50 {
		t.Errorf("%g of %d rows were lost", lost, rows)
	}
}

func TestSumSquaresKeepsRangeAndBadNumbers(t *testing.T) {
	for at := range 23 {
		for _, v := range []float32{1e30, 1e-30, float32(math.Inf(-1)), float32(math.NaN())} {
			x := make([]float32, 23)
			x[at] = v
			got, want := SumSquares(x), float64(v)*float64(v)
			if got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Errorf("%g at %d gives %g", v, at, got)
			}
		}
	}
}

func TestManyCallersGetTheSerialAnswer(t *testing.T) {
	const dim, rows = 96, 130
	A, q := wholeNumbers[float32](1, rows*dim), wholeNumbers[float32](2, dim)
	run := func() ([]float32, []float64) {
		C, z := make([]float32, rows*rows), make([]float64, dim)
		Correlate(C, A, A, dim)
		PowerStep(z, A, q, make([]float32, rows))
		return C, z
	}
	wantC, wantZ := run()
	var group sync.WaitGroup
	for range 256 {
		group.Go(func() {
			for range 4 {
				if C, z := run(); !slices.Equal(C, wantC) || !slices.Equal(z, wantZ) {
					t.Error("a concurrent call gave another answer")
				}
			}
		})
	}
	group.Wait()
}

func TestNothingAllocates(t *testing.T) {
	E, q, C, z := wholeNumbers[float32](1, 900), wholeNumbers[float32](2, 9), make([]float32, 100), make([]float64, 9)
	allocations := testing.AllocsPerRun(100, func() {
		Correlate(C, E, q, 9)
		PowerStep(z, E, q, C)
		Residual(C[:9], q, E, onlyRow, q[:1])
		Scatter(z, q, onlyRow, once)
	})
	if allocations != 0 {
		t.Errorf("%g allocations", allocations)
	}
}

func TestCallersBugsPanicBeforeTheAssemblyRuns(t *testing.T) {
	x, Z := make([]float64, 4), make([]float64, 8)
	for name, call := range map[string]func(){
		"Dot":            func() { Dot(x, Z) },
		"Axpy":           func() { Axpy(1, Z, x) },
		"Scale":          func() { Scale(1, Z, x) },
		"row past D":     func() { Residual(x, x, Z, []int32{2}, x[:1]) },
		"negative row":   func() { Scatter(Z, x, []int32{-1}, x[:1]) },
		"missing weight": func() { Scatter(Z, x, []int32{0}, nil) },
		"Correlate":      func() { Correlate(x, Z, x, 4) },
		"PowerStep":      func() { PowerStep(x, Z, x, x[:1]) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}
