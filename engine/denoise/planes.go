package denoise

import (
	"math"
	"slices"

	"example.com/cksvd/engine/geometry"
)

// planes is a box whose channels lie one after another.
type planes struct {
	size  geometry.Size
	count int
	pix   []float32
}

func newPlanes(size geometry.Size, count int) planes {
	return planes{size, count, make([]float32, size.Cells()*count)}
}

func (p planes) clone() planes { return planes{p.size, p.count, slices.Clone(p.pix)} }

// slice shares count planes from first on.
func (p planes) slice(first, count int) planes {
	return planes{p.size, count, p.pix[first*p.size.Cells():][:count*p.size.Cells()]}
}

func (p planes) plane(i int) planes { return p.slice(i, 1) }

// cut copies the patch whose first pixel has the index corner.
func (p planes) cut(patch []float32, window geometry.Size, corner int) {
	width := window[2]
	for i := range p.count {
		for z := range window[0] {
			at := corner + (i*p.size[0]+z)*p.size[1]*p.size[2]
			for range window[1] {
				switch row := p.pix[at:]; width { // a call of memmove costs more than a short row
				case 4:
					*(*[4]float32)(patch) = [4]float32(row)
				case 5, 6, 7, 8:
					*(*[4]float32)(patch), *(*[4]float32)(patch[width-4:]) = [4]float32(row), [4]float32(row[width-4:])
				default:
					copy(patch[:width], row)
				}
				patch, at = patch[width:], at+p.size[2]
			}
		}
	}
}

// add is the reverse of cut: it adds weight·patch in its place.
func (p planes) add(weight float32, patch []float32, window geometry.Size, corner int) {
	width := window[2]
	for i := range p.count {
		for z := range window[0] {
			at := corner + (i*p.size[0]+z)*p.size[1]*p.size[2]
			for range window[1] {
				row := p.pix[at:][:width]
				for x, v := range patch[:len(row)] {
					row[x] += weight * v
				}
				patch, at = patch[width:], at+p.size[2]
			}
		}
	}
}

// erase makes a box of the first plane a hole.
func (p planes) erase(b geometry.Box) {
	for row := range b.Rows(p.size) {
		fill(p.pix[row:][:b.Size[2]], float32(math.NaN()))
	}
}
