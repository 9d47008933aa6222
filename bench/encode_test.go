package bench

import (
	"math/rand/v2"
	"testing"

	"example.com/cksvd/engine"
)

// patches returns 8 × 8 patches whose contrast varies widely and whose
// neighbouring pixels are alike, as in photographs.
func patches(count int) engine.Matrix {
	const side = 8
	rng := rand.New(rand.NewPCG(1, 2))
	Y := engine.Matrix{Rows: count, Cols: side * side, Data: make([]float64, count*side*side)}
	for n := range count {
		patch, contrast := Y.Data[n*Y.Cols:][:Y.Cols], 0.03*rng.ExpFloat64()
		for i := range patch {
			patch[i] = contrast * rng.NormFloat64()
			if i%side > 0 {
				patch[i] += patch[i-1] / 2
			}
			if i >= side {
				patch[i] += patch[i-side] / 2
			}
		}
	}
	return Y
}

// BenchmarkEncode times each coder and solver as a Go caller meets it, on one thread.
func BenchmarkEncode(b *testing.B) {
	Y, D := patches(20_000), engine.DCT(256, []int{8, 8})
	for _, precision := range []string{"f32", "f64"} {
		for _, coding := range []engine.Coding{
			{Coder: "omp", Sparsity: 8},
			{Coder: "omp", Sparsity: 32, MaxError: 0.4},
			{Coder: "ormp", Sparsity: 8},
			{Coder: "lars", Sparsity: 8},
			{Coder: "lasso", Lambda: 0.1, Solver: "homotopy"},
			{Coder: "lasso", Lambda: 0.1, Solver: "sweeps"},
		} {
			coding.Precision = precision
			name := precision + "/" + coding.Coder
			if coding.Solver != "" {
				name += "-" + coding.Solver
			} else if coding.MaxError > 0 {
				name += "-to-error"
			}
			b.Run(name, func(b *testing.B) { benchmarkEncoder(b, Y, D, coding) })
		}
	}
}

func benchmarkEncoder(b *testing.B, Y, D engine.Matrix, coding engine.Coding) {
	encoder, err := engine.NewEncoder(D, coding, 1)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	var fit engine.Fit
	for b.Loop() {
		if fit, err = encoder.Encode(b.Context(), Y, func(*engine.Codes) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*Y.Rows)/b.Elapsed().Seconds(), "samples/s")
	b.ReportMetric(float64(fit.NonZeros)/float64(fit.Samples), "non-zeros")
}
