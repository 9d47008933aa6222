package images

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/splitmix"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store"
)

// source is a raster that gives patches.
type source struct {
	*raster.Raster
	grid
	file   int // its place in the list
	name   string
	broken atomic.Bool
}

// images counts a stack's pages, unless patches reach across them.
func (s *source) images() int64 {
	if s.Sides[0] > 1 {
		return int64(s.Frames)
	}
	return int64(s.Frames * s.Size[0])
}

// open reads the headers of a file. It tells skip of each part that gives no patch.
func (c *cutter) open(file int, skip func(problem error)) (sources []*source) {
	f, sides, steps := c.files[file], c.Size, c.steps()
	all, err := raster.OpenAll(f.Path, raster.Options{Naming: c.Naming, Dataset: c.Dataset, Patch: sides, Scratch: c.Out})
	if err != nil {
		skip(err)
		return nil
	}
	for axis := range steps {
		if c.Ordered { // a longer step would leave pixels out
			steps[axis] = min(steps[axis], sides[axis])
		}
	}
	absolute, _ := filepath.Abs(f.Path)
	for _, r := range all {
		s := &source{Raster: r, file: file, name: f.Name, grid: grid{Image: r.Info, Sides: sides, Steps: steps, Channels: c.channels, Flush: c.Ordered, Source: []byte(absolute)}}
		where := f.Path
		if len(all) > 1 {
			where = fmt.Sprintf("%s, from page %d", where, r.Array.Pages[0])
			s.name = fmt.Sprintf("%s-page-%d%s", strings.TrimSuffix(f.Name, filepath.Ext(f.Name)), r.Array.Pages[0], filepath.Ext(f.Name))
		}
		switch {
		case !r.Size.Holds(sides):
			skip(fmt.Errorf("%s: at %s it is smaller than one patch", where, r.Info))
		case c.channels > 1 && r.Channels > 1 && r.Channels != c.channels:
			skip(fmt.Errorf("%s: it has %d channels, and the patches have %d", where, r.Channels, c.channels))
		default:
			sources = append(sources, s)
		}
	}
	return sources
}

// survey reads the headers of this rank's files. All ranks learn how many patches each file has.
func (c *cutter) survey(ctx context.Context) error {
	mine := slices.Collect(parallel.Range(c.Rank, len(c.files), c.Ranks))
	found, done := make([][]*source, len(c.files)), c.Stage("listing images", int64(len(mine)))
	err := parallel.Each(ctx, c.Threads, slices.Values(mine), func(_ context.Context, file int) error {
		defer done(1)
		err := c.Guard.Watch(c.files[file].Path)
		found[file] = c.open(file, c.passOver)
		for _, s := range found[file] {
			err = cmp.Or(err, c.Guard.Watch(s.Array.Files...))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := c.chooseChannels(found); err != nil {
		return err
	}
	c.patches = make([]float64, len(c.files)+1) // the last counts the images that lose their colour
	for _, s := range slices.Concat(found...) {
		if s.Channels = c.channels; c.channels > 1 && s.Image.Channels > 1 && s.Image.Channels != c.channels {
			c.passOver(fmt.Errorf("%s: it has %d channels, and most images have %d", s.Path, s.Image.Channels, c.channels))
			continue
		}
		if s.isLuma() {
			c.patches[len(c.files)]++
		}
		c.sources, c.patches[s.file] = append(c.sources, s), c.patches[s.file]+float64(s.patches())
		c.used.Add(s.images())
	}
	versions := []float64{0}
	for _, file := range mine {
		versions[0] += float64(uint32(splitmix.At(uint64(store.VersionOf(c.files[file].Path)), int64(file))))
	}
	if err := cmp.Or(c.Sum(c.patches), c.Sum(versions)); err != nil {
		return err
	}
	if c.versions = versions[0]; c.Ordered && c.Rank == 0 {
		c.warnOfOrdered(c.patches[len(c.files)])
	}
	if c.patches = c.patches[:len(c.files)]; c.positions() == 0 {
		return c.noPatches()
	}
	return nil
}

func (c *cutter) warnOfOrdered(colourImages float64) {
	if colourImages > 0 {
		c.Warn(setting.Errorf("colour is cut as luma, so decode will give gray images; <color> keeps it"))
	}
	if !c.Size.Holds(c.steps()) {
		c.Warn(setting.Errorf("<ordered> covers every pixel, so the stride is cut down to the patch's size"))
	}
}

// chooseChannels gives patches in colour the channels that most images of several have, or else 3.
func (c *cutter) chooseChannels(found [][]*source) error {
	if c.channels = 1; c.Color {
		channels := make([]float64, len(found))
		for _, s := range slices.Concat(found...) {
			channels[s.file] = max(channels[s.file], float64(s.Image.Channels))
		}
		if err := c.Sum(channels); err != nil {
			return err
		}
		votes := map[int]int{}
		c.channels = 3
		for _, n := range channels {
			if votes[int(n)]++; n > 1 && votes[int(n)] > votes[c.channels] {
				c.channels = int(n)
			}
		}
	}
	return checkDim(c.Size, c.channels)
}
