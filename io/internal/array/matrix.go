package array

import (
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/hdf5"
)

// Matrix is an array seen as samples: one axis counts them, and the others are flattened in
// row-major order.
type Matrix struct {
	*Array
	Rows        int64
	SampleShape []int64

	stored  []int64 // the shape, slowest axis first
	axis    int     // which of those counts samples
	strides []int64 // for each of those, the step in the matrix, in values
}

// Matrix takes the first axis as the samples, or the last if transposed. The array needs at least one axis.
func (a *Array) Matrix(transposed bool) *Matrix {
	m := &Matrix{Array: a, stored: slices.Clone(a.Shape)}
	if transposed {
		m.axis = len(a.Shape) - 1
	}
	m.Rows, m.SampleShape = a.Shape[m.axis], slices.Delete(slices.Clone(a.Shape), m.axis, m.axis+1)
	m.strides = slices.Insert(rowMajorStrides(m.SampleShape), m.axis, m.Dim())
	if a.fortran {
		slices.Reverse(m.stored)
		slices.Reverse(m.strides)
		m.axis = len(a.Shape) - 1 - m.axis
	}
	return m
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
