package raster

import (
	"fmt"
	"strconv"
	"strings"
)

// Size is the depth, rows and columns of a raster, a box or a patch.
type Size [3]int

// Box is a part of one frame.
type Box struct {
	Frame int
	At    [3]int
	Size  Size
}

// Cells counts the pixels.
func (s Size) Cells() int { return s[0] * s[1] * s[2] }

// Holds reports whether other is no longer on any axis.
func (s Size) Holds(other Size) bool { return s[0] >= other[0] && s[1] >= other[1] && s[2] >= other[2] }

// String leaves out the leading axes of length 1: "6 × 6 × 6", "4 × 16" or "128".
func (s Size) String() string {
	switch {
	case s[0] > 1:
		return fmt.Sprintf("%d × %d × %d", s[0], s[1], s[2])
	case s[1] > 1:
		return fmt.Sprintf("%d × %d", s[1], s[2])
	}
	return strconv.Itoa(s[2])
}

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
