package bench

import (
	"slices"
	"testing"

	"example.com/cksvd/blas"
	gonum "gonum.org/v1/gonum/blas"
	"gonum.org/v1/netlib/blas/netlib"
)

// gemv is the signature of CBLAS's matrix-vector product.
type gemv[T blas.Float] func(t gonum.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int)

// BenchmarkPowerStep times Eᵀ(E·q) on 512 MB of rows of dim 64, far more than any
// cache holds, in blocks and as two whole products.
func BenchmarkPowerStep(b *testing.B) {
	b.Run("f32", func(b *testing.B) { benchmarkPowerStep(b, 2<<20, netlib.Implementation{}.Sgemv) })
	b.Run("f64", func(b *testing.B) { benchmarkPowerStep(b, 1<<20, netlib.Implementation{}.Dgemv) })
}

func benchmarkPowerStep[T blas.Float](b *testing.B, rows int, product gemv[T]) {
	const dim = 64
	q := slices.Repeat([]T{0.125}, dim)
	E, work := slices.Repeat(q, rows), slices.Repeat([]T{1}, rows)
	run := func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "samples/s")
		})
	}
	z, sum := make([]float64, dim), make([]T, dim)
	run("blocked", func() { blas.PowerStep(z, E, q, work) })
	run("whole", func() {
		product(gonum.NoTrans, rows, dim, 1, E, dim, q, 1, 0, work, 1)
		product(gonum.Trans, rows, dim, 1, E, dim, work, 1, 0, sum, 1)
	})
}
