// Package dense has the matrix, and the few operations on slices, that the engine's parts share.
package dense

import (
	"math"
	"slices"
	"unsafe"

	"example.com/cksvd/blas"
)

// A Matrix is Rows × Cols numbers in memory, row after row. It is a [Source].
type Matrix struct {
	Rows, Cols int
	Data       []float64
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix { return Matrix{rows, cols, Aligned[float64](rows * cols)} }

// Row is row i, in place.
func (m Matrix) Row(i int) []float64 { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// NotFinite reports a NaN or an infinity.
func NotFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }

// Sized returns a slice of length n, in s's memory if that is enough.
func Sized[E any](s []E, n int) []E { return slices.Grow(s[:0], n)[:n] }

// Reserve makes room for n elements in *array and keeps those that it has. The
// memory comes from allocate, or from the heap if that is nil.
func Reserve[E blas.Float | int32 | int64](allocate func(int64) ([]byte, error), array *[]E, n int) error {
	if n <= cap(*array) {
		return nil
	}
	// Memory from allocate is never given back, so growth has to be rare.
	n = max(n, 2*cap(*array))
	if allocate == nil {
		*array = append(make([]E, 0, n), *array...)
		return nil
	}
	memory, err := allocate(int64(n) * int64(unsafe.Sizeof(E(0))))
	if err != nil {
		return err
	}
	*array = append(unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(memory))), n)[:0], *array...)
	return nil
}
