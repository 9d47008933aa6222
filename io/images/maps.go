package images

import (
	"context"
	"math"
	"path/filepath"
	"strings"

	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/store"
)

// MapNames gives each file's name as a map: an array's own, and a picture's with .tif for its extension, or after that if the name is taken.
func (l Listing) MapNames() []string {
	names, taken := make([]string, len(l.Files)), map[string]bool{}
	for _, f := range l.Files {
		taken[input.OutputName(f.Name)] = true
	}
	for i, f := range l.Files {
		names[i] = input.OutputName(f.Name)
		if format := input.OutputFormat(names[i]); format == "png" || format == "jpeg" || format == "bmp" {
			for names[i] = strings.TrimSuffix(f.Name, filepath.Ext(f.Name)) + ".tif"; taken[names[i]]; f.Name += "_" {
				names[i] = f.Name + ".tif"
			}
			taken[names[i]] = true
		}
	}
	return names
}

// Maps makes pictures of one number for each patch. A pixel is the mean over the patches that cover it.
type Maps struct {
	// Read fills values with those of the corpus's rows from first. A patch with NaN is left out.
	Read func(first int64, values []float32) error
	// Write is given each map's name, and calls write with its output, unless it is there already.
	Write func(name string, write func(store.Output) error) error
}

// WriteMaps shares the images among the ranks. It leaves out those that Tally has found broken.
func (c *Corpus) WriteMaps(ctx context.Context, m Maps) error {
	names, broken, mine := c.MapNames(), map[int]bool{}, c.Share(true)
	for _, file := range c.Broken() {
		broken[file] = true
	}
	first, end := c.fileOf(mine.First), c.fileOf(mine.End)
	done := c.Stage("patches mapped", mine.End-mine.First)
	return c.eachSource(ctx, first, end, func(ctx context.Context, s *source, threads int) error {
		defer done(s.patches())
		if broken[s.file] {
			return nil
		}
		g := *s.grid
		g.Image, g.Channels = s.Image.Measure(s.layers() > 1), 1
		dim := g.dim()
		read := func(first int64, rows []float64) ([]bool, error) {
			values, blank := make([]float32, len(rows)/dim), make([]bool, len(rows)/dim)
			err := m.Read(s.row+first, values)
			for i, v := range values {
				blank[i] = math.IsNaN(float64(v))
				for j := range rows[i*dim:][:dim] {
					rows[i*dim+j] = float64(v)
				}
			}
			return blank, err
		}
		return m.Write(s.named(names[s.file]), func(output store.Output) error {
			return g.write(ctx, output.From(c.Guard.Watched(s.Path)), g.Image, read, threads, raster.Output{Warn: c.Warn})
		})
	})
}
