package geometry

import "iter"

// Box is a part of a volume.
type Box struct {
	Frame int // which volume, where there are several
	At    [3]int
	Size  Size
}

// Rows yields the index of the first pixel of each of the box's rows, in a whole of that size.
func (b Box) Rows(whole Size) iter.Seq[int] {
	return func(yield func(int) bool) {
		for z := range b.Size[0] {
			for y := range b.Size[1] {
				if !yield(whole.Index([3]int{b.At[0] + z, b.At[1] + y, b.At[2]})) {
					return
				}
			}
		}
	}
}

// Grown is the box with a margin on every side, as far as the whole reaches.
func (b Box) Grown(margin, whole Size) Box {
	for axis := range 3 {
		end := min(b.At[axis]+b.Size[axis]+margin[axis], whole[axis])
		b.At[axis] = max(b.At[axis]-margin[axis], 0)
		b.Size[axis] = end - b.At[axis]
	}
	return b
}

// Tiles covers the box with others of a size, or less at its far sides, by depth, row and column.
func (b Box) Tiles(size Size) iter.Seq[Box] {
	counts := Size{(b.Size[0]-1)/size[0] + 1, (b.Size[1]-1)/size[1] + 1, (b.Size[2]-1)/size[2] + 1}
	return func(yield func(Box) bool) {
		for i := range counts.Cells() {
			tile := b
			for axis, n := range counts.Place(i) {
				tile.At[axis], tile.Size[axis] = b.At[axis]+n*size[axis], min(size[axis], b.Size[axis]-n*size[axis])
			}
			if !yield(tile) {
				return
			}
		}
	}
}
