package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/io/checkpoint"
)

const noCheckpoint = -1

// checkpoints is one rank's part in saving and resuming a run.
type checkpoints struct {
	dir   string
	store *checkpoint.Store
	group *consensus.Group
	// writes is false on a rank whose state is the same as rank 0's and would go to the same folder.
	writes bool

	held    []*checkpoint.Checkpoint // newest first
	damaged []error
	saved   int // the iteration last saved or resumed from
}

func openCheckpoints(dir string, group *consensus.Group, writes bool) (*checkpoints, error) {
	c := &checkpoints{dir: dir, group: group, writes: writes, saved: noCheckpoint}
	var err error
	if c.store, err = checkpoint.Open(dir, group.Rank()); err != nil {
		return nil, fmt.Errorf("--checkpoint: %w", err)
	}
	if c.held, c.damaged, err = c.store.Load(); err != nil {
		c.store.Close()
		return nil, fmt.Errorf("--checkpoint: %w", err)
	}
	return c, nil
}

// found is the number of files that an earlier run left for this rank.
func (c *checkpoints) found() int { return len(c.held) + len(c.damaged) }

func (c *checkpoints) save(state *checkpoint.Checkpoint) error {
	if c.writes && state.Iteration != c.saved {
		if err := c.store.Save(state, c.saved); err != nil {
			return exitError{exitFailed, fmt.Errorf("cannot save the checkpoint: %w", err)}
		}
	}
	c.saved = state.Iteration
	return nil
}

// choose returns the checkpoint that all ranks go on from, or nil for a new run. It is collective.
func (c *checkpoints) choose(exact bool, identity map[string]string) (*checkpoint.Checkpoint, error) {
	for _, damage := range c.damaged {
		warnf("checkpoint %v; falling back to the one before", damage)
	}
	// Another run's files must be refused even where they would not be chosen, or they would be overwritten.
	for _, held := range c.held {
		if err := c.checkUnchanged(held, identity); err != nil {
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
		return chosen, c.checkUnchanged(chosen, identity)
	}
	files := []float64{float64(c.found())}
	if err := c.group.Max(files); err != nil {
		return nil, err
	}
	// With one file at most, the one before is the start of the run.
	if files[0] > 1 {
		return nil, fmt.Errorf("%s has no sound checkpoint that all ranks hold; remove it to start again", c.dir)
	}
	if files[0] == 1 && c.group.Rank() == 0 {
		warnf("the first checkpoint in %s is not whole on all ranks; starting from the beginning", c.dir)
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
		if err := c.group.Max(bounds); err != nil {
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
	newest, err := c.group.Gather([]float64{iteration})
	if err != nil || slices.Max(newest) == noCheckpoint {
		return nil, err
	}
	var data []byte
	if slices.Index(newest, slices.Max(newest)) == c.group.Rank() {
		if data, err = mine.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	if data, err = broadcast(c.group, data); err != nil {
		return nil, err
	}
	chosen := new(checkpoint.Checkpoint)
	if err := chosen.UnmarshalBinary(data); err != nil {
		return nil, exitError{exitFailed, fmt.Errorf("the checkpoint from another rank: %w", err)}
	}
	return chosen, nil
}

// checkUnchanged refuses to resume a run whose identity differs from the saved one.
// A checkpoint from before the data was open says nothing about the data.
func (c *checkpoints) checkUnchanged(saved *checkpoint.Checkpoint, now map[string]string) error {
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(saved.Identity)) {
		if was := saved.Identity[name]; was != now[name] && now[name] != "" {
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", name, was, now[name]))
		}
	}
	if changes == nil {
		return nil
	}
	return fmt.Errorf("cannot resume from %s: %s; undo the change, or use another --checkpoint folder",
		c.dir, strings.Join(changes, ", "))
}
