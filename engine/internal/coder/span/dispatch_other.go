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

func quantise[T blas.Float](to []int16, from []T, scale T) { plainQuantise(to, from, scale) }

func shortlist(found []int32, scores, base, rows []int16, index []int32, weight []int16, window int16, _ *int16) int {
	return plainShortlist(found, scores, base, rows, index, weight, window)
}

func fetch[T blas.Float]([]T, []int32) {}
