package images

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/images/raster"
)

// A Held image is an array in memory with the grid of ordered patches. They keep their means, and the array's units.
type Held struct{ source }

// Hold reads none of the array's values. With Color, a patch has as many channels as the array.
func (c Cut) Hold(a *array.Array) (*Held, error) {
	if c.KeepMean = true; !c.Size.Holds(c.steps()) {
		return nil, setting.Errorf("patches in order cover every pixel, so <stride> cannot be longer than <size>")
	}
	if err := c.Check(); err != nil {
		return nil, err
	}
	r, err := raster.Open(a.Path, raster.Options{Naming: c.Naming, Patch: c.Size, Held: []*array.Array{a}})
	if err != nil {
		return nil, err
	} else if !r.Size.Holds(c.Size) {
		return nil, fmt.Errorf("an image of %v is smaller than one patch of %v", r.Size, c.Size)
	}
	g := &grid{Image: r.Info, Sides: c.Size, Steps: c.steps(), Channels: 1, Flush: true}
	if g.Image.Type = r.Type.FloatType(); c.Color { // floats have no white to be divided by
		g.Channels = r.Channels
	}
	return &Held{source{Raster: r, grid: g, verbatim: true}}, checkDim(c.Size, g.Channels)
}

// Matrix is the shape and the type of all patches, as rows.
func (h *Held) Matrix() ([]int64, raster.Type) {
	return []int64{h.patches(), int64(h.dim())}, h.Image.Type
}

// Extract cuts all patches into the bytes of that Matrix, none of which it reads.
func (h *Held) Extract(ctx context.Context, rows []byte, threads int) error {
	if h.Image.Type == "float32" {
		return extract(ctx, &h.source, wire.View[float32](rows), threads)
	}
	return extract(ctx, &h.source, wire.View[float64](rows), threads)
}

func extract[T blas.Float](ctx context.Context, s *source, rows []T, threads int) error {
	// Threads that began in one huge page would each clear it. Tall bands also read few pixels twice.
	const bandBytes, cacheBytes = 16 << 20, 32 << 20
	most, stream := max(bandBytes/len(wire.View[byte](rows[:s.dim()])), 1), len(wire.View[byte](rows)) > cacheBytes
	return parallel.Each(ctx, threads, s.bands(0, s.patches(), most), func(_ context.Context, b band) error {
		w := windows.Get().(*window)
		defer windows.Put(w)
		err := w.load(s, b)
		if err == nil {
			takeBand(w, rows[s.number(b.spot)*int64(s.dim()):], stream)
		}
		return err
	})
}

// takeBand is take for all the window's patches.
func takeBand[T blas.Float](w *window, rows []T, stream bool) {
	b, width := w.band, w.box.Size[2]*w.Channels
	pixels, wide := any(w.pixels).([]T)
	if !wide {
		w.narrow = dense.Sized(w.narrow, len(w.pixels))
		pixels = cast.Slice(wire.View[T](w.narrow), w.pixels)
	}
	tops, lefts, lines := make([]int, b.rows), make([]int, b.columns), make([]int, w.Sides[0]*w.Sides[1])
	for row := range tops {
		tops[row] = (w.start(1, b.at[1]+row) - w.box.At[1]) * width
	}
	for column := range lefts {
		lefts[column] = (w.start(2, b.at[2]+column) - w.box.At[2]) * w.Channels
	}
	for i := range lines {
		lines[i] = (i/w.Sides[1]*w.box.Size[1] + i%w.Sides[1]) * width
	}
	blas.Gather(rows, pixels, w.Sides[2]*w.Channels, tops, lefts, lines, stream)
}

// Assemble makes each pixel the mean of the patches over it, which are the rows of a matrix. Those that are all NaN are left out.
func (h *Held) Assemble(ctx context.Context, patches *array.Array, allocate raster.Allocator, threads int) error {
	if shape, _ := h.Matrix(); !slices.Equal(patches.Shape, shape) {
		return setting.Errorf("%s are %s, but an array of %s has %s with this <size> and <stride>",
			patches.Name(), array.FormatShape(patches.Shape), array.FormatShape(h.Shape), array.FormatShape(shape))
	}
	reader, err := patches.NewReader("")
	if err != nil {
		return err
	}
	defer reader.Close()
	like, dim := h.Image, h.dim()
	if like.Type = raster.Type(patches.TypeName); h.isLuma() {
		like = like.Gray()
	}
	out, err := raster.CreateInMemory(like, allocate)
	if err != nil {
		return err
	}
	return cmp.Or(h.fill(ctx, out, like.Channels, threads, func(first int64, rows []float64) (blank []bool, err error) {
		region := array.Region{Origin: []int64{first, 0}, Extent: []int64{int64(len(rows) / dim), int64(dim)}}
		blank, err = make([]bool, len(rows)/dim), reader.Read(region, rows, array.Strides(region.Extent))
		for i := range blank {
			blank[i] = !slices.ContainsFunc(rows[i*dim:][:dim], func(v float64) bool { return !math.IsNaN(v) })
		}
		return blank, err
	}), out.Finish())
}
