package blas

import (
	"slices"
	"sync"
	"unsafe"

	"example.com/cksvd/blas/internal/vector"
	"gonum.org/v1/gonum/blas"
)

const (
	// blockBytes is how much of E both products see before moving on.
	blockBytes = 8 << 10
	// runRows is how many rows are summed in float32 before float64 takes over.
	runRows = 256
)

// runSums holds the float32 sums, which cannot be on the stack because C sees them.
var runSums = sync.Pool{New: func() any { return new([]float32) }}

// With these, Scatter adds float32 to float64.
var onlyRow, once = []int32{0}, []float64{1}

// gemv is CBLAS's matrix-vector product.
type gemv[T Float] func(t blas.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int)

// PowerStep adds Eᵀ(E·q) to z, where E has rows of len(q), without forming EᵀE.
// Both products run on one block of rows while it is in cache, so E is read from
// memory once, and the blocks' sums are added in float64. work holds one number
// for each row of E, and ends as E·q.
func PowerStep[T Float](z []float64, E, q, work []T) {
	rows := len(E) / len(q)
	if len(z) != len(q) || len(E) != rows*len(q) || len(work) < rows {
		panic(badLength)
	}
	callers <- struct{}{}
	switch e := any(E).(type) {
	case []float32:
		powerStep32(z, e, any(q).([]float32), any(work).([]float32)[:rows])
	case []float64:
		bothProducts(cblas.Dgemv, z, e, any(q).([]float64), any(work).([]float64)[:rows])
	}
	<-callers
}

func powerStep32(z []float64, E, q, work []float32) {
	sum := runSums.Get().(*[]float32)
	*sum = slices.Grow((*sum)[:0], len(q))[:len(q)]
	for run := range slices.Chunk(work, runRows) {
		clear(*sum)
		bothProducts(cblas.Sgemv, *sum, E, q, run)
		vector.Scatter(z, *sum, onlyRow, once)
		E = E[len(run)*len(q):]
	}
	runSums.Put(sum)
}

// bothProducts is PowerStep in one precision, on the first len(work) rows of E.
func bothProducts[T Float](product gemv[T], z, E, q, work []T) {
	dim := len(q)
	rowBytes := dim * int(unsafe.Sizeof(q[0]))
	// Memory would idle during the second product and the calls, so the next block is
	// asked for. The CPU goes on from half of it, unless GEMV hops between rows of
	// middling length.
	parts := 4
	if rowBytes >= 512 && rowBytes < 2048 {
		parts = 2
	}
	for w := range slices.Chunk(work, max(8, blockBytes/rowBytes&^7)) {
		block, part := E[:len(w)*dim], len(w)*dim/parts
		E = E[len(block):]
		clear(w)
		vector.Prefetch(block[part : 2*part])
		product(blas.NoTrans, len(w), dim, 1, block, dim, q, 1, 1, w, 1)
		vector.Prefetch(E[:min(part, len(E))])
		product(blas.Trans, len(w), dim, 1, block, dim, w, 1, 1, z, 1)
	}
}
