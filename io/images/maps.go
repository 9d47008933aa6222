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
	// If there is a team, all its ranks are given it, and must do alike.
	Write func(name string, team store.Team, write func(store.Output) error) error
}

// WriteMaps shares the images among the ranks, and a large one too if its format allows. It leaves out
// those that Tally has found broken. It is collective.
func (c *Corpus) WriteMaps(ctx context.Context, m Maps) error {
	names, skipped, mine := c.MapNames(), map[int]bool{}, c.Share(true)
	for _, file := range c.Broken() {
		skipped[file] = true
	}
	done := c.Stage("maps drawn", 0)
	draw := func(ctx context.Context, s *source, threads int, team store.Team) error {
		defer done(1)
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
		return m.Write(s.named(names[s.file]), team, func(output store.Output) error {
			return g.write(ctx, output.From(c.Guard.Watched(s.Path)), g.Image, read, threads, raster.Output{Warn: c.Warn, Team: team})
		})
	}
	for file, name := range names {
		ranks, rows := int64(c.Group.Size()), c.starts[file+1]-c.starts[file]
		if skipped[file] || !raster.IsShared(name) || rows <= c.Positions()/ranks {
			continue
		}
		sources, err := c.reopen(file)
		for i := 0; i < len(sources) && err == nil; i++ {
			err = draw(ctx, sources[i], c.Threads, c.Group)
		}
		if skipped[file] = true; err != nil {
			return err
		}
	}
	return c.eachSource(ctx, c.fileOf(mine.First), c.fileOf(mine.End), func(ctx context.Context, s *source, threads int) error {
		if skipped[s.file] {
			return nil
		}
		return draw(ctx, s, threads, nil)
	})
}
