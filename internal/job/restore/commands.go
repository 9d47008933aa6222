package restore

import (
	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/internal/job"
)

// Denoising is the job.Command that removes noise.
type Denoising struct {
	Noisy []string `arg:"" scope:"rank" help:"Images, stacks or arrays: files, folders (searched at any depth) or globs."`
	denoise.KnownNoise
	Type string `enum:"auto,same,float32" default:"auto" help:"The result's type: same is the input's, and so is auto, unless rounding to that would spoil the result."`
	Job
}

// Outline implements job.Command.
func (d *Denoising) Outline() job.Outline { return d.outline(d.Noisy) }

// Prepare lists the inputs, and checks the outputs.
func (d *Denoising) Prepare(s *job.Setup) (map[string]any, error) {
	d.inputs, d.settings.KnownNoise, d.resultType = d.Noisy, d.KnownNoise, d.Type
	return d.prepare(s)
}

// Inpainting is the job.Command that fills missing pixels.
type Inpainting struct {
	Images []string `arg:"" name:"image" scope:"rank" help:"Images, stacks or arrays: files, folders (searched at any depth) or globs."`
	Mask   string   `placeholder:"HOLES" help:"An image that is not 0 where pixels are missing, or a folder of them, named as the inputs. Default: the pixels that are NaN, no-data or wholly transparent."`
	Job
}

// Outline implements job.Command.
func (p *Inpainting) Outline() job.Outline { return p.outline(p.Images) }

// Prepare lists the inputs, and checks the outputs.
func (p *Inpainting) Prepare(s *job.Setup) (map[string]any, error) {
	p.inputs, p.mask, p.settings.Inpaint = p.Images, p.Mask, true
	return p.prepare(s)
}
