package images

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/raster"
)

// source is a raster that gives patches.
type source struct {
	*raster.Raster
	*grid
	file int    // its place in the list
	page string // tells it from the others of its file, if there are any
	row  int64  // of its first patch in the corpus

	name, layout []byte // as a ckio.PatchRun has them, once it is prepared
	version      int64  // likewise
	verbatim     bool   // levels are neither scaled nor held to the range of a shard's float32
}

// images counts a stack's pages, unless patches reach across them.
func (s *source) images() int64 {
	if s.Sides[0] > 1 {
		return int64(s.Frames)
	}
	return int64(s.Frames * s.Size[0])
}

// named gives the source's name, from that of its file.
func (s *source) named(name string) string {
	return strings.TrimSuffix(name, filepath.Ext(name)) + s.page + filepath.Ext(name)
}

// check reads the pixels under a band.
func (s *source) check(b band) error {
	w := windows.Get().(*window)
	defer windows.Put(w)
	return w.load(s, b)
}

// gridSteps are no longer than a patch where every pixel must be covered.
func (c *Corpus) gridSteps() geometry.Size {
	if c.Ordered {
		return c.steps().Within(c.Size)
	}
	return c.steps()
}

// open reads the headers of a file, and has the guard watch it. It tells skip of each part that gives no patch.
// Until the patches' channels are chosen, each image has its own.
func (c *Corpus) open(file int, skip func(problem error)) (sources []*source, err error) {
	path := c.Files[file].Path
	if err := c.Guard.Watch(path); err != nil {
		return nil, err
	}
	all, err := raster.OpenAll(path, raster.Options{Naming: c.Naming, Dataset: c.Dataset, Patch: c.Size, Scratch: c.Scratch})
	if err != nil {
		skip(err)
		return nil, nil
	}
	absolute, _ := filepath.Abs(path)
	for _, r := range all {
		g := &grid{Image: r.Info, Sides: c.Size, Steps: c.gridSteps(), Channels: cmp.Or(c.Channels, r.Channels), Flush: c.Ordered, Source: []byte(absolute)}
		s, where := &source{Raster: r, grid: g, file: file}, path
		if len(all) > 1 {
			s.page, where = fmt.Sprint("-page-", r.Array.Pages[0]), fmt.Sprintf("%s, from page %d", path, r.Array.Pages[0])
		}
		switch err = cmp.Or(err, c.Guard.Watch(r.Array.Files...)); {
		case !r.Size.Holds(c.Size):
			skip(fmt.Errorf("%s: at %s it is smaller than one patch", where, r.Info))
		case !c.takes(r.Channels):
			skip(fmt.Errorf("%s: it has %d channels, and the patches have %d", where, r.Channels, c.Channels))
		default:
			sources = append(sources, s)
		}
	}
	return sources, err
}

func (c *Corpus) takes(channels int) bool {
	return c.Channels <= 1 || channels == 1 || channels == c.Channels
}

// reopen gives the sources of a file's rows.
func (c *Corpus) reopen(file int) ([]*source, error) {
	row := c.starts[file]
	if row == c.starts[file+1] {
		return nil, nil
	}
	var problem error
	sources, err := c.open(file, func(skipped error) { problem = skipped })
	for _, s := range sources {
		s.row, row = row, row+s.patches()
	}
	if err == nil && row != c.starts[file+1] {
		return nil, cmp.Or(c.Guard.Watched(c.Files[file].Path).Check(), problem, fmt.Errorf("%s: it changed while it was being read", c.Files[file].Path))
	}
	return sources, err
}
