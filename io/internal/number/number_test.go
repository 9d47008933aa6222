package number

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// decodeSlowly reads one number by the definitions of its type.
func decodeSlowly(raw []byte, t Type) float64 {
	var word [8]byte
	copy(word[:], raw[:t.Size])
	if t.BigEndian {
		slices.Reverse(word[:t.Size])
	}
	bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*t.Size
	switch {
	case t.Kind == Unsigned:
		return float64(bits)
	case t.Kind == Signed:
		return float64(int64(bits) << unused >> unused)
	case t.Size == 8:
		return math.Float64frombits(bits)
	case t.Size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)/1024
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -14)
	case exponent < 31:
		return sign * math.Ldexp(1+fraction, exponent-15)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

func check(t rapid.TB, raw []byte, stored Type) {
	got := make([]float64, len(raw)/stored.Size)
	Convert(got, raw, stored)
	for i, v := range got {
		if want := decodeSlowly(raw[i*stored.Size:], stored); v != want && (!math.IsNaN(v) || !math.IsNaN(want)) {
			t.Fatalf("%s number %d is %v, want %v", stored, i, v, want)
		}
	}
}

func TestConvert(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.SliceOfN(rapid.Byte(), 1100, 1200).Draw(t, "raw")[rapid.IntRange(0, 7).Draw(t, "misalignment"):]
		for _, kind := range []Kind{Float, Signed, Unsigned} {
			for size := 1; size <= 8; size++ {
				if (Type{Kind: kind, Size: size}).Valid() {
					check(t, raw, Type{kind, size, false})
					check(t, raw, Type{kind, size, true})
				}
			}
		}
	})
}

func TestEveryHalf(t *testing.T) {
	all := make([]uint16, 1<<16)
	for i := range all {
		all[i] = uint16(i)
	}
	check(t, Bytes(all), Type{Kind: Float, Size: 2})
}

func castsEach[To, From Real](t *testing.T, values []float64) {
	for _, n := range []int{0, 3, 256, 269} {
		from, to := View[From](make([]byte, 8*n+1)[1:])[:n], make([]To, n+1)
		for i := range from {
			from[i] = From(values[i%len(values)])
		}
		Cast(to[:n], from)
		want := make([]To, n+1)
		for i, v := range from {
			want[i] = To(v)
		}
		if !slices.Equal(Bytes(to), Bytes(want)) {
			t.Errorf("%d of %T as %T:\n got %g\nwant %g", n, from, to, to, want)
		}
	}
}

func TestCastOfLongRunsMatchesGo(t *testing.T) {
	values := []float64{0.1, -1e-42, 1e-60, 1e60, math.Inf(-1), math.NaN(), 1 + 0x1p-24}
	castsEach[float32, float64](t, values)
	castsEach[float64, float32](t, values)
	castsEach[float64, float64](t, values)
}
