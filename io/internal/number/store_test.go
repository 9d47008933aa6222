package number

import (
	"math"
	"testing"
)

func TestEveryHalfIsStoredAsItself(t *testing.T) {
	for bits := range 1 << 16 {
		v := float64(half(uint16(bits)))
		// A step is at least 2^-11 of the value, so this nudge must round back.
		if got := toHalf(v * (1 + 0x1p-13)); got != uint16(bits) && !(math.IsNaN(v) && got == 0x7e00) {
			t.Fatalf("%#x, which is %g, is stored as %#x", bits, v, got)
		}
	}
}
