// Package denoise removes noise from signals, images and volumes, and fills their holes.
//
// The first estimate is Elad and Aharon's: learn a dictionary from the noisy
// image, code overlapping patches until their residuals are as small as the
// noise, and average. Wiener filters over groups of similar patches then refine it.
//
// [Clean] does that to an image in memory. A [Plan] does it to a [Volume] of any size, a tile at a time.
//
// Inside the package a tile is a list of planes in which the noise is white with σ = 1, and a
// patch is its planes' windows one after another.
package denoise

import (
	"context"
	"fmt"
	"slices"

	"example.com/cksvd/engine"
)

// Image holds finite values by row, column, then channel.
type Image struct {
	Height, Width, Channels int
	Pix                     []float32
}

func (img Image) volume() Volume {
	size := Size{1, img.Height, img.Width}
	return Volume{size, img.Channels, func(b Box, values []float64) error {
		for row := range b.rows(size) {
			for i, v := range img.Pix[row*img.Channels:][:b.Size[2]*img.Channels] {
				values[i] = float64(v)
			}
			values = values[b.Size[2]*img.Channels:]
		}
		return nil
	}}
}

// Options say how [Clean] works. Only Sigma is required.
type Options struct {
	// Sigma is the noise's standard deviation, in the units of Pix. See [EstimateNoise].
	Sigma float64
	// Dictionary, if it has rows, is used in place of one learned from the image.
	// PatchShape is then its atoms' rows, columns and channels.
	Dictionary engine.Matrix
	PatchShape [3]int
	// Plain stops at the first estimate.
	Plain   bool
	Threads int
	Seed    uint64
	// Stage is told when a part of the work begins, and returns what counts its units, from any thread.
	Stage func(name string, total int64) (done func(n int64))
}

// Clean overwrites img with an estimate of it without white Gaussian noise. The result does not depend on Threads.
func Clean(ctx context.Context, img Image, o Options) error {
	if len(img.Pix) != img.Height*img.Width*img.Channels {
		return fmt.Errorf("%d values are no image of %d × %d × %d", len(img.Pix), img.Height, img.Width, img.Channels)
	}
	s := Settings{Sigma: &o.Sigma, Patch: recipes[2].patch, Dictionary: o.Dictionary, Plain: o.Plain, Threads: o.Threads, Seed: o.Seed, Stage: o.Stage}
	if o.Dictionary.Rows > 0 {
		if s.Patch = (Size{1, o.PatchShape[0], o.PatchShape[1]}); s.Patch.cells()*o.PatchShape[2] != o.Dictionary.Cols {
			return fmt.Errorf("atoms of length %d are no patches of shape %v", o.Dictionary.Cols, o.PatchShape)
		}
	}
	noisy := Image{img.Height, img.Width, img.Channels, slices.Clone(img.Pix)}.volume()
	plan, err := NewPlan(ctx, noisy, s)
	if err != nil {
		return err
	}
	for _, tile := range noisy.Tiles() {
		restored, err := plan.Restore(ctx, tile)
		if err != nil {
			return err
		}
		values := restored.Values
		for row := range tile.rows(noisy.Size) {
			for i, v := range values[:tile.Size[2]*img.Channels] {
				img.Pix[row*img.Channels+i] = float32(v)
			}
			values = values[tile.Size[2]*img.Channels:]
		}
	}
	return nil
}

// EstimateNoise returns the standard deviation that white Gaussian noise in img had before any
// clipping, over the channels that have some. It is 0 for an image that is flat, drawn, or smaller than 2 × 2.
func EstimateNoise(img Image) float64 {
	if len(img.Pix) == 0 {
		return 0
	}
	v := img.volume()
	pieces, _ := v.sample(v.tilePixels(), recipes[2].patch, 0) // memory is read without fail
	var sum, live float64
	for c := range img.Channels {
		if noise := (Settings{Noise: "gaussian", Patch: recipes[2].patch}).findNoise(measure(pieces, c)); noise.Sigma > 0 {
			sum, live = sum+noise.Sigma, live+1
		}
	}
	return sum / max(live, 1)
}
