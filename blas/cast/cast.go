// Package cast converts runs of numbers from one type to another.
package cast

type number interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Slice fills the start of to with from, and returns that part. Either may lie at any address.
func Slice[To, From number](to []To, from []From) []To {
	to = to[:len(from)]
	if same, ok := any(from).([]To); ok {
		copy(to, same)
	} else if !floats(to, from) {
		plain(to, from)
	}
	return to
}

func plain[To, From number](to []To, from []From) {
	for i, v := range from {
		to[i] = To(v)
	}
}
