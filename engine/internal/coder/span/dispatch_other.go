//go:build !amd64 || noasm

package span

import "example.com/cksvd/blas"

func pursue[T blas.Float](p, other *Pursuit[T]) { plainPursue(p, other) }
func substitute[T blas.Float](p *Pursuit[T])    { plainSubstitute(p) }

func turn[T blas.Float](p *Path[T], base []T, s int, scale, along, lean T) int {
	return plainTurn(p, base, s, scale, along, lean)
}

func descend[T blas.Float](c, row, penalty []T, step, lambda T) int {
	return plainDescend(c, row, penalty, step, lambda)
}

func rank(ranks, index []int32) { plainRank(ranks, index) }
