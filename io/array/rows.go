package array

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"unsafe"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/number"
)

// Rows is a range of a matrix's samples in their stored type. They lie in memory, or are decoded as they are read.
type Rows struct {
	Matrix *Matrix
	First  int64 // in the matrix
	Len    int64

	mapping  *disk.Mapping // nil if the rows were unpacked
	bands    *bands        // in place of bytes
	bytes    []byte
	held     number.Type
	dim      int
	rowBytes int64
	floats   int  // the size of the values, if they are floats that can be used where they lie
	masked   bool // missing cells are given as NaN
}

func (m *Matrix) rows(bytes []byte, first int64) *Rows {
	r := &Rows{Matrix: m, First: first, Len: int64(len(bytes)) / m.RowBytes(), bytes: bytes, held: m.Type, dim: int(m.Dim()), rowBytes: m.RowBytes()}
	aligned := uintptr(unsafe.Pointer(unsafe.SliceData(bytes)))%uintptr(r.held.Size) == 0
	if (r.held == number.Float32 || r.held == number.Float64) && aligned && !m.Meaning.Packed() {
		r.floats = r.held.Size
	}
	return r
}

// Mask makes Get give NaN for the cells that are marked as missing.
func (r *Rows) Mask() { r.masked, r.floats = true, 0 }

// Close lets go of the file.
func (r *Rows) Close() {
	if r.mapping != nil {
		r.mapping.Close()
	} else if r.bands != nil {
		r.bands.close()
	}
}

// Err is not nil once any read has given zeros in place of the values.
func (r *Rows) Err() error {
	if r.mapping != nil {
		return r.mapping.Err()
	} else if r.bands != nil {
		return r.bands.Err()
	}
	return nil
}

func (r *Rows) slice(first, n int64) []byte { return r.bytes[first*r.rowBytes : (first+n)*r.rowBytes] }

// Stored yields n rows from first as they are stored, a stretch at a time, with the first row of each.
func (r *Rows) Stored(first, n int64) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		if r.bands == nil {
			yield(first, r.slice(first, n))
			return
		}
		for end, more := first+n, true; first < end && more; {
			raw, band := r.bands.take(first)
			rows := min(end-first, int64(len(raw))/r.rowBytes)
			if more, first = yield(first, raw[:rows*r.rowBytes]), first+rows; band != nil {
				r.bands.shelf.give(band)
			}
		}
	}
}

// Prefetch starts reading n rows from first from the disk, if they are mapped, and does not wait for them.
func (r *Rows) Prefetch(first, n int64) {
	if r.bands == nil {
		disk.Prefetch(r.slice(first, n))
	}
}

// Populate does all the work that reading n rows from first would cause.
func (r *Rows) Populate(first, n int64) {
	if r.bands == nil {
		disk.Populate(r.slice(first, n))
	} else {
		r.bands.populate(first, first+n)
	}
}

// Release frees the memory of n rows from first until they are next read. They must not lie on Go's heap.
func (r *Rows) Release(first, n int64) {
	if r.bands == nil {
		disk.Release(r.slice(first, n))
	} else {
		r.bands.release(first, first+n)
	}
}

// Get returns n rows from first: in place if they lie in memory as T, and otherwise in buffer.
func Get[T number.Real](r *Rows, first int64, n int, buffer []T) []T {
	if r.bands == nil {
		return convert(r, r.slice(first, int64(n)), n, buffer)
	}
	filled := 0
	for _, raw := range r.Stored(first, int64(n)) {
		filled += copy(buffer[filled:n*r.dim], convert(r, raw, len(raw)/int(r.rowBytes), buffer[filled:]))
	}
	return buffer[:filled]
}

func convert[T number.Real](r *Rows, rows []byte, n int, buffer []T) []T {
	raw := rows
	if r.floats == int(unsafe.Sizeof(T(0))) {
		return number.View[T](raw)
	}
	buffer = buffer[:n*r.dim]
	meaning := &r.Matrix.Meaning
	if !meaning.Packed() && !r.masked {
		number.Convert(buffer, raw, r.held)
		return buffer
	}
	var block [64]float64 // unpacking in float64 makes float32 round only once
	for rest := buffer; len(rest) > 0; {
		stored := block[:min(len(rest), len(block))]
		number.Convert(stored, raw, r.held)
		for i, v := range stored {
			if rest[i] = T(v*meaning.Scale + meaning.Offset); r.masked && meaning.lacks(v) {
				rest[i] = T(math.NaN())
			}
		}
		rest, raw = rest[len(stored):], raw[len(stored)*r.held.Size:]
	}
	if r.masked && !math.IsNaN(meaning.Blank) {
		for row := range n {
			if r.isAll(rows[int64(row)*r.rowBytes:][:r.rowBytes], meaning.Blank) {
				for i := range r.dim {
					buffer[row*r.dim+i] = T(math.NaN())
				}
			}
		}
	}
	return buffer
}

// isAll reports whether a row has one stored value throughout.
func (r *Rows) isAll(raw []byte, stored float64) bool {
	var first [1]float64
	number.Convert(first[:], raw, r.held)
	return first[0] == stored && bytes.Equal(raw[r.held.Size:], raw[:len(raw)-r.held.Size])
}

// MaxLoaded is the most values of an array that is read into memory whole.
const MaxLoaded = 1 << 30

// Load reads a whole array into memory, in row-major order.
// It refuses missing and non-finite values.
func (a *Array) Load() ([]float64, error) {
	switch cells := a.Cells(); {
	case len(a.Shape) == 0:
		return nil, fmt.Errorf("%s is a single value, not an array", a.Name())
	case cells == 0:
		return nil, nil
	case cells > MaxLoaded:
		return nil, fmt.Errorf("%s is %s, over the limit of %d values", a.Name(), FormatShape(a.Shape), MaxLoaded)
	}
	m, raw := a.Matrix(false), make([]byte, a.Bytes())
	if err := a.unpack(context.Background(), Whole(a.Shape).cut(m.tile()), Target{Bytes: raw}, m.strides, 1); err != nil {
		return nil, err
	}
	var tally Tally
	rows := m.rows(raw, 0)
	err := tally.Add(context.Background(), rows)
	err = cmp.Or(err, tally.InfError(), tally.MissingError(errors.New("fill them in")), tally.NaNError(errors.New("replace such values")))
	var buffer []float64
	if rows.floats != 8 {
		buffer = make([]float64, a.Cells())
	}
	return Get(rows, 0, int(m.Rows), buffer), err
}
