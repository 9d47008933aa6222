package denoise

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
)

// mixing turns the channels that are restored into planes, and back.
type mixing struct {
	channels []channel
	// Row i of rotation makes plane i; without one it is channel i. A rotation leaves white noise white.
	rotation [][]float64
}

// principalAxes rotates so that the planes' details are uncorrelated, with the most in the first.
// For a photograph that gives its brightness and two colour differences.
func principalAxes(boxes []planes) (rotation [][]float64) {
	const maxPairs, apart = 1 << 15, 3
	n := boxes[0].count
	if n == 1 || holesDiffer(boxes) {
		return nil
	}
	covariance, step := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for _, box := range boxes {
		pixels := box.size.Cells()
		for i, pair := 0, 0; i < pixels; i, pair = i+pixels*len(boxes)/maxPairs+1, pair+1 {
			at := box.size.Place(i)
			at[pair%3] = min(at[pair%3]+apart, box.size[pair%3]-1)
			for c := range n {
				step.SetVec(c, float64(box.pix[c*pixels+i]-box.pix[c*pixels+box.size.Index(at)]))
			}
			if !math.IsNaN(mat.Sum(step)) {
				covariance.SymRankOne(covariance, 1, step)
			}
		}
	}
	var eigen mat.EigenSym
	if eigen.Factorize(covariance, true) {
		var vectors mat.Dense
		eigen.VectorsTo(&vectors)
		for i := range n {
			rotation = append(rotation, mat.Col(nil, n-1-i, &vectors))
		}
	}
	return rotation
}

// holesDiffer reports whether many pixels lack some channels only. Rotated, they would lack all.
func holesDiffer(boxes []planes) bool {
	some, all := 0, 0
	for _, box := range boxes {
		for at := range box.size.Cells() {
			missing := 0
			for i := at; i < len(box.pix); i += box.size.Cells() {
				if isNaN(box.pix[i]) {
					missing++
				}
			}
			some, all = some+min(missing, 1), all+missing/box.count
		}
	}
	return some > all+all/8
}

// whitened has a plane for each channel, not yet rotated. Values that it does not hold become NaN.
func (m mixing) whitened(p piece) planes {
	out := newPlanes(p.size, len(m.channels))
	for i := range m.channels {
		c, plane := &m.channels[i], out.plane(i).pix
		for at := range plane {
			if level := p.values[at*p.channels+c.index]; c.holds(level) {
				plane[at] = float32(min(max(c.whiten(level), -farthest), farthest))
			} else {
				plane[at] = float32(math.NaN())
			}
		}
	}
	return out
}

func (m mixing) whitenedAll(pieces []piece) []planes {
	boxes := make([]planes, len(pieces))
	for i, p := range pieces {
		boxes[i] = m.whitened(p)
	}
	return boxes
}

// farthest keeps the squares of a patch finite in float32.
const farthest = 1e15

func isFinite(v float64) bool { return v-v == 0 }

// rotate works in place, forwards or back.
func (m mixing) rotate(p planes, back bool) {
	const run = 1024
	if p.count == 1 || m.rotation == nil {
		return
	}
	pixels, before := p.size.Cells(), make([]float32, run*p.count)
	for first := 0; first < pixels; first += run {
		n := min(run, pixels-first)
		for i := range p.count {
			copy(before[i*run:], p.pix[i*pixels+first:][:n])
		}
		for i := range p.count {
			after := p.pix[i*pixels+first:][:n]
			clear(after)
			for j := range p.count {
				share := m.rotation[i][j]
				if back {
					share = m.rotation[j][i]
				}
				if share != 0 { // a hole must not spread further than it has to
					blas.Axpy(float32(share), before[j*run:][:n], after)
				}
			}
		}
	}
}

// adapt rewrites atoms, stored by pixel and then channel, as patches of planes less their
// means. Atoms of one channel stay so. An atom that was nothing but means is dropped.
func (m mixing) adapt(given engine.Matrix, window geometry.Size) (engine.Matrix, error) {
	channels, count := given.Cols/window.Cells(), len(m.channels)
	if channels == 1 {
		count = 1
	}
	D, patch := engine.Matrix{Cols: count * window.Cells()}, newPlanes(window, count)
	for atom := range slices.Chunk(given.Data, given.Cols) {
		norm := math.Sqrt(blas.SumSquares(atom))
		for i, c := range m.channels[:count] {
			for at := range window.Cells() {
				patch.plane(i).pix[at] = float32(atom[at*channels+c.index%channels] / norm * m.channels[0].Sigma / c.Sigma)
			}
			center(patch.plane(i).pix)
		}
		if m.rotate(patch, false); blas.SumSquares(patch.pix) > 1e-6 {
			D.Data, D.Rows = append(D.Data, cast.Slice(make([]float64, D.Cols), patch.pix)...), D.Rows+1
		}
	}
	if D.Rows == 0 {
		return D, errors.New("every atom of the dictionary is flat")
	}
	return D, nil
}
