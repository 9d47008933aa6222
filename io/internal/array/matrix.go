package array

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/hdf5"
)

// Matrix is an array seen as samples: some axes count them and the others make up a sample, each
// group in row-major order.
type Matrix struct {
	*Array
	Rows        int64
	SampleShape []int64

	stored   []int64 // the shape, slowest axis first
	strides  []int64 // for each of those axes, the step in the matrix, in values
	counters []counter
	vectors  bool // a sample runs along one axis
}

// counter is an axis that counts samples.
type counter struct {
	axis int   // in the stored shape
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
	m := &Matrix{Array: a, stored: slices.Clone(a.Shape)}
	m.Rows, m.SampleShape = product(a.Shape[first:end]), slices.Delete(slices.Clone(a.Shape), first, end)
	m.strides = rowMajorStrides(m.SampleShape)
	for axis := first; axis < end; axis++ {
		c := counter{axis, product(a.Shape[axis+1 : end])}
		m.strides = slices.Insert(m.strides, axis, c.rows*m.Dim())
		if a.fortran {
			c.axis = len(a.Shape) - 1 - axis
		}
		m.counters = append(m.counters, c)
	}
	if a.fortran {
		slices.Reverse(m.stored)
		slices.Reverse(m.strides)
	}
	return m
}

// rowAt returns the sample that a stored cell belongs to.
func (m *Matrix) rowAt(cell []int64) (row int64) {
	for _, c := range m.counters {
		row += cell[c.axis] * c.rows
	}
	return row
}

// boxRows returns how many of n rows from first, at least one, fill a box of the stored array.
func (m *Matrix) boxRows(first, n int64) int64 {
	for _, c := range m.counters {
		if side := m.stored[c.axis]; first%c.rows == 0 && n >= c.rows {
			return min(n/c.rows, side-first/c.rows%side) * c.rows
		}
	}
	return n
}

// box returns the corners of n rows from first, which fill a box.
func (m *Matrix) box(first, n int64) (begin, end []int64) {
	begin, end = make([]int64, len(m.stored)), slices.Clone(m.stored)
	for _, c := range m.counters {
		side := m.stored[c.axis]
		begin[c.axis], end[c.axis] = first/c.rows%side, (first+n-1)/c.rows%side+1
	}
	return begin, end
}

func rowMajorStrides(shape []int64) []int64 {
	strides := make([]int64, len(shape))
	for axis := range shape {
		strides[axis] = product(shape[axis+1:])
	}
	return strides
}

// Dim is the length of a sample.
func (m *Matrix) Dim() int64 { return product(m.SampleShape) }

// RowBytes is the size of a sample, whether mapped or unpacked.
func (m *Matrix) RowBytes() int64 { return m.Dim() * int64(m.held().Size) }

// isRaw reports whether the array is one run of convertible bytes in a file.
func (a *Array) isRaw() bool {
	return (a.Storage.Layout == hdf5.Contiguous || a.Storage.Layout == hdf5.External) && a.Element.Type.Valid()
}

// Obstacle says why the matrix cannot be mapped where it lies. It is empty if it can.
func (m *Matrix) Obstacle() string {
	switch s := m.Storage; {
	case s.Layout == hdf5.Chunked && len(s.Pipeline) > 0:
		return "its chunks are filtered (" + strings.Join(m.Filters(), ", ") + ")"
	case s.Layout == hdf5.Chunked:
		return "it is stored in chunks"
	case s.Layout == hdf5.Compact:
		return "it is stored in the dataset's header"
	case m.isStacked():
		for _, piece := range m.Pieces(0, m.Rows) {
			if obstacle := piece.source.Obstacle(); obstacle != "" {
				return fmt.Sprintf("in its source %s, %s", piece.source.Path, obstacle)
			}
		}
	case s.Layout == hdf5.Virtual:
		return "libhdf5 must put it together from its sources"
	case !m.isRaw():
		return "only libhdf5 can convert its type"
	}
	for axis, stride := range rowMajorStrides(m.stored) {
		if m.stored[axis] > 1 && stride != m.strides[axis] {
			return "it is not stored sample by sample"
		}
	}
	return ""
}

// Filters names the stages of the pipeline.
func (a *Array) Filters() []string {
	names := []string{}
	for _, stage := range a.Storage.Pipeline {
		names = append(names, stage.ID.String())
	}
	return names
}
