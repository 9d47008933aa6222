package main

import (
	"cmp"
	"context"

	"example.com/cksvd/io/images"
	"example.com/cksvd/io/images/raster"
)

// patches cuts Image into Rows, or without Rows gives the shape and type that they need. Without Image it
// assembles Rows into an array of that Shape.
type patches struct {
	Parameters  parameters
	Image, Rows *array
	Shape       []int64
	Threads     int
}

func (p *patches) run(ctx context.Context, tell func(any)) (any, error) {
	var cut images.Cut
	if err := p.Parameters.into(&cut); err != nil {
		return nil, err
	}
	held, err := cut.Hold(cmp.Or(p.Image.lazy("the array"), raster.InMemory("the array", nil, p.Shape, "float64")))
	if err != nil {
		return nil, err
	}
	defer held.Close()
	if p.Rows == nil {
		shape, dtype := held.Matrix()
		return []any{shape, dtype}, nil
	}
	threads := setupFor(p.Threads, tell).Threads
	if p.Image != nil {
		return nil, held.Extract(ctx, p.Rows.bytes(), threads)
	}
	var made result
	defer made.free()
	if err := held.Assemble(ctx, p.Rows.lazy("the patches"), made.allocate, threads); err != nil {
		return nil, err
	}
	return made.handOver(), nil
}
