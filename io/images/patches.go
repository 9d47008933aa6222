package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/cksvd/io/images/internal/shuffle"
)

// sortBytes is how much of the corpus a rank holds at once.
const sortBytes = 32 << 20

// PatchJob turns images into shuffled shards.
//
// Every patch has a random key, fixed by the seed, its file's place in the list
// and its own place in the image. The corpus is the Count patches with the
// lowest keys, in their order: an exact uniform sample, and the same on any
// number of threads and ranks.
type PatchJob struct {
	Cut
	Inputs      []string // files, folders and globs
	Shards      []string // the files to write, in one folder that all ranks see
	Count       int64    // 0 for every patch
	Compression string
	Seed        uint64
	Threads     int

	Rank, Ranks int
	Sum         func([]float64) error // adds over the ranks

	Warn func(message string) // may be called from any thread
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

// source is a page that this rank cuts.
type source struct {
	page
	keys   keyStream
	broken bool
}

type cutter struct {
	PatchJob
	sources      []source
	used, unused atomic.Int64
}

// Run must be called on all ranks. Shards of an earlier run stay until the new ones are complete.
func (job PatchJob) Run(ctx context.Context) (PatchCounts, error) {
	c := &cutter{PatchJob: job}
	found, err := find(c.Inputs)
	if err != nil {
		return PatchCounts{}, err
	}
	if err := c.announce(found); err != nil {
		return PatchCounts{}, err
	}
	positions, err := c.survey(ctx, found.images)
	if err != nil {
		return PatchCounts{}, err
	}
	patches, err := c.writeShards(ctx, positions)
	if err != nil {
		return PatchCounts{}, cmp.Or(context.Cause(ctx), err)
	}
	counts := []float64{float64(c.used.Load()), float64(c.unused.Load())}
	err = c.Sum(counts)
	return PatchCounts{Images: int64(counts[0]), PassedOver: int64(counts[1]), Patches: patches, Dim: c.dim()}, err
}

func (c *cutter) announce(found *finder) error {
	if c.Rank == 0 {
		for _, problem := range found.unreadable {
			c.passOver(problem)
		}
		if found.others > 0 {
			c.Warn("passing over what is hidden, or not named as PNG, JPEG, TIFF, BMP or WebP: " + found.describeOthers())
		}
	}
	listed := []float64{float64(len(found.images))}
	switch err := c.Sum(listed); {
	case err != nil:
		return err
	case int(listed[0]) != c.Ranks*len(found.images):
		return errors.New("the ranks find different numbers of images; all of them must see the same files")
	case len(found.images) == 0:
		return fmt.Errorf("no PNG, JPEG, TIFF, BMP or WebP image in %s", c.describeInputs())
	}
	return nil
}

func (c *cutter) describeInputs() string {
	if len(c.Inputs) > 1 {
		return fmt.Sprintf("%s and the other inputs", c.Inputs[0])
	}
	return c.Inputs[0]
}

func (c *cutter) passOver(problem string) {
	c.unused.Add(1)
	c.Warn("passing over " + problem)
}

// survey reads the headers of this rank's files, and counts the places for a patch on all ranks.
func (c *cutter) survey(ctx context.Context, paths []string) (positions float64, err error) {
	mine := make([][]page, (len(paths)-c.Rank+c.Ranks-1)/c.Ranks)
	err = c.inParallel(ctx, "listing images", len(mine), func(_ context.Context, i int) error {
		path := paths[c.Rank+i*c.Ranks]
		pages, err := listPages(path)
		if mine[i] = pages; err != nil {
			c.passOver(fmt.Sprintf("%s: %v", path, err))
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	total := []float64{0}
	for i, pages := range mine {
		for _, p := range pages {
			if min(p.height, p.width) < c.Size {
				c.passOver(fmt.Sprintf("%s: at %d × %d it is smaller than one patch", p, p.width, p.height))
				continue
			}
			total[0] += float64(c.along(p.height) * c.along(p.width))
			c.sources = append(c.sources, source{page: p, keys: keyStream(c.Seed).branch(0).branch(c.Rank + i*c.Ranks).branch(p.number)})
		}
	}
	c.used.Store(int64(len(c.sources)))
	err = c.Sum(total)
	return total[0], err
}

// collect puts on the pile every patch up to a key that is high enough for Count.
// One pass nearly always does, unless many patches are flat or in broken files.
func (c *cutter) collect(ctx context.Context, pile *shuffle.Pile, positions float64) error {
	share := 1.0
	enough := float64(c.Count) + 6*math.Sqrt(float64(c.Count)) + 32
	if c.Count > 0 {
		share = enough / positions
	}
	if c.MinStd > 0 {
		share *= 2
	}
	for low := uint64(0); low < shuffle.Keys && (c.Count == 0 || pile.Rows() < c.Count); {
		high := max(low+1, uint64(min(share, 1)*shuffle.Keys))
		err := pile.Add(low, high, int64(positions*float64(high-low)/shuffle.Keys), func(dealer *shuffle.Dealer) error {
			return c.inParallel(ctx, "cutting images", len(c.sources), func(ctx context.Context, i int) error {
				return c.deal(ctx, &c.sources[i], low, high, dealer)
			})
		})
		if err != nil {
			return err
		}
		low, share = high, share*1.25*enough/float64(pile.Rows()+1)
	}
	return nil
}

// deal cuts the patches of one picture that have keys from low up to high.
func (c *cutter) deal(ctx context.Context, s *source, low, high uint64, dealer *shuffle.Dealer) error {
	if s.broken {
		return nil
	}
	img, err := s.decode(c.channels())
	if s.broken = err != nil; s.broken {
		c.used.Add(-1)
		c.passOver(fmt.Sprintf("%s: %v", s.page, err))
		return nil
	}
	patch, across := make([]float32, c.dim()), c.along(img.Width)
	for row := 0; row < c.along(img.Height) && ctx.Err() == nil; row++ {
		for column := range across {
			key := s.keys.at(row*across+column) >> 1
			if key < low || key >= high || !c.take(patch, img, column*c.Stride, row*c.Stride) {
				continue
			}
			if err := dealer.Put(key, patch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cutter) inParallel(ctx context.Context, stage string, n int, work func(ctx context.Context, i int) error) error {
	done := c.Stage(stage, int64(n))
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(c.Threads)
	for i := 0; i < n && working.Err() == nil; i++ {
		group.Go(func() error {
			defer done(1)
			return work(working, i)
		})
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}
