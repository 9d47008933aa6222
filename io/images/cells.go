package images

import "example.com/cksvd/engine/geometry"

// Image gives the name of the piece's image, and the number of its patches.
func (p Piece) Image() (name string, patches int64) { return string(p.name), p.patches() }

// Cells appends the cell that holds each patch's centre, where the image is divided into equal ones: so many deep,
// down and across. They count in that order.
func (p Piece) Cells(cells []int, grid geometry.Size) []int {
	for s := range p.spots(p.First, len(p.Means)) {
		var cell [3]int
		for axis, count := range grid {
			if count > 1 {
				cell[axis] = (2*p.start(axis, s.at[axis]) + p.Sides[axis]) * count / (2 * p.Size[axis])
			}
		}
		cells = append(cells, grid.Index(cell))
	}
	return cells
}
