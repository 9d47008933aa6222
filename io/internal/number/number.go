// Package number describes how numbers are stored and converts them for arithmetic.
// The host is little-endian and tolerates unaligned loads, as amd64 and arm64 do.
package number

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"

	"example.com/cksvd/blas/cast"
)

// Kind is a family of numbers, spelled with NumPy's letter for it.
type Kind byte

// The kinds that can be converted.
const (
	Float    Kind = 'f'
	Signed   Kind = 'i'
	Unsigned Kind = 'u'
	Brain    Kind = 'E' // the upper half of a float32
)

// Type is an IEEE float of 2, 4 or 8 bytes, or an integer of 1, 2, 4 or 8.
type Type struct {
	Kind      Kind
	Size      int
	BigEndian bool
}

// The types that are written.
var (
	Float32 = Type{Kind: Float, Size: 4}
	Float64 = Type{Kind: Float, Size: 8}
	Int32   = Type{Kind: Signed, Size: 4}
	Int64   = Type{Kind: Signed, Size: 8}
)

// BFloat16 is only read.
var BFloat16 = Type{Kind: Brain, Size: 2}

// Real is a type that arithmetic is done in.
type Real interface{ float32 | float64 }

type stored interface {
	Real | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Valid reports whether Convert handles t.
func (t Type) Valid() bool {
	switch t.Size {
	case 1:
		return t.Kind == Signed || t.Kind == Unsigned
	case 2, 4, 8:
		return t.Kind == Signed || t.Kind == Unsigned || t.Kind == Float || t.Kind == Brain && t.Size == 2
	}
	return false
}

// Parse undoes String for a little-endian type. For any other name the result is not Valid.
func Parse(name string) Type {
	kind := strings.TrimRight(name, "0123456789")
	bits, _ := strconv.Atoi(name[len(kind):])
	return Type{Kind: map[string]Kind{"float": Float, "int": Signed, "uint": Unsigned, "bfloat": Brain}[kind], Size: bits / 8}
}

func (t Type) String() string {
	name := fmt.Sprint(map[Kind]string{Float: "float", Signed: "int", Unsigned: "uint", Brain: "bfloat"}[t.Kind], 8*t.Size)
	if t.BigEndian {
		return "big-endian " + name
	}
	return name
}

// Bytes returns the memory of values, without a copy.
func Bytes[T stored](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// View returns raw as numbers of type T, without a copy.
func View[T stored](raw []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(T(0))))
}

// Cast fills dst from the first len(dst) numbers of src.
func Cast[To, From stored](dst []To, src []From) { cast.Slice(dst, src[:len(dst)]) }

// Convert fills dst from the first len(dst) numbers of type t in raw.
func Convert[T Real](dst []T, raw []byte, t Type) {
	if t.BigEndian {
		convertSwapped(dst, raw, t)
		return
	}
	switch (Type{Kind: t.Kind, Size: t.Size}) {
	case Float32:
		Cast(dst, View[float32](raw))
	case Float64:
		Cast(dst, View[float64](raw))
	case Type{Kind: Float, Size: 2}:
		for i, h := range View[uint16](raw)[:len(dst)] {
			dst[i] = T(half(h))
		}
	case BFloat16:
		for i, h := range View[uint16](raw)[:len(dst)] {
			dst[i] = T(math.Float32frombits(uint32(h) << 16))
		}
	case Type{Kind: Signed, Size: 1}:
		Cast(dst, View[int8](raw))
	case Type{Kind: Signed, Size: 2}:
		Cast(dst, View[int16](raw))
	case Int32:
		Cast(dst, View[int32](raw))
	case Int64:
		Cast(dst, View[int64](raw))
	case Type{Kind: Unsigned, Size: 1}:
		Cast(dst, raw)
	case Type{Kind: Unsigned, Size: 2}:
		Cast(dst, View[uint16](raw))
	case Type{Kind: Unsigned, Size: 4}:
		Cast(dst, View[uint32](raw))
	case Type{Kind: Unsigned, Size: 8}:
		Cast(dst, View[uint64](raw))
	default:
		panic("number: invalid type")
	}
}

func convertSwapped[T Real](dst []T, raw []byte, t Type) {
	var block [64]uint64
	swapped := Bytes(block[:])
	t.BigEndian = false
	for len(dst) > 0 {
		n := min(len(dst), len(swapped)/t.Size)
		copy(swapped, raw[:n*t.Size])
		for i, word := range block[:(n*t.Size+7)/8] {
			block[i] = swapEach(word, t.Size)
		}
		Convert(dst[:n], swapped, t)
		dst, raw = dst[n:], raw[n*t.Size:]
	}
}

// swapEach reverses the bytes of each size-byte number in word.
func swapEach(word uint64, size int) uint64 {
	const lowBytes = 0x00ff00ff00ff00ff
	switch size {
	case 2:
		return word&lowBytes<<8 | word>>8&lowBytes
	case 4:
		return bits.RotateLeft64(bits.ReverseBytes64(word), 32)
	case 8:
		return bits.ReverseBytes64(word)
	}
	return word
}

// half widens an IEEE binary16.
func half(h uint16) float32 {
	sign, rest := uint32(h>>15)<<31, uint32(h&0x7fff)
	switch {
	case rest >= 0x7c00: // Inf or NaN
		return math.Float32frombits(sign | 0x7f800000 | rest<<13)
	case rest < 0x0400: // subnormal
		return math.Float32frombits(sign | math.Float32bits(float32(rest)*0x1p-24))
	}
	return math.Float32frombits(sign | (rest<<13 + (127-15)<<23))
}
