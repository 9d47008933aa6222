package inspect

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/cksvd/engine/geometry"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/input"
)

// inspectFile takes an array as a shard, which has axes too. It is an image if the user names those, or if it can be nothing else.
func (j *Job) inspectFile(ctx context.Context, path string, asShard func() (*ckio.Summary, error)) ([]*ckio.Summary, error) {
	open := func() ([]*raster.Raster, error) {
		return raster.OpenAll(path, raster.Options{Naming: j.Naming, Dataset: j.Dataset, Scratch: j.Scratch, Quiet: true})
	}
	if j.Axes != "" || input.IsPicture(path) {
		images, err := open()
		if err != nil {
			return nil, err
		}
		return summarize(ctx, images)
	}
	s, err := asShard()
	if s != nil && s.FormatVersion > 0 {
		return []*ckio.Summary{s}, err
	}
	images, misfit := open()
	switch {
	case s == nil && misfit == nil && len(images[0].Shape) > 2:
		all, imageErr := summarize(ctx, images)
		if imageErr == nil {
			all[0].Warnings = append(all[0].Warnings, "it is an image, but no shard: "+err.Error())
		}
		return all, imageErr
	case s == nil:
		return nil, err
	case misfit == nil:
		addLook(s, images[0])
	case s.Samples > 0:
		s.Warnings = append(s.Warnings, "it is a shard, but no image: "+misfit.Error())
	}
	return []*ckio.Summary{s}, err
}

func addLook(s *ckio.Summary, r *raster.Raster) {
	s.Axes, s.AxesGuessed, s.Spacing, s.Unit = r.Named, r.Guessed, r.Spacing, r.Unit
}

// summarize reads every value. Images that are the frames of one raster are given one by one.
func summarize(ctx context.Context, images []*raster.Raster) (all []*ckio.Summary, err error) {
	for _, r := range images {
		count := max(r.Array.Images, 1)
		if r.Axes[0] != 'F' {
			count = 1
		}
		for i := 0; i < count && err == nil; i++ {
			s := &ckio.Summary{Path: r.Path, Kind: "image", Dataset: r.Array.Dataset, Shape: r.Shape, Type: string(r.Type), Storage: r.Format}
			if addLook(s, r); count > 1 {
				s.Shape, s.Axes = s.Shape[1:], s.Axes[1:]
			}
			for _, doubt := range r.Array.Doubts {
				s.Warnings = append(s.Warnings, r.Array.Name()+": "+doubt.Error())
			}
			all, err = append(all, s), tally(ctx, s, r, i*r.Frames/count, (i+1)*r.Frames/count)
		}
		if r.Close(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// tally counts in the frames from first up to end.
func tally(ctx context.Context, s *ckio.Summary, r *raster.Raster, first, end int) error {
	const pixels = 1 << 16
	var values []float64
	sum, low, high := 0.0, math.Inf(1), math.Inf(-1)
	for frame := first; frame < end; frame++ {
		for b := range (geometry.Box{Frame: frame, Size: r.Size}).Tiles(geometry.Size{1, max(pixels/r.Channels/r.Size[2], 1), pixels}) {
			values = slices.Grow(values[:0], b.Size.Cells()*r.Channels)[:b.Size.Cells()*r.Channels]
			if err := cmp.Or(context.Cause(ctx), r.Read(b, values)); err != nil {
				return err
			}
			for _, v := range values {
				switch {
				case math.IsNaN(v):
					s.Missing++
				case math.IsInf(v, 0):
					s.NonFinite++
				default:
					sum, low, high = sum+v, min(low, v), max(high, v)
				}
			}
		}
	}
	if low <= high && !math.IsInf(sum, 0) {
		s.Sum, s.Min, s.Max = &sum, &low, &high
	}
	return nil
}
