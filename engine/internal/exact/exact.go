// Package exact adds floating-point numbers without rounding, so that the order does not matter.
package exact

import (
	"math"
	"math/big"
)

const (
	digitBits = 24
	digitMask = 1<<digitBits - 1
	// unitExponent is that of the lowest digit's unit.
	unitExponent = -1075
	// Digits is the length of a Sum: enough for every exponent, and a mantissa beyond.
	Digits = 2048/digitBits + 4
)

// A Sum is one long fixed-point number, with room in each digit for the carries of 2³⁹ terms.
// Adding two Sums digit by digit, as ranks do, adds their values.
type Sum [Digits]int64

// Add adds x, which must not be infinite. A NaN is a missing term.
func (s *Sum) Add(x float64) { Sums(s[:]).AddEach([]float64{x}) }

// Carry leaves the digits that the value alone decides, whatever its terms were.
func (s *Sum) Carry() {
	for i := range Digits - 1 {
		s[i], s[i+1] = s[i]&digitMask, s[i+1]+s[i]>>digitBits
	}
}

// Over is the sum divided by n, rounded once.
func (s *Sum) Over(n int64) float64 {
	var sum, digit big.Int
	for i := Digits - 1; i >= 0; i-- {
		sum.Add(sum.Lsh(&sum, digitBits), digit.SetInt64(s[i]))
	}
	quotient, _ := new(big.Rat).SetFrac(&sum, digit.Lsh(digit.SetInt64(n), -unitExponent)).Float64()
	return quotient
}

// Value is the sum, to within a few roundings.
func (s *Sum) Value() (value float64) {
	for i := Digits - 1; i >= 0; i-- {
		if s[i] != 0 {
			value += math.Ldexp(float64(s[i]), i*digitBits+unitExponent)
		}
	}
	return value
}

// Sums are several Sums end to end, ready to be added over the ranks.
type Sums []int64

// NewSums returns n zeros.
func NewSums(n int) Sums { return make(Sums, n*Digits) }

// AddEach adds terms[i] to sum number i.
func (s Sums) AddEach(terms []float64) {
	for i, x := range terms {
		if math.IsNaN(x) {
			continue
		}
		bits := math.Float64bits(x)
		exponent, mantissa, sign := uint32(bits>>52&0x7ff), int64(bits&(1<<52-1)), int64(bits)>>63|1
		if exponent > 0 {
			mantissa |= 1 << 52
		}
		exponent = max(exponent, 1)
		digits, shift := (*[4]int64)(s[i*Digits+int(exponent/digitBits):]), exponent%digitBits&31
		high := mantissa >> ((digitBits - shift) & 31)
		digits[0] += sign * (mantissa << shift & digitMask)
		digits[1] += sign * (high & digitMask)
		digits[2] += sign * (high >> digitBits & digitMask)
		digits[3] += sign * (high >> (2 * digitBits))
	}
}

// At is sum number i.
func (s Sums) At(i int) *Sum { return (*Sum)(s[i*Digits:]) }
