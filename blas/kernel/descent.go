package kernel

import "example.com/cksvd/blas"

// Descend takes step·row from the correlations c, as one move of coordinate
// descent does, and returns the atom whose Strength most exceeds lambda·penalty. If
// none exceeds it, any atom may come back. The slices have the same Width.
func Descend[T blas.Float](c, row, penalty []T, step, lambda T, positive bool) int {
	if len(row) != len(c) || len(penalty) != len(c) || len(c) != Width[T](len(c)) {
		panic(badWidth)
	}
	return tier[T]().descend(c, row, penalty, tagMask[T](len(c)), step, lambda, signsOf[T](positive))
}

func plainDescend[T blas.Float](c, row, penalty []T, _ int, step, lambda, signs T) int {
	blas.Axpy(-step, row, c)
	best, top := 0, T(0)
	for k, v := range c {
		if excess := Strength(v, onlyPositive(signs)) - lambda*penalty[k]; excess > top {
			best, top = k, excess
		}
	}
	return best
}
