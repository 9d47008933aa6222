package engine

import (
	"unsafe"

	"example.com/cksvd/blas"
)

// reserve makes room for n elements in *array and keeps those that it has. The
// memory comes from allocate, or from the heap if that is nil.
func reserve[E blas.Float | int32 | int64](allocate func(int64) ([]byte, error), array *[]E, n int) error {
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
