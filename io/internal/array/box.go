package array

import (
	"cmp"
	"slices"

	"example.com/cksvd/io/internal/number"
)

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
