package consensus

import (
	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/consensus/wire"
)

func addFloats(into, from []byte) { floats.Add(wire.View[float64](into), wire.View[float64](from)) }
func addInt32(into, from []byte)  { addIntegers(wire.View[int32](into), wire.View[int32](from)) }
func addInt64(into, from []byte)  { addIntegers(wire.View[int64](into), wire.View[int64](from)) }

func addIntegers[T int32 | int64](into, from []T) {
	for ; len(into) >= 8; into, from = into[8:], from[8:] {
		a, b := (*[8]T)(into), (*[8]T)(from)
		a[0] += b[0]
		a[1] += b[1]
		a[2] += b[2]
		a[3] += b[3]
		a[4] += b[4]
		a[5] += b[5]
		a[6] += b[6]
		a[7] += b[7]
	}
	for i, x := range from {
		into[i] += x
	}
}
