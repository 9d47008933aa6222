// Package images cuts images, volumes and signals into patches, puts them together again
// from their codes, and draws dictionaries.
//
// A [Corpus] numbers every place for a patch in some files. Its patches are taken [InOrder], as they are needed,
// or drawn at random. Either way they go straight to a job, or into shards.
package images

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/parallel"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/store"
)

// Job is one rank's part in cutting patches.
type Job struct {
	Cut
	Ordered  bool   // the patches cover every pixel, and none is left out
	Channels int    // of a patch; 0 leaves it to Color and the images
	Dataset  string // within HDF5 files
	Scratch  string // for a file that cannot be read in pieces
	Seed     uint64

	Guard   *store.Guard
	Group   *consensus.Group
	Threads int
	Warn    func(error) // may be called from any thread
	// Stage is told when a part of this rank's work begins, and returns what counts its units.
	Stage func(name string, total int64) (done func(n int64))
}

// Listing is the files that some arguments stand for.
type Listing struct {
	*input.Listing
	Name string // for messages
}

// List searches files, folders and globs, and keeps outputs off what it finds. except may be nil.
func List(args []string, guard *store.Guard, except func(input.File) bool) (Listing, error) {
	found, err := input.FindImages(args)
	if err != nil {
		return Listing{}, err
	}
	if except != nil {
		found.Files = slices.DeleteFunc(found.Files, except)
	}
	l := Listing{found, args[0]}
	if len(args) > 1 {
		l.Name += " and the other inputs"
	}
	guard.Protect(l.Paths()...)
	return l, guard.CheckClaims()
}

// Paths are those of the files.
func (l Listing) Paths() (paths []string) {
	for _, f := range l.Files {
		paths = append(paths, f.Path)
	}
	return paths
}

// Corpus is the places for a patch in the files of all ranks. They are its rows: by file, and within each as in its grids.
// It keeps a few numbers for each file, and opens one again to cut it.
type Corpus struct {
	Job
	Listing
	Version uint32 // stands for the files as they are now, as in a store.Mark

	starts  []int64          // for each file its first row, and then the number of all
	images  []int64          // that each file has
	skipped int64            // files, or parts of them, that give no patch
	wide    bool             // patches have float64's digits
	luma    bool             // some image loses its colour
	behind  map[int][]string // further files with the pixels of those that this rank surveyed

	holed  atomic.Int64
	turn   sync.Mutex
	broken map[int]bool // files that failed as they were read
}

// Dim is the length of a patch.
func (c *Corpus) Dim() int { return c.Size.Cells() * c.Channels }

// Patch is what shards and models record.
func (c *Corpus) Patch() ckio.PatchInfo {
	return ckio.PatchInfo{Shape: ckio.PatchShape(c.Size, c.Channels), MeanRemoved: !c.KeepMean, Stride: c.gridSteps()[2], MinStd: c.MinStd}
}

// Positions counts the rows.
func (c *Corpus) Positions() int64 { return c.starts[len(c.Files)] }

func (c *Corpus) fileOf(row int64) int {
	return sort.Search(len(c.Files), func(file int) bool { return c.starts[file+1] > row })
}

// Share is this rank's equal part of the rows. With wholeFiles it is the files that begin there.
func (c *Corpus) Share(wholeFiles bool) store.Span {
	border := func(rank int) int64 {
		row := shareStart(c.Positions(), rank, c.Group.Size())
		if next, _ := slices.BinarySearch(c.starts, row); wholeFiles {
			return c.starts[next]
		}
		return row
	}
	return store.Span{First: border(c.Group.Rank()), End: border(c.Group.Rank() + 1)}
}

// eachSource visits, on all threads, the images of the files from first up to end that have rows.
// Threads go to the files first, since a picture is decoded by one. A stack among few files gets them all.
func (c *Corpus) eachSource(ctx context.Context, first, end int, visit func(ctx context.Context, s *source, threads int) error) error {
	return parallel.Each(ctx, c.Threads, parallel.Range(first, end, 1), func(ctx context.Context, file int) error {
		sources, err := c.reopen(file)
		if err != nil {
			return c.giveUp(file, err)
		}
		for _, s := range sources {
			err := visit(ctx, s, max(c.Threads/(end-first), 1))
			if s.Close(); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachBand visits those that begin in this rank's share.
func (c *Corpus) eachBand(ctx context.Context, stage string, visit func(*source, band) error) error {
	mine := c.Share(false)
	done := c.Stage(stage, mine.End-mine.First)
	return c.eachSource(ctx, c.fileOf(mine.First), c.fileOf(mine.End-1)+1, func(ctx context.Context, s *source, threads int) error {
		return parallel.Each(ctx, threads, s.bands(mine.First-s.row, mine.End-s.row, math.MaxInt), func(_ context.Context, b band) error {
			defer done(b.patches())
			return visit(s, b)
		})
	})
}

// giveUp notes a file that could not be read, unless the fault is the storage's.
func (c *Corpus) giveUp(file int, err error) error {
	if errors.Is(err, ckio.ErrStorage) {
		return err
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	if !c.broken[file] {
		c.broken[file] = true
		c.Warn(fmt.Errorf("passing over %w", err))
	}
	return nil
}

// Broken lists the files that this rank has found unreadable, by their numbers.
func (c *Corpus) Broken() []int {
	c.turn.Lock()
	defer c.turn.Unlock()
	return slices.Sorted(maps.Keys(c.broken))
}

// Recall takes what Broken gave in an earlier run.
func (c *Corpus) Recall(broken []int) {
	for _, file := range broken {
		if file < len(c.Files) {
			_ = c.giveUp(file, fmt.Errorf("%s: it could not be read before the pause", c.Files[file].Path)) // it is no failure of the storage
		}
	}
}

// Counts are of the images of all ranks.
type Counts struct {
	Images     int64 `json:"images"`      // pictures used; a stack counts its pages
	PassedOver int64 `json:"passed_over"` // broken or too small
}

// Tally also tells every rank which files are broken. It is collective, and no patch may be under way.
func (c *Corpus) Tally() (Counts, error) {
	broken, counts := make([]float64, len(c.Files)), Counts{PassedOver: c.skipped}
	for file := range c.broken {
		broken[file] = 1
	}
	err := c.Group.Max(broken)
	for file, images := range c.images {
		if broken[file] > 0 {
			c.broken[file] = true
			counts.PassedOver++
		} else {
			counts.Images += images
		}
	}
	return counts, err
}

// dropBroken numbers the rows again, without those of the broken files. It is collective.
func (c *Corpus) dropBroken() error {
	_, err := c.Tally()
	before := slices.Clone(c.starts)
	for file := range c.Files {
		if c.starts[file+1] = c.starts[file]; !c.broken[file] {
			c.starts[file+1] += before[file+1] - before[file]
		}
	}
	if err == nil && c.Positions() == 0 {
		return c.NoPatches()
	}
	return err
}

// Verify reads every pixel, and leaves the broken files out of the rows. It is collective.
func (c *Corpus) Verify(ctx context.Context) error {
	err := c.eachBand(ctx, "patches checked", func(s *source, b band) error {
		if err := s.check(b); err != nil {
			return c.giveUp(s.file, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.dropBroken()
}

// NoPatches is the error of a corpus that has none.
func (c *Corpus) NoPatches() error {
	return fmt.Errorf("%s gave no patch: every image is unreadable or smaller than %s", c.Name, c.Size)
}
