package blas

import (
	"slices"

	"example.com/cksvd/blas/internal/portable"
)

// Gather fills the start of to with the runs of from that begin at top + left + line, for each top, left and line in
// that order. With stream it writes past the caches where it can, which is faster if the result would not fit them.
func Gather[T Float](to, from []T, run int, tops, lefts, lines []int, stream bool) {
	size := len(tops) * len(lefts) * len(lines) * run
	if size == 0 {
		return
	}
	low, high := slices.Min(tops)+slices.Min(lefts)+slices.Min(lines), slices.Max(tops)+slices.Max(lefts)+slices.Max(lines)
	if size < 0 || size > len(to) || low < 0 || high+run > len(from) {
		panic(badLength)
	}
	reads(from)
	writes(to[:size])
	portable.Gather(to, from, run, tops, lefts, lines, stream)
}
