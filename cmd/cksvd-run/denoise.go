package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

type denoiseCmd struct {
	Noisy     string   `arg:"" help:"A PNG, JPEG, TIFF, BMP or WebP image, or an array in HDF5 or .npy."`
	Out       string   `required:"" placeholder:"CLEAN" help:"The result: .png, .tif, .bmp or .jpg, or unrounded in .npy or .h5."`
	Sigma     *float64 `placeholder:"S" help:"The noise's standard deviation in the image's own levels: out of 255 with 8 bits, 65535 with 16. Default: estimated."`
	Dict      string   `placeholder:"MODEL" help:"Use these atoms, and do not learn from the noisy image."`
	Reference string   `placeholder:"TRUE" help:"The image without noise. Prints the result's PSNR against it."`
	Plain     bool     `help:"Stop after Elad and Aharon's average, without the Wiener passes that refine it."`
	Dataset   string   `placeholder:"PATH" help:"The array within a noisy HDF5 file. Default: /Y, or the only plausible one."`
	White     float64  `placeholder:"LEVEL" help:"An array's white, for an image as --out and for PSNR. Default: 1, 255 or 65535, whichever holds it."`

	threadsFlag
	seedFlag
	jsonFlag
}

func (*denoiseCmd) Help() string {
	return `Learns a dictionary from the image, codes every patch down to the noise, averages, and refines.

Examples:

  cksvd-run denoise noisy.png --out clean.png
  cksvd-run denoise noisy.npy --out clean.npy --sigma 25 --dict model.h5 --reference true.png`
}

func (c *denoiseCmd) Run(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	options := denoise.Options{Plain: c.Plain, Threads: c.threads(), Seed: c.Seed}
	if err := c.loadDictionary(&options); err != nil {
		return err
	}
	img, err := readRaster(c.Noisy, c.Dataset)
	if err != nil {
		return err
	}
	var reference *raster
	if c.Reference != "" {
		if reference, err = c.readReference(img); err != nil {
			return err
		}
	}
	sigma := c.noiseLevel(img)
	var bars stageProgress
	options.Sigma, options.Stage = sigma/img.span, bars.begin
	err = denoise.Clean(ctx, img.values(), options)
	if bars.finish(); err != nil {
		return fmt.Errorf("%s: %w", c.Noisy, err)
	}
	white := img.white(c.White)
	if err := img.write(c.Out, white); err != nil {
		return err
	}
	infof("wrote %s", c.Out)
	return c.summarise(sigma, white, reference)
}

func (c *denoiseCmd) check() error {
	if c.Sigma != nil && !(*c.Sigma >= 0 && *c.Sigma <= math.MaxFloat64) {
		return fmt.Errorf("--sigma must be finite and not negative, but is %g", *c.Sigma)
	}
	if !(c.White >= 0 && c.White <= math.MaxFloat64) {
		return fmt.Errorf("--white must be finite and above 0, but is %g", c.White)
	}
	if err := checkRasterName(c.Out); err != nil {
		return err
	}
	return ckio.CheckOutput(c.Out, []string{c.Noisy, c.Dict, c.Reference})
}

func (c *denoiseCmd) loadDictionary(options *denoise.Options) error {
	if c.Dict == "" {
		return nil
	}
	model, err := ckio.ReadModel(c.Dict)
	if err != nil {
		return err
	}
	options.Dictionary, options.PatchShape = job.DictionaryOf(model), [3]int{0, 0, 1}
	if shape := model.Patch.Shape; len(shape) == 2 || len(shape) == 3 {
		copy(options.PatchShape[:], shape)
		return nil
	}
	for _, channels := range []int{1, 3} {
		if side := int(math.Sqrt(float64(model.Dim / channels))); side*side*channels == model.Dim {
			options.PatchShape = [3]int{side, side, channels}
			return nil
		}
	}
	return fmt.Errorf("%s records no patch shape, and its atoms of dim %d are not square patches; train it on shards from patches", c.Dict, model.Dim)
}

// noiseLevel is σ in the image's own levels.
func (c *denoiseCmd) noiseLevel(img *raster) float64 {
	if c.Sigma == nil {
		estimate := denoise.EstimateNoise(img.values()) * img.span
		infof("%s, with noise estimated at sigma %.4g", img, estimate)
		return estimate
	}
	infof("%s, with noise of sigma %.4g", img, *c.Sigma)
	lowest, highest := img.span*float64(slices.Min(img.Pix)), img.span*float64(slices.Max(img.Pix))
	if sigma := *c.Sigma; sigma > highest-lowest || sigma > 0 && sigma < 0.5 && !img.isArray() {
		warnf("--sigma is in the image's own levels, which run from %.5g to %.5g", img.zero+lowest, img.zero+highest)
	}
	return *c.Sigma
}

func (c *denoiseCmd) readReference(noisy *raster) (*raster, error) {
	reference, err := readRaster(c.Reference, "")
	if err != nil {
		return nil, err
	}
	if noisy.Height != reference.Height || noisy.Width != reference.Width ||
		noisy.Channels != reference.Channels && (noisy.hasColor() || reference.hasColor()) {
		return nil, fmt.Errorf("the reference %s is %s, but the noisy image is %s", c.Reference, reference, noisy)
	}
	if noisy.isArray() && reference.isArray() {
		c.White = reference.white(c.White) // two arrays share their levels
	}
	return reference, nil
}

// summarise scores the file as it was written, rounding included.
func (c *denoiseCmd) summarise(sigma, white float64, reference *raster) error {
	summary := map[string]any{"out": c.Out, "sigma": sigma, "sigma_estimated": c.Sigma == nil, "seconds": time.Since(processStart).Seconds()}
	if reference != nil {
		written, err := readRaster(c.Out, "")
		if err != nil {
			return err
		}
		psnr := psnr(written, reference, written.white(white), reference.white(c.White))
		if summary["psnr"] = psnr; math.IsInf(psnr, 0) {
			summary["psnr"] = nil
		}
		if !c.JSON {
			fmt.Printf("PSNR %.2f dB\n", psnr)
		}
	}
	if c.JSON {
		return printJSON(summary)
	}
	return nil
}
