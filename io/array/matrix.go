package array

import (
	"cmp"
	"fmt"
	"slices"
)

// Matrix is an array seen as samples: some axes count them and the others make up a sample, each
// group in row-major order.
type Matrix struct {
	*Array
	Rows        int64
	SampleShape []int64

	strides  []int64 // for each axis, the step in the matrix, in values
	counters []counter
	vectors  bool // a sample runs along one axis
}

// counter is an axis that counts samples.
type counter struct {
	axis int
	rows int64 // the step in the matrix
}

// Matrix takes the first axis as the samples, or the last if transposed. The array needs at least one axis.
func (a *Array) Matrix(transposed bool) *Matrix {
	if transposed {
		return a.countAlong(len(a.Shape)-1, len(a.Shape))
	}
	return a.countAlong(0, 1)
}

// Vectors takes every vector along the last axis as a sample, or along the first if transposed.
func (a *Array) Vectors(transposed bool) *Matrix {
	first := 0
	if transposed {
		first = 1
	}
	m := a.countAlong(first, first+len(a.Shape)-1)
	m.vectors = true
	return m
}

// countAlong lets the axes from first up to end count the samples.
func (a *Array) countAlong(first, end int) *Matrix {
	m := &Matrix{Array: a}
	m.Rows, m.SampleShape = Product(a.Shape[first:end]), slices.Delete(slices.Clone(a.Shape), first, end)
	m.strides = Strides(m.SampleShape)
	for axis := first; axis < end; axis++ {
		c := counter{axis, Product(a.Shape[axis+1 : end])}
		m.strides = slices.Insert(m.strides, axis, c.rows*m.Dim())
		m.counters = append(m.counters, c)
	}
	return m
}

// boxRows returns how many of n rows from first, at least one, fill a box of the stored array.
func (m *Matrix) boxRows(first, n int64) int64 {
	for _, c := range m.counters {
		if side := m.Shape[c.axis]; first%c.rows == 0 && n >= c.rows {
			return min(n/c.rows, side-first/c.rows%side) * c.rows
		}
	}
	return n
}

// region returns that of n rows from first, which fill a box.
func (m *Matrix) region(first, n int64) Region {
	r := Whole(m.Shape)
	for _, c := range m.counters {
		r.Origin[c.axis] = first / c.rows % m.Shape[c.axis]
		r.Extent[c.axis] = (first+n-1)/c.rows%m.Shape[c.axis] + 1 - r.Origin[c.axis]
	}
	return r
}

// tile is the shape in which the array is best read.
func (m *Matrix) tile() []int64 {
	if m.Chunk != nil {
		return m.Chunk
	}
	rows := min(tileBytes/int64(m.Type.Size), cmp.Or(m.MostCells, maxCells)) / m.Dim()
	tile := slices.Clone(m.Shape)
	for _, c := range m.counters {
		tile[c.axis] = min(tile[c.axis], max(1, rows/c.rows))
	}
	if m.Blocks != nil && m.Blocks[0].Chunk != nil { // or its chunks would be decoded many times over
		tile[0] = max(tile[0], m.Blocks[0].Chunk[0])
	}
	return tile
}

// tileRows is the shortest run of rows that cuts no tile in two.
func (m *Matrix) tileRows() int64 {
	tile := m.tile()
	for _, c := range m.counters {
		if tile[c.axis] > 1 {
			return tile[c.axis] * c.rows
		}
	}
	return 1
}

// Dim is the length of a sample.
func (m *Matrix) Dim() int64 { return Product(m.SampleShape) }

// RowBytes is the size of a sample, whether mapped or unpacked.
func (m *Matrix) RowBytes() int64 { return m.Dim() * int64(m.Type.Size) }

// Obstacle says why the matrix cannot be mapped where it lies. It is empty if it can.
func (m *Matrix) Obstacle() string {
	switch {
	case m.isStacked():
		for _, piece := range m.Pieces(0, m.Rows) {
			if obstacle := piece.source.Obstacle(); obstacle != "" {
				return fmt.Sprintf("in its source %s, %s", piece.source.Path, obstacle)
			}
		}
		return ""
	case m.Run == nil:
		return m.Storage.Obstacle
	}
	for axis, stride := range m.runStrides() {
		if m.Shape[axis] > 1 && stride != m.strides[axis] {
			return "it is not stored sample by sample"
		}
	}
	return ""
}
