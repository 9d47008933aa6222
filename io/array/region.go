package array

import (
	"cmp"
	"iter"
	"slices"

	"example.com/cksvd/io/internal/number"
)

// Region is a box of an array, with a number for each axis.
type Region struct{ Origin, Extent []int64 }

// Whole is all of an array of this shape.
func Whole(shape []int64) Region { return Region{make([]int64, len(shape)), slices.Clone(shape)} }

// Strides gives the step along each axis, in values, where the last varies fastest.
func Strides(shape []int64) []int64 {
	strides := make([]int64, len(shape))
	for axis := range shape {
		strides[axis] = Product(shape[axis+1:])
	}
	return strides
}

// Offset counts the values before a cell.
func Offset(cell, strides []int64) (values int64) {
	for axis, stride := range strides {
		values += cell[axis] * stride
	}
	return values
}

// Runs yields, in order, the first cell and the length of each stretch of the region that is unbroken in a row-major array.
func (r Region) Runs(shape []int64) iter.Seq2[int64, int64] {
	axis, strides := len(shape)-1, Strides(shape)
	for axis > 0 && r.Extent[axis] == shape[axis] {
		axis--
	}
	return func(yield func(cell, n int64) bool) {
		for run := range Product(r.Extent[:axis]) {
			cell := Offset(r.Origin, strides)
			for outer, side := range slices.Backward(r.Extent[:axis]) {
				cell, run = cell+run%side*strides[outer], run/side
			}
			if !yield(cell, r.Extent[axis]*strides[axis]) {
				return
			}
		}
	}
}

// tiling is a region cut along the borders of a regular grid of tiles.
type tiling struct {
	Region
	tile, counts []int64
}

func (r Region) cut(tile []int64) tiling {
	t := tiling{r, tile, make([]int64, len(tile))}
	for axis, side := range tile {
		t.counts[axis] = (r.Origin[axis]+r.Extent[axis]-1)/side - r.Origin[axis]/side + 1
	}
	return t
}

// Parts yields the region's part of each chunk that it touches. It reuses the Region.
func (r Region) Parts(chunk []int64) iter.Seq[Region] {
	return func(yield func(Region) bool) {
		t, part := r.cut(chunk), Whole(chunk)
		for i := range Product(t.counts) {
			if t.at(i, part); !yield(part) {
				return
			}
		}
	}
}

// at sets part to the i-th piece.
func (t tiling) at(i int64, part Region) {
	for axis, side := range slices.Backward(t.tile) {
		corner := (t.Origin[axis]/side + i%t.counts[axis]) * side
		part.Origin[axis] = max(corner, t.Origin[axis])
		part.Extent[axis] = min(corner+side, t.Origin[axis]+t.Extent[axis]) - part.Origin[axis]
		i /= t.counts[axis]
	}
}

// Copy copies a box of values of the given size in bytes, from one set of strides to another.
func Copy(dst, src []byte, size int, extent, to, from []int64) {
	copyBox(dst, src, size, planCopy(nil, extent, to, from))
}

// step is one axis of a copy, in values.
type step struct{ count, to, from int64 }

// planCopy orders the axes of a box so that the target is written in sequence, and merges those
// that continue each other on both sides. The result has at least one step.
func planCopy(steps []step, extent, to, from []int64) []step {
	steps = steps[:0]
	for axis, count := range extent {
		if count > 1 {
			steps = append(steps, step{count, to[axis], from[axis]})
		}
	}
	if len(steps) == 0 {
		return append(steps, step{1, 1, 1})
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(b.to, a.to) })
	for i := len(steps) - 1; i > 0; i-- {
		if outer, inner := steps[i-1], steps[i]; outer.to == inner.count*inner.to && outer.from == inner.count*inner.from {
			steps[i].count *= outer.count
			steps = slices.Delete(steps, i-1, i)
		}
	}
	const shortestLoop = 8 // a call for each pixel of three channels would cost more than its copy
	if last := len(steps) - 1; last > 0 && steps[last].count < min(shortestLoop, steps[last-1].count) {
		steps[last-1], steps[last] = steps[last], steps[last-1]
	}
	return steps
}

// copyBox copies values of the given size in bytes.
func copyBox(dst, src []byte, size int, steps []step) {
	switch size {
	case 1:
		copySteps(dst, src, steps)
	case 2:
		copySteps(number.View[uint16](dst), number.View[uint16](src), steps)
	case 4:
		copySteps(number.View[uint32](dst), number.View[uint32](src), steps)
	default:
		copySteps(number.View[uint64](dst), number.View[uint64](src), steps)
	}
}

func copySteps[T any](dst, src []T, steps []step) {
	switch s := steps[0]; {
	case len(steps) > 1:
		for i := range s.count {
			copySteps(dst[i*s.to:], src[i*s.from:], steps[1:])
		}
	case s.to == 1 && s.from == 1:
		copy(dst[:s.count], src[:s.count])
	default:
		for i := range s.count {
			dst[i*s.to] = src[i*s.from]
		}
	}
}
