package raster

import (
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// InMemory describes values in C order, which stay the caller's. It is taken as a NumPy file of them would be.
func InMemory(name string, values []byte, shape []int64, t Type) *array.Array {
	a := &array.Array{Path: name, Format: "npy", Shape: shape, Type: t.number(), TypeName: string(t), Meaning: array.Plain}
	a.Open, a.Direct = func() (array.Source, error) { return a.InMemory(values), nil }, true
	return a
}

// FloatType is the narrowest that holds every value of t.
func (t Type) FloatType() Type {
	if _, high := t.Range(); t == "float32" || high <= 1<<24 {
		return typeOf(number.Float32)
	}
	return typeOf(number.Float64)
}

// An Allocator gives room for a result in C order.
type Allocator func(shape []int64, t Type) ([]byte, error)

// CreateInMemory starts an array with the shape of like, and its FloatType. It needs no Commit.
func CreateInMemory(like Info, allocate Allocator) (*Writer, error) {
	w := &Writer{like: like, to: like}
	w.to.Type = like.Type.FloatType()
	cells, err := allocate(like.Shape, w.to.Type)
	w.stored, w.canvas = w.to.Type.number(), memoryCanvas(cells)
	return w, err
}

type memoryCanvas []byte

func (m memoryCanvas) WriteAt(raw []byte, offset int64) error {
	copy(m[offset:], raw)
	return nil
}

func (memoryCanvas) Commit() error { return nil }
func (memoryCanvas) Abort()        {}
