package denoise

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
)

// maxPatchCells bounds the dictionary, which has a few more atoms than that, and so its time and memory.
const maxPatchCells = 1024

// Settings say how to restore a Volume. None is required.
type Settings struct {
	// Inpaint fills the missing values and keeps the others. Otherwise the noise is removed, and missing values stay so.
	Inpaint bool
	KnownNoise
	// Patch defaults to DefaultPatch.
	Patch geometry.Size
	// Dictionary, if it has rows, is used in place of one learned from the Volume. Its atoms are
	// patches of one channel or of all, by pixel and then channel.
	Dictionary engine.Matrix
	// Plain stops at the average of the coded patches.
	Plain bool
	// Threads does not change the result.
	Threads int
	Seed    uint64
	// Stage is told when a part of the work begins, and returns what counts its units, from any thread.
	Stage func(name string, total int64) (done func(n int64))

	textured bool // the survey has found that what looks like correlated noise is the picture
}

// KnownNoise is what the user says of the noise. The rest is estimated.
type KnownNoise struct {
	Noise  string   `group:"Noise" enum:"auto,gaussian,poisson,correlated,rician" default:"auto" help:"auto; gaussian, which is white and even; poisson, which includes a camera's read noise; correlated, which neighbouring pixels share; or rician, as in MRI."`
	Sigma  *float64 `group:"Noise" least:"0" placeholder:"S" help:"The standard deviation of Gaussian noise in the image's own levels: out of 255 with 8 bits, 65535 with 16. With <gain> and <offset>, the read noise. Default: estimated."`
	Gain   float64  `group:"Noise" above:"0" placeholder:"G" help:"The levels that one photon adds. Default: estimated."`
	Offset *float64 `group:"Noise" placeholder:"LEVEL" help:"The level of darkness; needs <gain>. Default: estimated."`
	Hot    string   `group:"Noise" enum:"auto,fill,keep" default:"auto" help:"What becomes of single pixels that stand far out: auto fills them if they are plainly hot or dead; fill; or keep."`
}

// DefaultPatch is 8 × 8 in an image, 6 × 6 × 6 in a volume, and 64 in a signal.
func DefaultPatch(volume geometry.Size) geometry.Size { return recipes[volume.Axes()].patch }

// Check reports settings that suit no volume.
func (s Settings) Check() error {
	switch err := setting.Check(s.KnownNoise); {
	case err != nil:
		return err
	case s.Gain > 0 && s.Noise == "gaussian":
		return errors.New("a gain is for Poisson noise, not Gaussian")
	case s.Gain > 0 && (s.Noise == "correlated" || s.Noise == "rician"):
		return fmt.Errorf("a gain is for Poisson noise, not %s", s.Noise)
	case s.Offset != nil && s.Gain == 0:
		return errors.New("an offset needs a gain; without both, both are estimated")
	case s.Sigma != nil && (s.Gain > 0 || s.Noise == "poisson") && s.Offset == nil:
		return errors.New("with Poisson noise, sigma is the read noise, and needs a gain and an offset; without it, all are estimated")
	case s.Patch != (geometry.Size{}) && slices.Min(s.Patch[:]) < 1:
		return errors.New("a patch needs at least one pixel along each axis")
	case s.Dictionary.Rows == 0 && (s.Patch.Cells() == 1 || max(s.Patch.Cells(), slices.Max(s.Patch[:])) > maxPatchCells):
		return fmt.Errorf("a patch must have from 2 to %d pixels, which %v has not", maxPatchCells, s.Patch)
	}
	return nil
}

// Suit reports why the settings do not suit a volume, without reading it.
func (s Settings) Suit(v Volume) error {
	s = s.withDefaults(v)
	switch err := s.Check(); {
	case err != nil:
		return err
	case v.Channels < 1:
		return errors.New("an image needs a channel")
	case s.Patch.Within(v.Size) != s.Patch:
		return fmt.Errorf("an image of %v is smaller than one patch of %v", v.Size, s.Patch)
	case s.Dictionary.Rows > 0:
		return s.checkDictionary(v.Channels)
	}
	return nil
}

func (s Settings) withDefaults(v Volume) Settings {
	s.Patch, s.Threads = cmp.Or(s.Patch, DefaultPatch(v.Size)), max(s.Threads, 1)
	if s.Stage == nil {
		s.Stage = func(string, int64) func(int64) { return func(int64) {} }
	}
	return s
}

func (s Settings) checkDictionary(channels int) error {
	ofAtoms := s.Dictionary.Cols / s.Patch.Cells()
	switch {
	case ofAtoms*s.Patch.Cells() != s.Dictionary.Cols:
		return fmt.Errorf("atoms of length %d are no patches of %v", s.Dictionary.Cols, s.Patch)
	case ofAtoms > 1 && channels == 1:
		return errors.New("the dictionary is for colour patches, but the image is gray")
	case ofAtoms > 1 && ofAtoms != channels:
		return fmt.Errorf("the dictionary is for patches of %d channels, but the image has %d", ofAtoms, channels)
	}
	return s.Dictionary.Err()
}
