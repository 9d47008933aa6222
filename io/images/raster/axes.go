package raster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array"
)

// Naming is the setting that overrides what files say of their axes.
type Naming struct {
	Axes Letters `placeholder:"TZCYX" help:"The axes of each image, as it is stored: T for time, Z depth, C channels, Y rows, X columns, and F for separate frames. Default: as the file says, or else a guess."`
}

// Letters name axes, as [array.Look] has them.
type Letters string

// UnmarshalText takes either case.
func (l *Letters) UnmarshalText(text []byte) error {
	if *l = Letters(strings.ToUpper(string(text))); !l.valid() {
		return fmt.Errorf("%q is not a letter for each axis, such as TZCYX; only F may be repeated", text)
	}
	return nil
}

func (l Letters) valid() bool {
	return !strings.ContainsFunc(string(l), func(c rune) bool {
		return c < 'A' || c > 'Z' || strings.ContainsRune("TZCSYX", c) && strings.Count(string(l), string(c)) > 1
	})
}

// name gives the letters of an array's axes: the user's, the file's, or a guess.
func (o Options) name(a *array.Array) (axes string, guessed bool, err error) {
	if o.Axes != "" {
		shape, axes := a.Shape, strings.ToUpper(string(o.Axes))
		if a.Images > 1 && len(axes) < len(shape) {
			shape, axes = shape[1:], "F"+axes
		}
		if len(axes) != len(a.Shape) || !Letters(axes).valid() {
			return "", false, setting.Errorf("<axes> %s does not fit its shape, %s; give one letter for each axis", o.Axes, array.FormatShape(shape))
		}
		return axes, false, nil
	}
	if a.Misfit != nil {
		return "", false, setting.Errorf("%w; to read it as %s all the same, name those axes with <axes>", a.Misfit, array.FormatShape(a.Shape))
	}
	axes, guess := a.Axes, arrayAxes(a.Shape, cmp.Or(o.Patch, geometry.Size{1, 8, 8}))
	if last := strings.HasSuffix(guess, "C") && !strings.ContainsAny(axes, "CS"); axes == "" || a.Guessed && last {
		return guess, len(guess) > 2 || last, nil
	} else if last && strings.HasSuffix(axes, "Q") {
		return axes[:len(axes)-1] + "C", true, nil
	}
	return axes, strings.Contains(axes, "Q") && len(axes) > 2, nil
}

// roles says what each named axis is to a patch: Z, Y, X, C, or F if no patch reaches along it. It also names the unknown axes.
// Depth is Z, or else time. Columns and rows that have no name are the last axes that could be.
func roles(shape []int64, axes string) (roles, named string) {
	is, names := []byte(strings.Repeat("F", len(axes))), []byte(axes)
	give := func(role byte, letters string, least int64) {
		for axis, letter := range slices.Backward(names) {
			if is[axis] == 'F' && strings.IndexByte(letters, letter) >= 0 && shape[axis] >= least && !slices.Contains(is, role) {
				if is[axis] = role; letter == 'Q' || letter == 'S' && !strings.Contains(axes, "C") {
					names[axis] = role
				}
			}
		}
	}
	give('C', "S", 2)
	give('C', "C", 1)
	for _, role := range []byte("XY") {
		give(role, string(role), 1)
		give(role, "QTZ", 1)
	}
	for _, letter := range "ZTQ" {
		if letter != 'Q' || !strings.Contains(axes, "Z") {
			give('Z', string(letter), 2)
		}
	}
	return string(is), strings.ReplaceAll(string(names), "Q", "F")
}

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

// letters name the axes. Records of earlier releases have only their roles.
func (i Info) letters() string {
	if len(i.Named) != len(i.Axes) {
		return i.Axes
	}
	return i.Named
}

// forgetLabels drops an HDF5 dataset's own names for its axes, which are the Extras whose loss needs no word.
func (i *Info) forgetLabels() {
	i.Extras = slices.DeleteFunc(slices.Clone(i.Extras), func(e array.Extra) bool { return e.Format == "hdf5" && e.Name == "" })
}

func (i *Info) dropAxis(at int) {
	i.forgetLabels()
	i.Named = i.letters()[:at] + i.letters()[at+1:]
	i.setAxes(slices.Delete(slices.Clone(i.Shape), at, at+1), i.Axes[:at]+i.Axes[at+1:])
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

// isVolumeOf reports whether another file's names for its axes give a volume of this one's size. The shapes
// cannot tell whether a cube is stored as ZYX or as XYZ.
func (i Info) isVolumeOf(shape []int64, named string) bool {
	var other Info
	axes, _ := roles(shape, named)
	other.setAxes(shape, axes)
	return !i.Guessed && strings.Contains(named, "Z") && other.Size == i.Size && other.Frames <= i.Frames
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
