package images

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store"
)

// tileValues is about how much of an image a thread rebuilds at a time.
const tileValues = 1 << 19

// Write makes each pixel the mean of the patches that cover it. It fails if their codes have changed.
func (img *CodedImage) Write(ctx context.Context, guard *store.Guard, output store.Output, threads int, o raster.Output) error {
	var codes []*store.Input
	for _, run := range img.runs {
		codes = append(codes, guard.Watched(run.codes.Path))
	}
	like := img.grid.Image
	if img.grid.isLuma() {
		like = like.Gray()
	}
	err := img.grid.write(ctx, output.From(slices.Compact(codes)...), like, img.read, threads, o)
	if err == nil && img.grid.Image.Alpha {
		o.Warn(fmt.Errorf("%s is opaque wherever it has data, since patches do not hold transparency", output.Path()))
	}
	return err
}

// read is a patchReader.
func (img *CodedImage) read(first int64, rows []float64) (blank []bool, err error) {
	run, dim := img.runs[sort.Search(len(img.runs), func(i int) bool { return img.runs[i].First+img.runs[i].Count > first })], int64(img.grid.dim())
	return run.codes.Rebuild(run.Row+first-run.First, rows[:min(int64(len(rows)), (run.First+run.Count-first)*dim)])
}

// A patchReader fills rows with patches from first, one at least. It tells of each whether it is to be left out.
type patchReader func(first int64, rows []float64) (blank []bool, err error)

// write makes a file in which each pixel is the mean of the patches that cover it.
func (g *grid) write(ctx context.Context, output store.Output, like raster.Info, read patchReader, threads int, o raster.Output) error {
	out, err := raster.Create(output, like, o)
	if err != nil {
		return err
	}
	defer out.Abort()
	if err := g.fill(ctx, out, like.Channels, threads, read); err != nil {
		return err
	}
	return out.Commit()
}

func (g *grid) fill(ctx context.Context, out *raster.Writer, channels, threads int, read patchReader) error {
	return parallel.Each(ctx, threads, g.tiles, func(_ context.Context, tile geometry.Box) error {
		if !out.Wants(tile) {
			return nil
		}
		levels, err := g.rebuild(tile, channels, read)
		if err != nil {
			return err
		}
		return out.Write(tile, levels)
	})
}

// tiles covers the image with boxes of a few patches a side at least, since a patch on a border is rebuilt for each side of it.
func (g *grid) tiles(yield func(geometry.Box) bool) {
	const patchesASide = 4
	size, budget := g.Image.Size, max(tileValues/max(g.Image.Channels, g.Channels), 1)
	var tile geometry.Size
	for axis, side := range g.Sides {
		tile[axis] = min(patchesASide*(side-1)+1, size[axis])
	}
	for axis := 2; axis > 0; axis-- {
		tile[axis] = min(max(tile[axis]*(budget/tile.Cells()), tile[axis]), size[axis])
	}
	for frame := range g.Image.Frames {
		for box := range (geometry.Box{Frame: frame, Size: size}).Tiles(tile) {
			if !yield(box) {
				return
			}
		}
	}
}

// rebuild averages the patches over a tile. A pixel whose patches all had no data is NaN.
func (g *grid) rebuild(tile geometry.Box, channels int, read patchReader) ([]float64, error) {
	a := average{grid: g, tile: tile, channels: channels, sums: make([]float64, tile.Size.Cells()*channels), counts: make([]int32, tile.Size.Cells()*g.layers())}
	var first, end [3]int
	for axis := range first {
		first[axis], end[axis] = g.over(axis, tile.At[axis], tile.Size[axis])
	}
	rows, length := end[1]-first[1], end[2]-first[2] // of runs of successive patches
	if length == g.along(2) {
		rows, length = 1, rows*length
	}
	buffer := make([]float64, min(max(pieceValues/g.dim(), 1), length)*g.dim())
	for layer := range g.layers() {
		for z := first[0]; z < end[0]; z++ {
			for row := range rows {
				number := g.number(spot{tile.Frame, layer, [3]int{z, first[1] + row, first[2]}})
				if err := g.eachPatch(number, number+int64(length), read, buffer, a.add); err != nil {
					return nil, err
				}
			}
		}
	}
	scale, layers := g.white(), g.layers()
	if g.Channels > channels { // a gray image was cut as colour
		scale /= float64(g.Channels)
	}
	for i := range a.sums {
		a.sums[i] *= scale / float64(a.counts[i/channels*layers+i%layers])
	}
	return a.sums, nil
}

// eachPatch reads the patches from first up to end, and visits those that had data.
func (g *grid) eachPatch(first, end int64, read patchReader, buffer []float64, visit func(spot, []float64)) error {
	for dim := g.dim(); first < end; {
		blank, err := read(first, buffer[:min((end-first)*int64(dim), int64(len(buffer)))])
		if err != nil {
			return err
		}
		for i, skip := range blank {
			if !skip {
				visit(g.spot(first), buffer[i*dim:][:dim])
			}
			first++
		}
	}
	return nil
}

// average sums patches over a tile.
type average struct {
	*grid
	tile     geometry.Box
	channels int
	sums     []float64
	counts   []int32 // by pixel and layer
}

func (a *average) add(s spot, patch []float64) {
	var corner, low, high [3]int // the patch's first pixel in the tile, and its part that lies inside
	for axis := range corner {
		corner[axis] = a.start(axis, s.at[axis]) - a.tile.At[axis]
		low[axis], high[axis] = max(-corner[axis], 0), min(a.Sides[axis], a.tile.Size[axis]-corner[axis])
	}
	layers, width := a.layers(), high[2]-low[2]
	for z := low[0]; z < high[0]; z++ {
		for y := low[1]; y < high[1]; y++ {
			pixel := ((corner[0]+z)*a.tile.Size[1]+corner[1]+y)*a.tile.Size[2] + corner[2] + low[2]
			values := patch[((z*a.Sides[1]+y)*a.Sides[2]+low[2])*a.Channels:][:width*a.Channels]
			sums, counts := a.sums[pixel*a.channels+s.layer:], a.counts[pixel*layers+s.layer:]
			for x := range width {
				counts[x*layers]++
			}
			for i, v := range values {
				if a.Channels == a.channels {
					sums[i] += v
				} else {
					sums[i/a.Channels*a.channels] += v
				}
			}
		}
	}
}
