package raster

import (
	"cmp"
	"fmt"
	"iter"
	"log/slog"
	"strings"
	"sync"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/tiff"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/disk"
)

// Options says how to take a file.
type Options struct {
	Naming
	Dataset string        // within an HDF5 file, or the number of an image in a TIFF file; empty for all, or the only plausible one
	Patch   geometry.Size // settles which axis of an array is channels; by default 8 × 8
	Scratch string        // the folder where a large compressed input is unpacked; empty for the temporary one
	Quiet   bool          // logs no doubt or guess
	// Like is the image that this file goes with, as its mask or its copy. Where the shapes agree, so do the axes,
	// unless both files name their own.
	Like *Info
	// Held are arrays in memory, which stand in place of any files with their paths. Some may be nil.
	Held []*array.Array
}

// Raster is an array seen as an image. It holds nothing open before the first Read or after Close.
type Raster struct {
	Info
	Path  string
	Array *array.Array

	mask    *Raster
	scratch string
	turn    sync.Mutex
	reader  *array.Reader
	err     error
}

// Open reads the headers of a file that holds one raster. The format is told from the content.
func Open(path string, o Options) (*Raster, error) {
	all, err := OpenAll(path, o)
	if err != nil {
		return nil, err
	}
	if len(all) > 1 {
		return nil, setting.Errorf("%s has %d images that are not alike, such as %s and %s; choose one by its number, from 1, with <dataset>", path, len(all), all[0].Info, all[1].Info)
	}
	return all[0], nil
}

// doubted holds the warnings given so far: a file is opened many times, and its neighbours are alike.
var doubted sync.Map

// OpenAll is like Open, but gives each image of a file that has unlike ones.
func OpenAll(path string, o Options) (all []*Raster, err error) {
	arrays, err := o.arraysAt(path)
	for _, a := range arrays {
		if len(a.Shape) == 0 || a.Cells() == 0 {
			return nil, fmt.Errorf("%s is %s, which is no image or signal", a.Name(), array.FormatShape(a.Shape))
		}
		info, err := o.describe(a)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.Name(), err)
		}
		for _, doubt := range a.Doubts {
			o.sayOnce(slog.Warn, a, doubt)
		}
		if info.Guessed && o.Like == nil {
			o.sayOnce(slog.Info, a, setting.Errorf("it does not name its axes, so %s is a guess; <axes> names them", info.Named))
		}
		r := &Raster{Info: info, Path: path, Array: a, scratch: o.Scratch}
		if all = append(all, r); r.Masked {
			r.mask = &Raster{Path: a.Mask.Path, Array: a.Mask, scratch: o.Scratch}
			if r.mask.setAxes(a.Mask.Shape, r.Axes); r.mask.Channels != 1 || r.mask.Size != r.Size || r.mask.Frames != r.Frames {
				return nil, fmt.Errorf("%s: its masks are not one for each pixel if its axes are %s", path, r.Named)
			}
		}
	}
	return all, err
}

func (o Options) arraysAt(path string) ([]*array.Array, error) {
	for _, a := range o.Held {
		if a != nil && a.Path == path {
			return []*array.Array{a}, nil
		}
	}
	return input.OpenImages(path, o.Dataset)
}

func (o Options) sayOnce(say func(string, ...any), a *array.Array, doubt error) {
	if o.Quiet || o.Held != nil { // a caller in memory has no log
		return
	}
	if _, again := doubted.LoadOrStore(doubt.Error(), true); !again {
		say(a.Name() + ": " + doubt.Error())
	}
}

// describe settles what the file leaves open.
func (o Options) describe(a *array.Array) (Info, error) {
	t, marker := a.ValueType()
	named, guessed, err := o.name(a)
	if err != nil {
		return Info{}, err
	}
	i := Info{Format: a.Format, Type: typeOf(t), Look: a.Look, Guessed: guessed, Masked: a.Mask != nil}
	i.TIFF, _ = a.Carried.(*tiff.Layout)
	if i.Axes, i.Named = roles(a.Shape, named); o.Like != nil && !a.Alpha && (guessed || !o.Like.isVolumeOf(a.Shape, named)) {
		i.Axes = cmp.Or(o.Like.lendAxes(a.Shape), i.Axes)
	}
	if _, own := roles(a.Shape, a.Axes); o.Axes != "" && own != i.Named { // an output must not repeat what was overridden
		if i.forgetLabels(); i.TIFF != nil {
			i.TIFF = i.TIFF.Undescribe()
		}
	}
	// Colours and alpha belong to the axis that the file has them along.
	if samples := max(strings.IndexByte(a.Axes, 'S'), strings.IndexByte(a.Axes, 'C')); samples >= 0 && i.Axes[samples] != 'C' {
		i.RGB, i.Alpha, i.Premultiplied = false, false, false
	}
	i.setAxes(a.Shape, i.Axes)
	i.NoData, i.RGB = marker, i.RGB && i.Channels >= 3 || a.Axes == "" && i.Channels == 3 && (guessed || strings.HasSuffix(i.Axes, "C"))
	return i, nil
}

// read gives all the samples of a box, alpha included.
func (r *Raster) read(b geometry.Box, dst []float64) error {
	r.turn.Lock()
	if r.reader == nil && r.err == nil {
		r.reader, r.err = r.Array.NewReader(r.scratch)
	}
	from, err := r.reader, r.err
	r.turn.Unlock()
	if err == nil {
		region, strides := r.region(b)
		err = from.Read(region, dst, strides)
	}
	if err == nil || strings.HasPrefix(err.Error(), r.Path) {
		return err
	}
	return fmt.Errorf("%s: %w", r.Path, disk.Cause(err))
}

// runsOf cuts a box into small ones whose pixels follow one another in it.
func runsOf(b geometry.Box, samples int) iter.Seq[geometry.Box] {
	pixels := max(1<<16/samples, 1)
	return b.Tiles(geometry.Size{1, max(pixels/b.Size[2], 1), pixels})
}

// Close frees what Read has opened and decoded. No Read may be under way; a later one starts again.
func (r *Raster) Close() {
	r.turn.Lock()
	defer r.turn.Unlock()
	if r.reader != nil {
		r.reader.Close()
	}
	if r.reader, r.err = nil, nil; r.Masked {
		r.mask.Close()
	}
}
