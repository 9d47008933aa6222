package job

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/checkpoint"
	"example.com/cksvd/io/store"
)

// Checkpointing is the settings of a job that can pause and resume.
type Checkpointing struct {
	Checkpoint      string        `scope:"rank" group:"Checkpoints" placeholder:"DIR" help:"Save here at intervals and on a signal. The same command resumes."`
	CheckpointEvery time.Duration `scope:"run" group:"Checkpoints" placeholder:"TIME" help:"The most work that a crash may lose. Default: 5m."`
}

func (c *Checkpointing) resolve() error {
	if c.CheckpointEvery != 0 && c.Checkpoint == "" {
		return setting.Errorf("<checkpoint-every> needs <checkpoint> DIR")
	}
	c.CheckpointEvery = cmp.Or(c.CheckpointEvery, 5*time.Minute)
	return nil
}

const noCheckpoint = -1

// checkpoints is one rank's part in saving and resuming a run.
type checkpoints struct {
	*Rank
	dir   string
	store *checkpoint.Store
	// writes is false on a rank whose state is the same as rank 0's and would go to the same folder.
	writes bool
	// sameData is the user's word that files with other times hold the same data.
	sameData bool
	// mayBeORMP lets a run that took the coder shortlist by default resume one that began when ormp was the default.
	mayBeORMP bool

	held    []*checkpoint.Checkpoint // newest first
	damaged []error
	found   int // files that an earlier run left for this rank
	saved   int // the iteration last saved or resumed from
}

// claim keeps the names of a checkpoint's files from inputs and outputs. It follows the job's other claims.
func (c *Checkpointing) claim(s *Setup) error {
	dir := OutputOf(c.Checkpoint, s.Task.Rank)
	if dir == "" {
		return nil
	}
	resumes := false // and so the first attempt has looked at what else lay there
	err := s.Guard.ClaimNames(dir, checkpoint.Names(), func(string) bool { resumes = true; return true })
	for _, pieces := range []store.Pieces{segmentsIn(s.Guard, dir, false), segmentsIn(s.Guard, dir, true)} {
		err = cmp.Or(err, s.Guard.ClaimNames(dir, pieces.Names(), func(path string) bool { return resumes || pieces.IsRecorded(path) }))
	}
	if err != nil {
		return setting.Errorf("<checkpoint>: %w", err)
	}
	return nil
}

// openCheckpoints waits for no other rank, so even the earliest pause knows whether the run was resumed.
func (r *Rank) openCheckpoints(dir string, statesDiffer bool) (*checkpoints, error) {
	dir, own := ckio.ForRank(dir, r.Task.Rank)
	writes := r.Reports() || own || statesDiffer
	c := &checkpoints{Rank: r, dir: dir, writes: writes, saved: noCheckpoint}
	var err error
	if c.store, err = checkpoint.Open(r.Guard, dir, r.Task.Rank); err != nil {
		return nil, setting.Errorf("<checkpoint>: %w", err)
	}
	if c.held, c.damaged, err = c.store.Load(); err != nil {
		return nil, setting.Errorf("<checkpoint>: %w", err)
	}
	c.found = len(c.held) + len(c.damaged)
	return c, nil
}

// save is collective, so that no checkpoint has anything from an input that changed on another rank.
func (c *checkpoints) save(state *checkpoint.Checkpoint) error {
	if err := c.Confirm(); err != nil {
		return err
	}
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
		c.Warnf("checkpoint %v; falling back to the one before", damage)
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
	c.held = nil // they are large
	if err != nil {
		return nil, err
	}
	if chosen != nil {
		c.saved = chosen.Iteration
		return chosen, c.checkUnchanged(chosen, now)
	}
	files := []float64{float64(c.found)}
	if err := c.Group.Max(files); err != nil {
		return nil, err
	}
	// With one file at most, the one before is the start of the run.
	if files[0] > 1 {
		return nil, fmt.Errorf("%s has no sound checkpoint that all ranks hold; remove it to start again", c.dir)
	}
	if files[0] == 1 && c.Task.Rank == 0 {
		c.Warnf("the first checkpoint in %s is not whole on all ranks; starting from the beginning", c.dir)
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
	root := slices.Index(newest, slices.Max(newest))
	// The arrays go piece by piece, so that no rank holds them twice.
	var outline struct {
		checkpoint.Checkpoint
		Lengths map[string]int
	}
	if root == c.Task.Rank {
		outline.Iteration, outline.Identity, outline.Lengths = mine.Iteration, mine.Identity, map[string]int{}
		for name, array := range mine.Arrays {
			outline.Lengths[name] = len(array)
		}
	}
	if err := BroadcastJSON(c.Group, root, &outline); err != nil {
		return nil, err
	}
	if root != c.Task.Rank {
		mine, c.held, outline.Arrays = &outline.Checkpoint, nil, map[string][]float64{}
		for name, length := range outline.Lengths {
			mine.Arrays[name] = make([]float64, length)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(mine.Arrays)) {
		for piece := range slices.Chunk(wire.View[byte](mine.Arrays[name]), 4<<20) {
			data, err := c.Group.Broadcast(root, piece)
			if err != nil {
				return nil, err
			}
			copy(piece, data)
		}
	}
	return mine, nil
}

// checkUnchanged refuses to resume a run whose identity differs from the saved one.
func (c *checkpoints) checkUnchanged(saved *checkpoint.Checkpoint, now identity) error {
	if c.mayBeORMP && saved.Identity["--coder"] == "ormp" {
		now = now.with(map[string]any{"--coder": "ormp"})
	}
	changes := now.changesFrom(saved.Identity)
	certain := slices.DeleteFunc(slices.Clone(changes), func(change string) bool { return strings.HasPrefix(change, timesOfFiles) })
	switch {
	case len(certain) > 0:
		return c.refusal(strings.Join(certain, ", "))
	case len(changes) > 0 && !c.sameData:
		return setting.Errorf("cannot resume from %s: the data is too large to compare, and its files have been written, replaced or touched; "+
			"if they were only copied or touched, add <same-data>", c.dir)
	}
	return nil
}

func (c *checkpoints) refusal(change string) error {
	return setting.Errorf("cannot resume from %s: %s; undo the change, or use another <checkpoint> folder", c.dir, change)
}
