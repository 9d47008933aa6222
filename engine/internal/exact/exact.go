// Package exact adds floating-point numbers without rounding, so that the order does not matter.
package exact

import "math"

const (
	digitBits = 24
	digitMask = 1<<digitBits - 1
	// Digits is the length of a Sum: enough for every exponent, and a mantissa beyond.
	Digits = 2048/digitBits + 4
)

// A Sum is one long fixed-point number, with room in each digit for the carries of 2³⁹ terms.
// Adding two Sums digit by digit, as ranks do, adds their values.
type Sum [Digits]int64

// Add adds a finite x.
func (s *Sum) Add(x float64) {
	bits := math.Float64bits(x)
	exponent, mantissa, sign := bits>>52&0x7ff, bits&(1<<52-1), 1-2*int64(bits>>63)
	if exponent > 0 {
		mantissa |= 1 << 52
	}
	exponent = max(exponent, 1)
	digits, shift := s[exponent/digitBits:][:4], exponent%digitBits
	high := mantissa >> (digitBits - shift)
	digits[0] += sign * int64(mantissa<<shift&digitMask)
	digits[1] += sign * int64(high&digitMask)
	digits[2] += sign * int64(high>>digitBits&digitMask)
	digits[3] += sign * int64(high>>(2*digitBits))
}

// Value is the sum, to within a few roundings.
func (s *Sum) Value() (value float64) {
	for i := Digits - 1; i >= 0; i-- {
		if s[i] != 0 {
			value += math.Ldexp(float64(s[i]), i*digitBits-1075)
		}
	}
	return value
}

// Sums are several Sums end to end, ready to be added over the ranks.
type Sums []int64

// NewSums returns n zeros.
func NewSums(n int) Sums { return make(Sums, n*Digits) }

// At is sum number i.
func (s Sums) At(i int) *Sum { return (*Sum)(s[i*Digits:]) }
