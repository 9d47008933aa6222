package denoise

import "example.com/cksvd/engine/geometry"

// A lattice takes one corner in period: those where steps·(z, y, x) + phase is a multiple of it.
// Neighbouring patches are so alike that a share of them gives nearly the same average.
type lattice struct {
	period, phase int
	steps         [3]int
}

var everyCorner = lattice{period: 1}

// oneIn spreads the corners evenly in a volume and in each of its faces.
func oneIn(period, phase int) lattice {
	steps := map[int][3]int{2: {1, 1, 1}, 3: {1, 1, 1}, 5: {2, 2, 1}, 7: {2, 3, 1}, 13: {3, 4, 1}}
	return lattice{period, phase, steps[period]}
}

// covering returns l if it leaves no pixel on a face of a box outside all patches, and else every corner.
func (l lattice) covering(window geometry.Size) lattice {
	for axis := range 3 {
		face := window
		face[axis] = 1
		reached := map[int]bool{}
		for i := range face.Cells() {
			reached[l.offset(face.Place(i))] = true
		}
		if len(reached) < l.period {
			return everyCorner
		}
	}
	return l
}

func (l lattice) offset(at [3]int) int {
	return (l.steps[0]*at[0] + l.steps[1]*at[1] + l.steps[2]*at[2] + l.phase) % l.period
}

// list appends a zone's corners in a box of that size. It takes all on the box's edges, where fewer patches overlap.
func (l lattice) list(corners []int, zone geometry.Box, size, window geometry.Size) []int {
	all := size.Corners(window)
	for row := range zone.Rows(size) {
		for at, x := size.Place(row), 0; x < zone.Size[2]; at[2], x = at[2]+1, x+1 {
			if l.period == 1 || l.takes(at, all) {
				corners = append(corners, row+x)
			}
		}
	}
	return corners
}

// takes reports whether list has the corner at a place, among so many.
func (l lattice) takes(at [3]int, corners geometry.Size) bool {
	faces := 0
	for axis := range at {
		if at[axis] == 0 || at[axis] == corners[axis]-1 {
			faces++
		}
	}
	return faces >= 2 || l.offset(at) == 0
}
