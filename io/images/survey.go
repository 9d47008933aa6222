package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"sync/atomic"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/splitmix"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// A header is what a survey keeps of a source.
type header struct {
	patches, images int64
	channels        int
	wide            bool
}

// Survey shares out the files' headers, so that every rank learns how many patches each has. It is collective.
func (job Job) Survey(ctx context.Context, l Listing) (*Corpus, error) {
	c := &Corpus{Job: job, Listing: l, broken: map[int]bool{}, behind: map[int][]string{}}
	if c.KeepMissing = c.KeepMissing || c.Ordered; !c.Color {
		c.Channels = 1
	}
	if err := cmp.Or(c.Check(), c.checkListing()); err != nil {
		return nil, err
	}
	var skipped, versions, luma atomic.Int64
	passOver := func(problem error) {
		skipped.Add(1)
		c.Warn(fmt.Errorf("passing over %w", problem))
	}
	for i := 0; i < len(l.Unreadable) && c.Group.Rank() == 0; i++ {
		passOver(errors.New(l.Unreadable[i]))
	}
	found, done := make([][]header, len(c.Files)), c.Stage("listing images", int64(len(slices.Collect(c.surveyed()))))
	err := parallel.Each(ctx, c.Threads, c.surveyed(), func(ctx context.Context, file int) error {
		defer done(1)
		sources, err := c.open(file, passOver)
		var behind []string
		for _, s := range sources {
			if damage := ckio.Verify(ctx, s.Array); damage != nil && ctx.Err() == nil { // only HDF5 has our checksum, and one image
				passOver(damage)
				continue
			}
			found[file] = append(found[file], header{s.patches(), s.images(), s.Image.Channels, c.KeepMean && s.losesDetail()})
			if s.isLuma() {
				luma.Store(1)
			}
			behind = append(behind, slices.DeleteFunc(slices.Clone(s.Array.Files), func(path string) bool { return path == s.Path })...)
		}
		versions.Add(c.mixed(file, store.VersionOf(append(behind, c.Files[file].Path)...)))
		c.turn.Lock()
		defer c.turn.Unlock()
		if len(behind) > 0 {
			c.behind[file] = behind
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := c.chooseChannels(found); err != nil {
		return nil, err
	}
	var wide int64
	c.starts, c.images = make([]int64, len(c.Files)+1), make([]int64, len(c.Files))
	for file, headers := range found {
		for _, h := range headers {
			if !c.takes(h.channels) {
				passOver(fmt.Errorf("%s: it has %d channels, and most images have %d", c.Files[file].Path, h.channels, c.Channels))
				continue
			}
			if c.starts[file+1], c.images[file] = c.starts[file+1]+h.patches, c.images[file]+h.images; h.wide {
				wide++
			}
		}
	}
	sums := []int64{skipped.Load(), versions.Load(), wide, luma.Load()}
	if err := cmp.Or(c.Group.SumIntegers(c.starts), c.Group.SumIntegers(c.images), c.Group.SumIntegers(sums)); err != nil {
		return nil, err
	}
	for file := range c.Files {
		c.starts[file+1] += c.starts[file]
	}
	if c.skipped, c.Version, c.wide, c.luma = sums[0], uint32(sums[1]), sums[2] > 0, sums[3] > 0; c.Positions() == 0 {
		return nil, c.NoPatches()
	}
	if c.gridSteps() != c.steps() && c.Group.Rank() == 0 {
		c.Warn(setting.Errorf("patches in order cover every pixel, so the stride is cut down to the patch's size"))
	}
	return c, nil
}

// surveyed are this rank's files.
func (c *Corpus) surveyed() iter.Seq[int] {
	return parallel.Range(c.Group.Rank(), len(c.Files), c.Group.Size())
}

// mixed makes the hash of a file depend on its name and place, so that a sum of them does.
func (c *Corpus) mixed(file int, hash uint32) int64 {
	return int64(uint32(splitmix.At(uint64(hash)<<32|uint64(crc32.ChecksumIEEE([]byte(c.Files[file].Name))), int64(file))))
}

// Content reads the files, and stands for all their bytes, as in a store.Mark. It is collective.
func (c *Corpus) Content(ctx context.Context) (uint32, error) {
	var sum atomic.Int64
	err := parallel.Each(ctx, c.Threads, c.surveyed(), func(ctx context.Context, file int) error {
		if in, err := store.Identify(ctx, append(c.behind[file], c.Files[file].Path)...); err == nil { // or else it is passed over
			sum.Add(c.mixed(file, in.Content))
		}
		return nil
	})
	all := []int64{sum.Load()}
	if err == nil {
		err = c.Group.SumIntegers(all)
	}
	return uint32(all[0]), err
}

// checkListing is collective.
func (c *Corpus) checkListing() error {
	if others := c.Others(); others != "" && c.Group.Rank() == 0 {
		c.Warn(errors.New("passing over what is hidden, or not named as an image or an array: " + others))
	}
	var names int64
	for file := range c.Files {
		names = int64(uint32(names + c.mixed(file, 0)))
	}
	bounds := []float64{float64(names), -float64(names)}
	switch err := c.Group.Max(bounds); {
	case err != nil:
		return err
	case bounds[0] != -bounds[1]:
		return errors.New("the ranks find different images; all of them must see the same files")
	case len(c.Files) == 0 && len(c.Unreadable) > 0:
		return errors.New(c.Unreadable[0])
	case len(c.Files) == 0:
		return fmt.Errorf("no PNG, JPEG, TIFF, BMP or WebP image in %s, and no array in HDF5, Zarr, NIfTI or .npy", c.Name)
	}
	return nil
}

// chooseChannels gives patches in colour the channels that most images of several have, or else 3.
func (c *Corpus) chooseChannels(found [][]header) error {
	if c.Channels == 0 {
		channels := make([]float64, len(found))
		for file, headers := range found {
			for _, h := range headers {
				channels[file] = max(channels[file], float64(h.channels))
			}
		}
		if err := c.Group.Sum(channels); err != nil {
			return err
		}
		votes := map[int]int{}
		c.Channels = 3
		for _, n := range channels {
			if votes[int(n)]++; n > 1 && votes[int(n)] > votes[c.Channels] {
				c.Channels = int(n)
			}
		}
	}
	return checkDim(c.Size, c.Channels)
}
