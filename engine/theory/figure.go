package theory

import (
	"encoding/json"
	"math"
	"strconv"
)

// A Figure is a result that may be infinite, or NaN where it is not defined.
// JSON holds null for both.
type Figure float64

// Finite reports whether f is neither infinite nor undefined.
func (f Figure) Finite() bool {
	return !math.IsInf(float64(f), 0) && !math.IsNaN(float64(f))
}

// MarshalJSON implements [json.Marshaler].
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.Finite() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

// String gives whole numbers in full, and five digits of the others.
func (f Figure) String() string {
	switch x := float64(f); {
	case math.IsNaN(x):
		return "undefined"
	case math.IsInf(x, 0):
		return "infinite"
	case x == math.Trunc(x) && math.Abs(x) < 1e15:
		return strconv.FormatFloat(x, 'f', 0, 64)
	default:
		return strconv.FormatFloat(x, 'g', 5, 64)
	}
}
