package blas

import (
	"slices"
	"sync"
	"unsafe"

	"gonum.org/v1/gonum/blas"
)

// powerBlockBytes is how much of E both products see before moving on.
const powerBlockBytes = 16 << 10

// blockSums holds float32 vectors for the sum over one block. They cannot be on
// the stack, because C sees them.
var blockSums = sync.Pool{New: func() any { return new([]float32) }}

// PowerStep adds Eᵀ(E·q) to z, where E has rows of len(q), without forming EᵀE.
// Both products run on one block of rows while it is in cache, so E is read from
// memory once, and the blocks' sums are added in float64. work holds one number
// for each row of E, and ends as E·q.
func PowerStep[T Float](z []float64, E, q, work []T) {
	dim := len(q)
	rows := len(E) / dim
	if len(z) != dim || len(E) != rows*dim || len(work) < rows {
		panic(badLength)
	}
	block := max(8, powerBlockBytes/(dim*int(unsafe.Sizeof(q[0])))&^7)
	callers <- struct{}{}
	switch e := any(E).(type) {
	case []float32:
		powerStep32(z, e, any(q).([]float32), any(work).([]float32)[:rows], block)
	case []float64:
		powerStep64(z, e, any(q).([]float64), any(work).([]float64)[:rows], block)
	}
	<-callers
}

func powerStep32(z []float64, E, q, work []float32, block int) {
	dim := len(q)
	sum := blockSums.Get().(*[]float32)
	*sum = slices.Grow((*sum)[:0], dim)[:dim]
	for w := range slices.Chunk(work, block) {
		cblas.Sgemv(blas.NoTrans, len(w), dim, 1, E, dim, q, 1, 0, w, 1)
		cblas.Sgemv(blas.Trans, len(w), dim, 1, E, dim, w, 1, 0, *sum, 1)
		Scatter(z, *sum, []int32{0}, []float64{1})
		E = E[len(w)*dim:]
	}
	blockSums.Put(sum)
}

func powerStep64(z, E, q, work []float64, block int) {
	dim := len(q)
	for w := range slices.Chunk(work, block) {
		cblas.Dgemv(blas.NoTrans, len(w), dim, 1, E, dim, q, 1, 0, w, 1)
		cblas.Dgemv(blas.Trans, len(w), dim, 1, E, dim, w, 1, 1, z, 1)
		E = E[len(w)*dim:]
	}
}
