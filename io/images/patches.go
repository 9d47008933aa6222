// Package images cuts images, volumes and signals into shards of patches, puts them together again
// from their codes, and draws dictionaries.
package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/store"
)

// PatchJob turns images into shards.
//
// Unless it is Ordered, every patch has a random key, fixed by the seed, its file's place in the list
// and its own place in the image. The corpus is the Count patches with the
// lowest keys, in their order: an exact uniform sample, and the same on any
// number of threads and ranks.
type PatchJob struct {
	Cut
	Inputs  []string // files, folders and globs
	Out     string   // a folder that all ranks see, and rank 0 has claimed
	Shards  int
	Guard   *store.Guard
	Seed    uint64
	Threads int

	Rank, Ranks int
	Sum         func([]float64) error // adds over the ranks

	Warn func(error) // may be called from any thread
	// Stage is told when a part of this rank's work begins, and returns what counts its units.
	Stage func(name string, total int64) (done func(n int64))
}

// PatchCounts is what a PatchJob did, over all ranks.
type PatchCounts struct {
	Images     int64 `json:"images"`      // pictures used; a stack counts its pages
	PassedOver int64 `json:"passed_over"` // broken or too small
	Patches    int64 `json:"patches"`
	Dim        int   `json:"dim"`
}

type cutter struct {
	PatchJob
	files    []input.File
	patches  []float64 // that each file has
	channels int       // of a patch
	wide     bool      // patches are stored as float64
	versions float64   // stands for the files as they are now
	sources  []*source // of this rank's files

	used, unused, holed atomic.Int64
}

func (c *cutter) dim() int { return c.Size.Cells() * c.channels }

// Check refuses settings that no image could meet.
func (c Cut) Check() error {
	sides, steps := c.Size, c.steps()
	switch {
	case min(slices.Min(sides[:]), slices.Min(steps[:])) < 1 || slices.Max(steps[:]) > math.MaxInt32:
		return setting.Errorf("<size> and <stride> must be from 1 to %d", math.MaxInt32)
	case sides == geometry.Size{1, 1, 1} && !c.KeepMean && !c.Color:
		return setting.Errorf("<size> must be at least 2: one pixel less its mean is nothing")
	case c.Ordered && (c.Count > 0 || c.MinStd > 0):
		return setting.Errorf("<ordered> keeps every patch, so it goes with neither <count> nor <min-std>")
	}
	return checkDim(sides, 1)
}

// checkDim refuses a patch that is longer than a sample may be.
func checkDim(s geometry.Size, channels int) error {
	const maxDim = 1 << 16
	if float64(s[0])*float64(s[1])*float64(s[2])*float64(channels) > maxDim {
		return setting.Errorf("a <size> of %s with %s is over %d values a patch; a square has a limit of %d pixels a side",
			s, words.Counted(channels, "channel"), maxDim, int(math.Sqrt(float64(maxDim/channels))))
	}
	return nil
}

// Run must be called on all ranks. Shards of an earlier run stay until the new ones are complete.
func (job PatchJob) Run(ctx context.Context) (PatchCounts, error) {
	c := &cutter{PatchJob: job}
	if err := c.Check(); err != nil {
		return PatchCounts{}, err
	}
	c.KeepMissing = c.KeepMissing || c.Ordered
	work, err := c.workFolder()
	if err != nil {
		return PatchCounts{}, err
	}
	if err := c.list(); err != nil {
		return PatchCounts{}, err
	}
	if err := c.survey(ctx); err != nil {
		return PatchCounts{}, err
	}
	if err := c.chooseType(ctx); err != nil {
		return PatchCounts{}, err
	}
	write := c.writeShuffled
	if c.Ordered {
		write = c.writeOrdered
	}
	patches, err := write(ctx, work)
	if err == nil {
		err = c.commit(work)
	}
	if err != nil {
		return PatchCounts{}, cmp.Or(context.Cause(ctx), err)
	}
	counts := []float64{float64(c.used.Load()), float64(c.unused.Load()), float64(c.holed.Load())}
	if err = c.Sum(counts); counts[2] > 0 && c.Rank == 0 {
		c.Warn(setting.Errorf("%.0f patches with cells that have no data are left out; <keep-missing> keeps them for train <missing=mask>", counts[2]))
	}
	return PatchCounts{Images: int64(counts[0]), PassedOver: int64(counts[1]), Patches: patches, Dim: c.dim()}, err
}

func (c *cutter) list() error {
	found, err := input.FindImages(c.Inputs)
	if err != nil {
		return err
	}
	if c.files = found.Files; c.Rank == 0 {
		for _, problem := range found.Unreadable {
			c.passOver(errors.New(problem))
		}
		if others := found.Others(); others != "" {
			c.Warn(errors.New("passing over what is hidden, or not named as an image or an array: " + others))
		}
	}
	for _, f := range c.files {
		c.Guard.Protect(f.Path)
	}
	if err := c.Guard.CheckClaims(); err != nil {
		return err
	}
	listed := []float64{float64(len(c.files))}
	switch err := c.Sum(listed); {
	case err != nil:
		return err
	case int(listed[0]) != c.Ranks*len(c.files):
		return errors.New("the ranks find different numbers of images; all of them must see the same files")
	case len(c.files) == 0:
		return fmt.Errorf("no PNG, JPEG, TIFF, BMP or WebP image in %s, and no HDF5 or .npy array", c.describeInputs())
	}
	return nil
}

func (c *cutter) describeInputs() string {
	if len(c.Inputs) > 1 {
		return fmt.Sprintf("%s and the other inputs", c.Inputs[0])
	}
	return c.Inputs[0]
}

func (c *cutter) passOver(problem error) {
	c.unused.Add(1)
	c.Warn(fmt.Errorf("passing over %w", problem))
}

// positions counts the places for a patch on all ranks.
func (c *cutter) positions() (total float64) {
	for _, n := range c.patches {
		total += n
	}
	return total
}

func (c *cutter) noPatches() error {
	switch {
	case c.MinStd > 0 && c.positions() > 0:
		return setting.Errorf("%s gave no patch with a standard deviation of %g or more; <min-std> takes white as 1", c.describeInputs(), c.MinStd)
	case c.holed.Load() > 0:
		return setting.Errorf("%s gave no patch without a cell that has no data; <keep-missing> keeps them for train <missing=mask>", c.describeInputs())
	}
	return fmt.Errorf("%s gave no patch: every image is unreadable or smaller than %s", c.describeInputs(), c.Size)
}
