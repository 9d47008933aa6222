package raster

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array"
)

// setAxes derives the frames, size and channels. Alpha must be set before.
func (i *Info) setAxes(shape []int64, axes string) {
	i.Shape, i.Axes, i.Frames, i.Size, i.Channels = shape, axes, 1, geometry.Size{1, 1, 1}, 1
	for axis, length := range shape {
		switch letter := axes[axis]; letter {
		case 'F':
			i.Frames *= int(length)
		case 'C':
			i.Channels = int(length)
		default:
			i.Size[strings.IndexByte("ZYX", letter)] = int(length)
		}
	}
	if i.Alpha {
		i.Channels--
	}
}

// Check refuses an Info that contradicts itself, as one from a damaged file may.
func (i Info) Check() error {
	if derived := i; len(i.Axes) == len(i.Shape) && strings.Trim(i.Axes, "FZYXC") == "" && array.CheckShape(i.Shape) == nil && i.Type.number().Valid() {
		derived.setAxes(i.Shape, i.Axes)
		if derived.Frames == i.Frames && derived.Size == i.Size && derived.Channels == i.Channels && i.Channels > 0 && i.cells() == max(array.Product(i.Shape), 1) {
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
func arrayAxes(shape []int64, patch geometry.Size) string {
	last, spatial := int(shape[len(shape)-1]), 2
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

// lendAxes names the axes of a shape that is the image's own, or lacks its channels, frames or depth.
// Axes of length 1 do not count. It gives nothing for any other shape.
func (i Info) lendAxes(shape []int64) string {
	for _, lacking := range []string{"", "C", "F", "FC", "Z", "ZC", "FZ", "FZC"} {
		axes, next, fits := []byte(strings.Repeat("F", len(shape))), 0, true
		for axis, length := range i.Shape {
			if length == 1 || strings.IndexByte(lacking, i.Axes[axis]) >= 0 {
				continue
			}
			for next < len(shape) && shape[next] == 1 {
				next++
			}
			if fits = next < len(shape) && (shape[next] == length || i.Axes[axis] == 'C' && shape[next] == int64(i.Channels)); !fits {
				break
			}
			axes[next], next = i.Axes[axis], next+1
		}
		if fits && array.Product(shape[next:]) == 1 {
			return string(axes)
		}
	}
	return ""
}

func stackAxes(n int) string { return strings.Repeat("F", max(n-3, 0)) + "ZYX"[max(3-n, 0):] }

// region gives a box's place in the stored array, with all its samples, and the strides that put those by depth, row, column and sample.
func (i Info) region(b geometry.Box) (r array.Region, strides []int64) {
	if b.Frame < 0 || b.Frame >= i.Frames || min(b.At[0], b.At[1], b.At[2]) < 0 || !i.Size.Holds(geometry.Size{b.At[0] + b.Size[0], b.At[1] + b.Size[1], b.At[2] + b.Size[2]}) {
		panic(fmt.Sprintf("raster: the box %v is outside %v", b, i))
	}
	r, strides = array.Whole(i.Shape), make([]int64, len(i.Shape))
	samples, frame := i.samples(), int64(b.Frame)
	steps := [3]int{b.Size[1] * b.Size[2] * samples, b.Size[2] * samples, samples}
	for axis, length := range slices.Backward(i.Shape) {
		switch letter := i.Axes[axis]; letter {
		case 'F':
			r.Origin[axis], r.Extent[axis], frame = frame%length, 1, frame/length
		case 'C':
			strides[axis] = 1
		default:
			at := strings.IndexByte("ZYX", letter)
			r.Origin[axis], r.Extent[axis], strides[axis] = int64(b.At[at]), int64(b.Size[at]), int64(steps[at])
		}
	}
	return r, strides
}
