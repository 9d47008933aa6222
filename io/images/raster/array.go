package raster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"example.com/cksvd/io/internal/array"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
)

// spacingAttribute is where Fiji and ilastik keep the pixel size of an HDF5 dataset, by depth, row and column.
const spacingAttribute = "element_size_um"

// slabBytes is the least that is unpacked at once of a chunked array.
const slabBytes = 8 << 20

func isArrayFile(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return slices.Contains(arrayExtensions, extension(path)) || hasMagic(file, "\x93NUMPY", "\x89HDF")
}

// doubted holds the warnings given so far: a file is opened many times, and its neighbours are alike.
var doubted sync.Map

func openArray(path string, o Options) (*Raster, error) {
	a, err := array.Find(path, o.Dataset)
	if err != nil {
		return nil, err
	}
	if len(a.Shape) == 0 || a.Cells() == 0 {
		return nil, fmt.Errorf("%s is %s, which is no image or signal", a.Name(), array.FormatShape(a.Shape))
	}
	t, marker := a.ValueType()
	r := &Raster{Path: path, Info: Info{Format: "npy", Type: typeOf(t), NoData: marker}}
	for _, doubt := range a.Doubts() {
		if _, again := doubted.LoadOrStore(doubt, true); !again {
			slog.Warn(a.Name() + ": " + doubt)
		}
	}
	shape := make([]int, len(a.Shape))
	for axis, length := range a.Shape {
		shape[axis] = int(length)
	}
	r.setAxes(shape, arrayAxes(shape, o.Patch))
	if r.RGB = r.Channels == 3; a.Dataset != "" {
		r.Format = "hdf5"
		r.readSpacing(a)
	}
	r.open = func() (source, error) { return newArraySource(a.Matrix(false), o.Scratch) }
	return r, nil
}

func (i *Info) readSpacing(a *array.Array) {
	file, err := array.OpenFile(a.Path)
	if err != nil {
		return
	}
	defer file.Close()
	dataset, err := file.Open(a.Dataset)
	if err != nil {
		return
	}
	defer dataset.Close()
	found, _ := dataset.Attribute(spacingAttribute)
	if sizes := found.Numbers; (len(sizes) == 2 || len(sizes) == 3) && slices.Min(sizes) >= 0 && slices.Max(sizes) < maxCells {
		copy(i.Spacing[3-len(sizes):], sizes)
		i.Unit = "µm"
	}
}

// arraySource maps an array, or unpacks each slab of it when that is first read.
type arraySource struct {
	slabs []*slab
	store unpacked
}

type slab struct {
	end  int64 // in cells
	open func() (*array.Rows, error)
	rows atomic.Pointer[array.Rows] // once it is open
}

func newArraySource(m *array.Matrix, scratch string) (source, error) {
	rows := m.Rows
	if m.Storage.Layout == hdf5.Chunked {
		chunk := m.Storage.Chunk[0]
		rows = chunk * (slabBytes/(chunk*m.RowBytes()) + 1)
	}
	s, size := &arraySource{}, int64(0)
	for first := int64(0); first < m.Rows; first += rows {
		end := first
		for _, piece := range m.Pieces(first, min(rows, m.Rows-first)) {
			start, part := size, &slab{}
			size, end = size+piece.ScratchBytes(), end+piece.Len()
			part.end, part.open = end*m.Dim(), sync.OnceValues(func() (*array.Rows, error) {
				rows, err := piece.Open(context.Background(), array.Target{Bytes: s.store.bytes[start:], Scratch: scratch}, 1)
				part.rows.Store(rows)
				s.store.release()
				return rows, err
			})
			s.slabs = append(s.slabs, part)
		}
	}
	var err error
	s.store, err = newStore(size, scratch)
	return s, err
}

func (s *arraySource) read(dst []float64, cell int64) error {
	for len(dst) > 0 {
		part := s.slabs[sort.Search(len(s.slabs), func(i int) bool { return s.slabs[i].end > cell })]
		rows, err := part.open()
		if err != nil {
			return err
		}
		n := min(int64(len(dst)), part.end-cell)
		rows.Cells(dst[:n], cell-rows.First*rows.Matrix.Dim())
		dst, cell = dst[n:], cell+n
	}
	return nil
}

func (s *arraySource) settle() (err error) {
	s.store.release()
	for _, part := range s.slabs {
		if rows := part.rows.Load(); rows != nil && rows.Mapping != nil {
			if err = cmp.Or(err, rows.Mapping.Err()); len(rows.Mapping.Bytes) > inMemoryBytes/len(s.slabs) {
				disk.Release(rows.Mapping.Bytes)
			}
		}
	}
	return err
}

func (s *arraySource) close() {
	for _, part := range s.slabs {
		if rows := part.rows.Load(); rows != nil {
			rows.Close()
		}
	}
	s.store.close()
}
