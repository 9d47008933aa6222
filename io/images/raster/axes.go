package raster

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/engine/geometry"
)

// maxCells keeps every count of bytes within an int64.
const maxCells = 1 << 56

// setAxes derives the frames, size and channels. Alpha must be set before.
func (i *Info) setAxes(shape []int, axes string) {
	i.Shape, i.Axes, i.Frames, i.Size, i.Channels = shape, axes, 1, geometry.Size{1, 1, 1}, 1
	for axis, length := range shape {
		switch letter := axes[axis]; letter {
		case 'F':
			i.Frames *= length
		case 'C':
			i.Channels = length
		default:
			i.Size[strings.IndexByte("ZYX", letter)] = length
		}
	}
	if i.Alpha {
		i.Channels--
	}
}

// Check refuses an Info that contradicts itself, as one from a damaged file may.
func (i Info) Check() error {
	derived, cells := i, 1.0
	for _, length := range i.Shape {
		cells *= float64(max(length, 0))
	}
	if len(i.Axes) == len(i.Shape) && strings.Trim(i.Axes, "FZYXC") == "" && cells >= 1 && cells <= maxCells && i.Type.number().Valid() {
		derived.setAxes(i.Shape, i.Axes)
		if derived.Frames == i.Frames && derived.Size == i.Size && derived.Channels == i.Channels && i.Channels > 0 && float64(i.cells()) == cells {
			return nil
		}
	}
	return errors.New("an impossible shape or type; the file is damaged")
}

func (i Info) samples() int {
	if i.Alpha {
		return i.Channels + 1
	}
	return i.Channels
}

func (i Info) cells() int64 { return int64(i.Frames) * int64(i.Size.Cells()) * int64(i.samples()) }

// arrayAxes names the axes of an array, which does not say what they are. The last is channels if no patch
// would fit along it, and so is the first of three if it has 3 and patches are flat.
func arrayAxes(shape []int, patch geometry.Size) string {
	last, spatial := shape[len(shape)-1], 2
	if patch[0] == 1 && patch[1] == 1 {
		spatial = 1
	}
	switch short := last < patch[2]; {
	case len(shape) == 2 && spatial == 1 && short:
		return "XC"
	case len(shape) > 2 && patch[0] <= 1 && (short || last <= 4), len(shape) > 3 && (short || last == 1):
		return stackAxes(len(shape)-1) + "C"
	case len(shape) == 3 && shape[0] == 3 && patch[0] <= 1:
		return "CYX"
	}
	return stackAxes(len(shape))
}

func stackAxes(n int) string { return strings.Repeat("F", max(n-3, 0)) + "ZYX"[max(3-n, 0):] }

// pageAxes names the axes along which a stack's pages run. Depth is Z if there is one, or else time, or else the last.
func pageAxes(shape []int, letters string) string {
	depth := len(shape) - 1
	if depth < 0 {
		return ""
	}
	rank := func(axis int) int {
		if len(letters) <= axis || shape[axis] == 1 {
			return min(shape[axis], 2)
		}
		return 3 + strings.IndexByte("TZ", letters[axis])
	}
	for axis := range slices.Backward(shape) {
		if rank(axis) > rank(depth) {
			depth = axis
		}
	}
	return strings.Repeat("F", depth) + "Z" + strings.Repeat("F", len(shape)-depth-1)
}

// maxRun bounds the buffer of a run.
const maxRun = 1 << 16

// run is some pixels of a box whose cells follow one another in the stored array.
type run struct {
	cell           int64 // the first
	pixel, pixels  int   // the first within the box, and how many
	sample, stride int   // each has stride samples, from this one
}

// runs visits all cells of a box.
func (i Info) runs(b geometry.Box, visit func(run) error) error {
	if b.Frame < 0 || b.Frame >= i.Frames || min(b.At[0], b.At[1], b.At[2]) < 0 || !i.Size.Holds(geometry.Size{b.At[0] + b.Size[0], b.At[1] + b.Size[1], b.At[2] + b.Size[2]}) {
		panic(fmt.Sprintf("raster: the box %v is outside %v", b, i))
	}
	var steps [4]int64 // along Z, Y, X and C
	corner, step, frame := int64(0), int64(1), b.Frame
	for axis, length := range slices.Backward(i.Shape) {
		if at := strings.IndexByte("ZYXC", i.Axes[axis]); at >= 0 {
			steps[at] = step
		} else {
			corner, frame = corner+int64(frame%length)*step, frame/length
		}
		step *= int64(length)
	}
	planes, stride, rows, length := 1, i.samples(), b.Size[1], b.Size[2]
	if steps[2] == 1 {
		planes, stride = stride, 1
	}
	if length == i.Size[2] {
		rows, length = 1, rows*length
	}
	longest := max(maxRun/stride, 1)
	for z := range b.Size[0] {
		for plane := range planes {
			for y := range rows {
				start := corner + int64(b.At[0]+z)*steps[0] + int64(b.At[1]+y)*steps[1] + int64(b.At[2])*steps[2] + int64(plane)*steps[3]
				for x := 0; x < length; x += longest {
					if err := visit(run{start + int64(x*stride), (z*rows+y)*length + x, min(longest, length-x), plane, stride}); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}
