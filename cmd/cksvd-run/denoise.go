package main

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/internal/job/restore"
)

type denoiseCmd struct {
	Noisy  []string `arg:"" help:"Images, stacks or arrays: files, folders (searched at any depth) or globs."`
	Noise  string   `group:"Noise" enum:"auto,gaussian,poisson" default:"auto" help:"auto, gaussian, or poisson, which includes a camera's read noise."`
	Sigma  *float64 `group:"Noise" placeholder:"S" help:"The standard deviation of Gaussian noise in the image's own levels: out of 255 with 8 bits, 65535 with 16. With --gain and --offset, the read noise. Default: estimated."`
	Gain   *float64 `group:"Noise" placeholder:"G" help:"The levels that one photon adds. Default: estimated."`
	Offset *float64 `group:"Noise" placeholder:"LEVEL" help:"The level of darkness; needs --gain. Default: estimated."`

	restoreFlags
}

func (*denoiseCmd) Help() string {
	return `Finds the noise, learns a dictionary from the image, codes its patches down to the noise, averages, and refines.
After a pause or a kill, the same command does only what is left.

Examples:

  cksvd-run denoise noisy.png --out clean.png
  cksvd-run denoise volume.tif --out clean.tif --size 6,6,6
  srun cksvd-run denoise frames/ --out clean/ --share-dict`
}

func (c *denoiseCmd) Run(ctx context.Context) error {
	j := &restore.Job{Inputs: c.Noisy, Settings: denoise.Settings{Noise: c.Noise, Sigma: c.Sigma, Offset: c.Offset}}
	if c.Sigma != nil && !(*c.Sigma >= 0 && *c.Sigma <= math.MaxFloat64) {
		return fmt.Errorf("--sigma must be finite and not negative, but is %g", *c.Sigma)
	}
	if c.Gain != nil {
		if j.Settings.Gain = *c.Gain; !(*c.Gain > 0) {
			return fmt.Errorf("--gain must be above 0, but is %g", *c.Gain)
		}
	}
	return c.restore(ctx, j)
}

type inpaintCmd struct {
	Images []string `arg:"" name:"image" help:"Images, stacks or arrays: files, folders (searched at any depth) or globs."`
	Mask   string   `placeholder:"HOLES" help:"An image that is not 0 where pixels are missing, or a folder of them, named as the inputs. Default: the pixels that are NaN, no-data or wholly transparent."`

	restoreFlags
}

func (*inpaintCmd) Help() string {
	return `Learns a dictionary from the pixels that are there, codes each patch on those, averages, and refines.
Known pixels keep their values. After a pause or a kill, the same command does only what is left.

Examples:

  cksvd-run inpaint scratched.png --mask scratches.png --out whole.png
  srun cksvd-run inpaint scenes/ --out filled/`
}

func (c *inpaintCmd) Run(ctx context.Context) error {
	return c.restore(ctx, &restore.Job{Inputs: c.Images, Mask: c.Mask, Settings: denoise.Settings{Inpaint: true}})
}

// restoreFlags are those that denoise and inpaint share.
type restoreFlags struct {
	Out       string        `required:"" placeholder:"FILE|DIR" help:"The result: .tif, .png, .bmp, .jpg, .npy or .h5. Or a folder, in which each result has its input's name."`
	Size      geometry.Size `placeholder:"N,…" help:"The patch: 8 is a square, 4,16 an oblong, 128, a window along a signal, and 6,6,6 takes a stack as a volume. Default: 8, page by page."`
	Dict      string        `placeholder:"MODEL" help:"Use these atoms, and do not learn from the image."`
	ShareDict bool          `help:"Learn one dictionary for all pages and files, where the default is one for each."`
	Plain     bool          `help:"Stop at the average of the coded patches, without the passes that refine it."`
	Reference string        `placeholder:"TRUE" help:"The true image, or a folder of them, named as the inputs. Prints the result's PSNR against it."`
	Dataset   string        `placeholder:"PATH" help:"The array within an HDF5 input. Default: /Y, or the only plausible one."`
	White     float64       `placeholder:"LEVEL" help:"An array's white, for an image as --out and for PSNR. Default: 1, 255 or 65535, whichever holds it."`
	Scratch   string        `placeholder:"DIR" help:"The folder in which large compressed inputs are unpacked. Default: $TMPDIR."`

	rankFlags
	threadsFlag
	seedFlag
	profileFlag
	jsonFlag
}

func (f *restoreFlags) restore(ctx context.Context, j *restore.Job) error {
	var bars stageProgress
	j.Out, j.Dict, j.ShareDict, j.Reference, j.Dataset, j.White, j.Scratch = f.Out, f.Dict, f.ShareDict, f.Reference, f.Dataset, f.White, f.Scratch
	j.Settings.Patch, j.Settings.Plain, j.Settings.Seed, j.Settings.Stage = f.Size, f.Plain, f.Seed, bars.begin
	j.Others, j.Log, j.Started = f.files(), slog.Default(), processStart
	spec := jobSpec{
		threads: f.threadsFlag, seed: f.Seed, rendezvous: filepath.Dir(f.Out), output: filepath.Clean(f.Out),
		profile: f.CPUProfile, summary: f.ifJSON(&j.Summary),
	}
	if j.ToFolder() {
		spec.rendezvous = f.Out
	}
	if err := job.CheckOutputs(0, append([]string{f.Dict, f.Reference, j.Mask}, j.Inputs...), f.CPUProfile); err != nil {
		return err
	}
	err := f.run(ctx, j, spec)
	if bars.finish(); err != nil || f.JSON || j.Summary.PSNR == nil {
		return err
	}
	psnr := math.Inf(1)
	if *j.Summary.PSNR != nil {
		psnr = **j.Summary.PSNR
	}
	printf("PSNR %.2f dB\n", psnr)
	return nil
}
