package raster

import (
	"cmp"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"

	"example.com/cksvd/blas/dense"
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
	Dataset string        // within an HDF5 file; empty for /Y or the only plausible one
	Patch   geometry.Size // settles which axis of an array is channels; by default 8 × 8
	Scratch string        // the folder where a large compressed input is unpacked; empty for the temporary one
	// Like is the image that this file goes with, as its mask or its copy. Where the shapes agree, so do the axes.
	Like *Info
}

// Raster is an array seen as an image. It holds nothing open before the first Read or after Close.
type Raster struct {
	Info
	Path  string
	Array *array.Array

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
		return nil, fmt.Errorf("%s has unlike pages, %s and %s; split it with tiffsplit", path, all[0].Info, all[1].Info)
	}
	return all[0], nil
}

// doubted holds the warnings given so far: a file is opened many times, and its neighbours are alike.
var doubted sync.Map

// OpenAll is like Open, but gives a TIFF file's pages of each size and type as a raster of their own.
func OpenAll(path string, o Options) (all []*Raster, err error) {
	arrays, err := input.OpenImages(path, o.Dataset)
	for _, a := range arrays {
		if len(a.Shape) == 0 || a.Cells() == 0 {
			return nil, fmt.Errorf("%s is %s, which is no image or signal", a.Name(), array.FormatShape(a.Shape))
		}
		info, err := o.describe(a)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.Name(), err)
		}
		for _, doubt := range a.Doubts {
			sayOnce(slog.Warn, a, doubt)
		}
		if info.Guessed && o.Like == nil {
			sayOnce(slog.Info, a, setting.Errorf("it does not name its axes, so %s is a guess; <axes> names them", info.Named))
		}
		all = append(all, &Raster{Info: info, Path: path, Array: a, scratch: o.Scratch})
	}
	return all, err
}

func sayOnce(say func(string, ...any), a *array.Array, doubt error) {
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
	i := Info{Format: a.Format, Type: typeOf(t), Look: a.Look, Guessed: guessed}
	i.TIFF, _ = a.Carried.(*tiff.Layout)
	if i.Axes, i.Named = roles(a.Shape, named); o.Like != nil && !a.Alpha {
		i.Axes = cmp.Or(o.Like.lendAxes(a.Shape), i.Axes)
	}
	// Colours and alpha belong to the axis that the file has them along.
	if samples := max(strings.IndexByte(a.Axes, 'S'), strings.IndexByte(a.Axes, 'C')); samples >= 0 && i.Axes[samples] != 'C' {
		i.RGB, i.Alpha, i.Premultiplied = false, false, false
	}
	i.setAxes(a.Shape, i.Axes)
	i.NoData, i.RGB = marker, i.RGB && i.Channels >= 3 || a.Axes == "" && i.Channels == 3
	return i, nil
}

// Read fills dst with the box's stored levels, by depth, row, column and channel. A cell without data is NaN.
// It may be called from any goroutine.
func (r *Raster) Read(b geometry.Box, dst []float64) error {
	dst = dst[:b.Size.Cells()*r.Channels]
	if err := r.read(b, dst, 0, r.Channels); err != nil || r.NoData == nil {
		return err
	}
	for i, v := range dst {
		if v == *r.NoData {
			dst[i] = math.NaN()
		}
	}
	return nil
}

// ReadAlpha fills dst with each pixel's opacity, from 0 to 1.
func (r *Raster) ReadAlpha(b geometry.Box, dst []float64) (err error) {
	dst, opaque := dst[:b.Size.Cells()], r.opaque()
	if r.Alpha {
		err = r.read(b, dst, r.Channels, 1)
	}
	for i := range dst {
		if dst[i] /= opaque; !r.Alpha {
			dst[i] = 1
		}
	}
	return err
}

// read takes count samples of each pixel, from first.
func (r *Raster) read(b geometry.Box, dst []float64, first, count int) error {
	r.turn.Lock()
	if r.reader == nil && r.err == nil {
		r.reader, r.err = r.Array.NewReader(r.scratch)
	}
	from, err := r.reader, r.err
	r.turn.Unlock()
	if err == nil && !r.Alpha {
		region, strides := r.region(b)
		err = from.Read(region, dst, strides)
	} else if err == nil {
		err = r.pick(from, b, dst, first, count)
	}
	if err == nil || strings.HasPrefix(err.Error(), r.Path) {
		return err
	}
	return fmt.Errorf("%s: %w", r.Path, disk.Cause(err))
}

// pick parts the channels from alpha, which lies among them.
func (r *Raster) pick(from *array.Reader, b geometry.Box, dst []float64, first, count int) error {
	var all []float64
	samples := r.samples()
	for part := range runsOf(b, samples) {
		region, strides := r.region(part)
		all = dense.Sized(all, part.Size.Cells()*samples)
		if err := from.Read(region, all, strides); err != nil {
			return err
		}
		for pixel := range slices.Chunk(all, samples) {
			dst = dst[copy(dst, pixel[first:first+count]):]
		}
	}
	return nil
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
	r.reader, r.err = nil, nil
}
