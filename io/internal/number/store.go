package number

import (
	"math"
	"slices"
)

// Range gives the least and the greatest float64 that t holds.
func (t Type) Range() (low, high float64) {
	switch bits := 8 * t.Size; t.Kind {
	case Float:
		high = map[int]float64{2: 65504, 4: math.MaxFloat32, 8: math.MaxFloat64}[t.Size]
		return -high, high
	case Signed:
		return -math.Ldexp(1, bits-1), math.Floor(math.Nextafter(math.Ldexp(1, bits-1), 0))
	default:
		return 0, math.Floor(math.Nextafter(math.Ldexp(1, bits), 0))
	}
}

// Store is the inverse of Convert. For an integer type, values must be whole and within its Range.
func Store(raw []byte, values []float64, t Type) {
	raw = raw[:len(values)*t.Size]
	switch (Type{Kind: t.Kind, Size: t.Size}) {
	case Float64:
		Cast(View[float64](raw), values)
	case Float32:
		Cast(View[float32](raw), values)
	case Type{Kind: Float, Size: 2}:
		for i, v := range values {
			View[uint16](raw)[i] = toHalf(v)
		}
	case Type{Kind: Signed, Size: 1}:
		Cast(View[int8](raw), values)
	case Type{Kind: Signed, Size: 2}:
		Cast(View[int16](raw), values)
	case Int32:
		Cast(View[int32](raw), values)
	case Int64:
		Cast(View[int64](raw), values)
	case Type{Kind: Unsigned, Size: 1}:
		Cast(raw, values)
	case Type{Kind: Unsigned, Size: 2}:
		Cast(View[uint16](raw), values)
	case Type{Kind: Unsigned, Size: 4}:
		Cast(View[uint32](raw), values)
	case Type{Kind: Unsigned, Size: 8}:
		Cast(View[uint64](raw), values)
	default:
		panic("number: invalid type")
	}
	if t.BigEndian {
		for value := range slices.Chunk(raw, t.Size) {
			slices.Reverse(value)
		}
	}
}

// toHalf rounds to the nearest IEEE binary16.
func toHalf(v float64) uint16 {
	sign, size := uint16(math.Float64bits(v)>>48)&0x8000, math.Abs(v)
	switch {
	case v != v:
		return 0x7e00
	case size >= 65520:
		return sign | 0x7c00
	}
	_, exponent := math.Frexp(max(size, 0x1p-14))
	// The leading bit of a normal number adds one to the exponent's field, and so does a carry.
	return sign | uint16((exponent+13)<<10+int(math.RoundToEven(math.Ldexp(size, 11-exponent))))
}
