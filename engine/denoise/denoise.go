// Package denoise removes white Gaussian noise from images.
//
// The first estimate is Elad and Aharon's: learn a dictionary from the noisy
// image, code every overlapping patch until its residual is as small as the
// noise, and average. Wiener filters over groups of similar patches then refine it.
//
// Inside the package an image is a list of planes in units of the noise's σ, and a
// patch is its planes' windows one after another.
package denoise

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/engine"
)

// side is the size of a patch, unless a dictionary is given.
const side = 8

// Image holds finite values by row, column, then channel. It has 1 or 3 channels.
type Image struct {
	Height, Width, Channels int
	Pix                     []float32
}

// Options say how to denoise. Only Sigma is required.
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

// Clean overwrites img with an estimate of it without the noise. The result does not depend on Threads.
func Clean(ctx context.Context, img Image, o Options) error {
	if o.Dictionary.Rows == 0 {
		o.PatchShape = [3]int{side, side, 1}
	}
	if err := o.check(img); err != nil {
		return err
	}
	low, high := float64(slices.Min(img.Pix)), float64(slices.Max(img.Pix))
	if low == high || o.Sigma < (high-low)*1e-7 {
		return nil // there is no noise that float32 could hold
	}
	o.Threads = max(o.Threads, 1)
	if o.Stage == nil {
		o.Stage = func(string, int64) func(int64) { return func(int64) {} }
	}
	clip := findClipping(img.Pix)
	levels := scale{zero: mean(img.Pix), unit: min(o.Sigma, (high-low)*1e7)}
	noisy := levels.toPlanes(img, o.PatchShape[2] == 1 && isGray(img))
	// The planes hold all that img did, so its storage can take the estimates.
	estimate := noisy.in(img.Pix)
	if err := o.codeAndAverage(ctx, estimate, noisy); err != nil {
		return err
	}
	if !o.Plain {
		if err := o.refine(ctx, estimate, noisy); err != nil {
			return err
		}
	}
	copy(noisy.pix, estimate.pix)
	levels.fromPlanes(img, noisy)
	clip.undo(img.Pix, o.Sigma)
	return nil
}

func (o Options) check(img Image) error {
	if img.Channels != 1 && img.Channels != 3 || len(img.Pix) != img.Height*img.Width*img.Channels {
		return fmt.Errorf("%d values are no gray or colour image of %d × %d × %d", len(img.Pix), img.Height, img.Width, img.Channels)
	}
	rows, columns, channels := o.PatchShape[0], o.PatchShape[1], o.PatchShape[2]
	switch {
	case !(o.Sigma >= 0) || math.IsInf(o.Sigma, 0):
		return errors.New("sigma must be finite and not negative")
	case img.Height < rows || img.Width < columns:
		return fmt.Errorf("an image of %d × %d is smaller than one patch of %d × %d", img.Width, img.Height, columns, rows)
	case o.Dictionary.Rows == 0:
		return nil
	case channels != 1 && channels != 3 || min(rows, columns) < 1 || rows*columns*channels != o.Dictionary.Cols:
		return fmt.Errorf("atoms of length %d are no gray or colour patches of shape %v", o.Dictionary.Cols, o.PatchShape)
	case channels > img.Channels:
		return errors.New("the dictionary is for colour patches, but the image is gray")
	}
	return o.Dictionary.Err()
}
