package denoise

import "math"

// planes is an image whose channels lie one after another.
type planes struct {
	height, width, count int
	pix                  []float32
}

// in returns planes of the same shape in other storage.
func (p planes) in(storage []float32) planes {
	p.pix = storage[:len(p.pix)]
	return p
}

func (p planes) plane(i int) planes {
	size := p.height * p.width
	return planes{p.height, p.width, 1, p.pix[i*size:][:size]}
}

// window is the size of a patch.
type window struct{ height, width int }

func (w window) area() int { return w.height * w.width }

// cut copies the patch whose top left pixel has the index corner.
func (p planes) cut(patch []float32, w window, corner int) {
	for i := range p.count {
		for y := range w.height {
			patch = patch[copy(patch, p.pix[corner+(i*p.height+y)*p.width:][:w.width]):]
		}
	}
}

// add is the reverse of cut: it adds weight·patch in its place.
func (p planes) add(weight float32, patch []float32, w window, corner int) {
	for i := range p.count {
		for y := range w.height {
			row := p.pix[corner+(i*p.height+y)*p.width:][:w.width]
			for x, v := range patch[:len(row)] {
				row[x] += weight * v
			}
			patch = patch[len(row):]
		}
	}
}

// opponent turns red, green and blue into brightness and two colour differences,
// which are nearly independent in photographs. It is a rotation, so white noise stays white.
var opponent = [3][3]float64{
	{1 / math.Sqrt(3), 1 / math.Sqrt(3), 1 / math.Sqrt(3)},
	{1 / math.Sqrt(2), 0, -1 / math.Sqrt(2)},
	{1 / math.Sqrt(6), -2 / math.Sqrt(6), 1 / math.Sqrt(6)},
}

// scale relates an image's levels to those of planes.
type scale struct{ zero, unit float64 }

// toPlanes keeps only the first channel of a gray image.
func (s scale) toPlanes(img Image, gray bool) planes {
	size := img.Height * img.Width
	level := func(i int) float64 { return (float64(img.Pix[i]) - s.zero) / s.unit }
	if gray {
		p := planes{img.Height, img.Width, 1, make([]float32, size)}
		for i := range p.pix {
			p.pix[i] = float32(level(i * img.Channels))
		}
		return p
	}
	p := planes{img.Height, img.Width, 3, make([]float32, 3*size)}
	for i := range size {
		r, g, b := level(3*i), level(3*i+1), level(3*i+2)
		for c, axis := range opponent {
			p.pix[c*size+i] = float32(axis[0]*r + axis[1]*g + axis[2]*b)
		}
	}
	return p
}

func (s scale) fromPlanes(img Image, p planes) {
	size := p.height * p.width
	for i := range size {
		for c := range img.Channels {
			v := float64(p.pix[i])
			if p.count == 3 {
				v = opponent[0][c]*v + opponent[1][c]*float64(p.pix[size+i]) + opponent[2][c]*float64(p.pix[2*size+i])
			}
			img.Pix[i*img.Channels+c] = float32(s.zero + s.unit*v)
		}
	}
}

// isGray is also true of a gray picture saved as colour, whose channels share one noise.
func isGray(img Image) bool {
	for i, v := range img.Pix {
		if v != img.Pix[i-i%img.Channels] {
			return false
		}
	}
	return true
}
