package job

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/io/checkpoint"
)

const noCheckpoint = -1

// checkpoints is one rank's part in saving and resuming a run.
type checkpoints struct {
	*Rank
	dir   string
	store *checkpoint.Store
	// writes is false on a rank whose state is the same as rank 0's and would go to the same folder.
	writes bool

	held    []*checkpoint.Checkpoint // newest first
	damaged []error
	saved   int // the iteration last saved or resumed from
}

func (r *Rank) openCheckpoints(dir string, writes bool) (*checkpoints, error) {
	c := &checkpoints{Rank: r, dir: dir, writes: writes, saved: noCheckpoint}
	var err error
	if c.store, err = checkpoint.Open(dir, r.Task.Rank); err != nil {
		return nil, fmt.Errorf("--checkpoint: %w", err)
	}
	r.releases = append(r.releases, c.store.Close)
	if c.held, c.damaged, err = c.store.Load(); err != nil {
		return nil, fmt.Errorf("--checkpoint: %w", err)
	}
	return c, nil
}

// found is the number of files that an earlier run left for this rank.
func (c *checkpoints) found() int { return len(c.held) + len(c.damaged) }

func (c *checkpoints) save(state *checkpoint.Checkpoint) error {
	if c.writes && state.Iteration != c.saved {
		if err := c.store.Save(state, c.saved); err != nil {
			return failure{fmt.Errorf("cannot save the checkpoint: %w", err)}
		}
	}
	c.saved = state.Iteration
	return nil
}

// choose returns the checkpoint that all ranks go on from, or nil for a new run. It is collective.
func (c *checkpoints) choose(exact bool, now identity) (*checkpoint.Checkpoint, error) {
	for _, damage := range c.damaged {
		c.warnf("checkpoint %v; falling back to the one before", damage)
	}
	// Another run's files must be refused even where they would not be chosen, or they would be overwritten.
	for _, held := range c.held {
		if err := c.checkUnchanged(held, now); err != nil {
			return nil, err
		}
	}
	choose := c.newestOfAll
	if exact {
		choose = c.newestOfAny
	}
	chosen, err := choose()
	if err != nil {
		return nil, err
	}
	if chosen != nil {
		c.saved = chosen.Iteration
		return chosen, c.checkUnchanged(chosen, now)
	}
	files := []float64{float64(c.found())}
	if err := c.Group.Max(files); err != nil {
		return nil, err
	}
	// With one file at most, the one before is the start of the run.
	if files[0] > 1 {
		return nil, fmt.Errorf("%s has no sound checkpoint that all ranks hold; remove it to start again", c.dir)
	}
	if files[0] == 1 && c.Task.Rank == 0 {
		c.warnf("the first checkpoint in %s is not whole on all ranks; starting from the beginning", c.dir)
	}
	return nil, nil
}

// newestUpTo returns this rank's newest checkpoint that is not after limit, and its iteration.
func (c *checkpoints) newestUpTo(limit int) (*checkpoint.Checkpoint, float64) {
	for _, held := range c.held {
		if held.Iteration <= limit {
			return held, float64(held.Iteration)
		}
	}
	return nil, noCheckpoint
}

// newestOfAll is for ranks whose states differ: each needs its own file of one iteration.
func (c *checkpoints) newestOfAll() (*checkpoint.Checkpoint, error) {
	for limit := math.MaxInt; ; {
		mine, iteration := c.newestUpTo(limit)
		bounds := []float64{iteration, -iteration}
		if err := c.Group.Max(bounds); err != nil {
			return nil, err
		}
		if bounds[0] == -bounds[1] {
			return mine, nil
		}
		limit = int(-bounds[1])
	}
}

// newestOfAny is for ranks that share one state: whoever has the newest hands it to the rest.
func (c *checkpoints) newestOfAny() (*checkpoint.Checkpoint, error) {
	mine, iteration := c.newestUpTo(math.MaxInt)
	newest, err := c.Group.Gather([]float64{iteration})
	if err != nil || slices.Max(newest) == noCheckpoint {
		return nil, err
	}
	var data []byte
	root := slices.Index(newest, slices.Max(newest))
	if root == c.Task.Rank {
		if data, err = mine.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	if data, err = c.Group.Broadcast(root, data); err != nil {
		return nil, err
	}
	chosen := new(checkpoint.Checkpoint)
	if err := chosen.UnmarshalBinary(data); err != nil {
		return nil, failure{fmt.Errorf("the checkpoint from another rank: %w", err)}
	}
	return chosen, nil
}

// checkUnchanged refuses to resume a run whose identity differs from the saved one.
func (c *checkpoints) checkUnchanged(saved *checkpoint.Checkpoint, now identity) error {
	changes := now.changesFrom(saved.Identity)
	if changes == nil {
		return nil
	}
	return fmt.Errorf("cannot resume from %s: %s; undo the change, or use another --checkpoint folder",
		c.dir, strings.Join(changes, ", "))
}
