package blas

/*
#include <stdint.h>
#include <string.h>

// From cblas.h, which every library keeps in another place or under another name.
enum { CblasRowMajor = 101, CblasNoTrans = 111, CblasTrans = 112 };
void cblas_sgemv(int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);

// fetch asks for memory without waiting for it. An address past the end does no harm.
static inline void fetch(uintptr_t from, size_t bytes) {
	for (size_t at = 0; at < bytes; at += 64) __builtin_prefetch((const void *)(from + at));
}

// The loop is in C because a block takes little longer than two calls from Go would.
// Memory would idle during the products, so half a block is asked for before each.
#define BOTH_PRODUCTS(name, T, gemv) \
	static void name(T *z, const T *E, const T *q, T *w, size_t rows, int dim, int block) { \
		for (int n; rows > 0; rows -= n, E += (size_t)n * dim, w += n) { \
			n = rows < (size_t)block ? (int)rows : block; \
			size_t half = sizeof(T) * n * dim / 2; \
			memset(w, 0, sizeof(T) * n); \
			fetch((uintptr_t)E + half, half); \
			gemv(CblasRowMajor, CblasNoTrans, n, dim, 1, E, dim, q, 1, 1, w, 1); \
			fetch((uintptr_t)E + 2 * half, half); \
			gemv(CblasRowMajor, CblasTrans, n, dim, 1, E, dim, w, 1, 1, z, 1); \
		} \
	}

BOTH_PRODUCTS(both_products32, float, cblas_sgemv)
BOTH_PRODUCTS(both_products64, double, cblas_dgemv)
*/
import "C"

import (
	"slices"
	"sync"
	"unsafe"
)

const (
	// blockBytes is how much of E both products see before moving on.
	blockBytes = 6 << 10
	// runRows is the most rows that are summed in float32 before float64 takes over.
	runRows = 256
)

// runSums holds the float32 sums, which cannot be on the stack because C sees them.
var runSums = sync.Pool{New: func() any { return new([]float32) }}

// With these, Scatter adds float32 to float64.
var onlyRow, once = []int32{0}, []float64{1}

// PowerStep adds Eᵀ(E·q) to z, where E has rows of len(q), without forming EᵀE.
// Both products run on one block of rows while it is in cache, so E is read from
// memory once, and the blocks' sums are added in float64. work holds one number
// for each row of E, and ends as E·q.
func PowerStep[T Float](z []float64, E, q, work []T) {
	rows := len(E) / len(q)
	if len(z) != len(q) || len(E) != rows*len(q) || len(work) < rows {
		panic(badLength)
	}
	// OpenBLAS's kernels take four rows at a time.
	block := min(max(4, blockBytes/(len(q)*int(unsafe.Sizeof(q[0])))&^3), runRows)
	threads := enter()
	switch e := any(E).(type) {
	case []float32:
		powerStep32(z, e, any(q).([]float32), any(work).([]float32)[:rows], block)
	case []float64:
		C.both_products64(inC[C.double](z), inC[C.double](e), inC[C.double](q), inC[C.double](work), C.size_t(rows), C.int(len(q)), C.int(block))
	}
	leave(threads)
}

func powerStep32(z []float64, E, q, work []float32, block int) {
	sum := runSums.Get().(*[]float32)
	*sum = slices.Grow((*sum)[:0], len(q))[:len(q)]
	for run := range slices.Chunk(work, runRows/block*block) {
		clear(*sum)
		C.both_products32(inC[C.float](*sum), inC[C.float](E), inC[C.float](q), inC[C.float](run), C.size_t(len(run)), C.int(len(q)), C.int(block))
		Scatter(z, *sum, onlyRow, once)
		E = E[len(run)*len(q):]
	}
	runSums.Put(sum)
}

func inC[CT any, T Float](x []T) *CT { return (*CT)(data(x)) }
