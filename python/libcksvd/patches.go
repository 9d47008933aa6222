package main

import (
	"cmp"
	"context"

	"example.com/cksvd/io/images"
	"example.com/cksvd/io/images/raster"
)

// patches cuts Image into rows. Or it assembles Rows into an array of that Shape.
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
	var made result
	defer made.free()
	if threads := setupFor(p.Threads, tell).Threads; p.Image != nil {
		err = held.Extract(ctx, made.allocate, threads)
	} else {
		err = held.Assemble(ctx, p.Rows.lazy("the patches"), made.allocate, threads)
	}
	if err != nil {
		return nil, err
	}
	return made.handOver(), nil
}
