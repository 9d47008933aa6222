// Package geometry has the sizes and boxes of signals, images and volumes.
package geometry

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/cksvd/engine/words"
)

// Size is the depth, rows and columns of a volume, a box or a patch. An image has a depth of 1, and a signal also has 1 row.
type Size [3]int

// Cells counts the pixels.
func (s Size) Cells() int { return s[0] * s[1] * s[2] }

// Holds reports whether other is no longer on any axis.
func (s Size) Holds(other Size) bool { return s[0] >= other[0] && s[1] >= other[1] && s[2] >= other[2] }

// String leaves out the leading axes of length 1: "6 × 6 × 6", "4 × 16" or "128".
func (s Size) String() string { return words.Joined(s[len(s)-s.Axes():], " × ") }

// MarshalText gives what UnmarshalText takes.
func (s Size) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d,%d,%d", s[0], s[1], s[2]), nil
}

// UnmarshalText takes "8" as a square, and a list as the last axes: "128,", "4,16" or "6,6,6".
func (s *Size) UnmarshalText(text []byte) error {
	sides := strings.Split(strings.TrimSuffix(string(text), ","), ",")
	if !strings.Contains(string(text), ",") {
		sides = append(sides, sides[0])
	}
	size := Size{1, 1, 1}
	for i, side := range sides {
		n, err := strconv.Atoi(strings.TrimSpace(side))
		if err != nil || n < 1 || len(sides) > len(size) {
			return fmt.Errorf("%q is not 1 to 3 whole numbers of at least 1: 8 is a square, 4,16 an oblong, 6,6,6 a block and 128, a window", text)
		}
		size[len(size)-len(sides)+i] = n
	}
	*s = size
	return nil
}

// Within shortens the sides that are longer than those of limit.
func (s Size) Within(limit Size) Size {
	return Size{min(s[0], limit[0]), min(s[1], limit[1]), min(s[2], limit[2])}
}

// Corners is the number of places for a window along each axis.
func (s Size) Corners(window Size) Size {
	return Size{s[0] - window[0] + 1, s[1] - window[1] + 1, s[2] - window[2] + 1}
}

// Index counts the pixels before one, by depth, row and column.
func (s Size) Index(at [3]int) int { return (at[0]*s[1]+at[1])*s[2] + at[2] }

// Place is the inverse of Index.
func (s Size) Place(index int) [3]int {
	return [3]int{index / s[2] / s[1], index / s[2] % s[1], index % s[2]}
}

// Axes is 1 for a signal, 2 for an image and 3 for a volume.
func (s Size) Axes() int {
	switch {
	case s[0] > 1:
		return 3
	case s[1] > 1:
		return 2
	}
	return 1
}
