package restore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/parallel"
)

// valuesAtOnce bounds the memory of the tiles that a rank works on side by side.
const valuesAtOnce = 3 << 20

// A sharedPlan serves this rank's tiles of one volume.
type sharedPlan struct {
	get     func() (*denoise.Plan, error)
	pending int
}

// restore does this rank's tiles. Small ones are done side by side, and a large one has all the threads.
func (r *run) restore(ctx context.Context, tasks []task) error {
	if len(tasks) == 0 {
		return nil
	}
	s, largest := r.settings, int64(0)
	if s.Threads = r.Threads; r.ShareDict {
		if err := r.learnShared(ctx, &s); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	for _, t := range tasks {
		largest = max(largest, t.costs[t.tile])
		if t.input == nil {
			t.input, t.plans = sync.OnceValues(func() (*input, error) { return r.reopen(t.file) }), map[int]*sharedPlan{}
		}
	}
	workers := min(r.Threads, len(tasks), max(1, int(valuesAtOnce/largest)))
	s.Threads = (r.Threads + workers - 1) / workers
	done := func(int64) {}
	if r.tiles() > 1 {
		label := "tiles"
		if r.Task.Size > 1 {
			label = fmt.Sprint("tiles of rank ", r.Task.Rank)
		}
		done, s.Stage = s.Stage(label, int64(len(tasks))), nil
	}
	return parallel.Each(ctx, workers, slices.Values(tasks), func(ctx context.Context, t task) error {
		defer done(1)
		return r.do(ctx, t, s)
	})
}

// do restores a tile, and after a file's last joins them, if no other rank has any.
func (r *run) do(ctx context.Context, t task, s denoise.Settings) error {
	in, err := t.input()
	if err == nil && !t.failed.Load() {
		err = r.restoreTile(ctx, t, in, s)
	}
	if err := r.passOver(ctx, t.file, err); err != nil || t.pending.Add(-1) > 0 || in == nil {
		return err
	}
	in.close()
	if t.plans = nil; t.shared || t.failed.Load() {
		return nil
	}
	return r.passOver(ctx, t.file, r.join(ctx, t.file))
}

func (r *run) restoreTile(ctx context.Context, t task, in *input, s denoise.Settings) error {
	plan, err := t.plan(ctx, in, s)
	if err != nil {
		return named(in, err)
	}
	tile, err := plan.Restore(ctx, in.tiles[t.tile%len(in.tiles)])
	if err != nil {
		return named(in, err)
	}
	if in.staysTransparent() {
		if err := in.discountTransparent(in.tile(t.tile), &tile); err != nil {
			return err
		}
	}
	if r.arrays != nil {
		return r.arrays.keepTile(in, t.tile, findingsOf(plan, tile), tile)
	}
	if err := r.keepTile(t.file, t.tile, findingsOf(plan, tile), tile.Values, in.floatWidth()); err != nil {
		return err
	}
	atomic.AddInt64(&r.restored, 1)
	return nil
}

// plan makes a volume's plan once, and forgets it when the volume's last tile has had it.
func (t task) plan(ctx context.Context, in *input, s denoise.Settings) (*denoise.Plan, error) {
	volume := t.tile / len(in.tiles)
	t.locked.Lock()
	p := t.plans[volume]
	if p == nil {
		p = &sharedPlan{sync.OnceValues(func() (*denoise.Plan, error) { return denoise.NewPlan(ctx, in.volume(volume), s) }), len(in.tiles)}
		t.plans[volume] = p
	}
	if p.pending--; p.pending == 0 {
		delete(t.plans, volume)
	}
	t.locked.Unlock()
	return p.get()
}

// named begins an error with the file's path, unless it does so already.
func named(in *input, err error) error {
	if strings.HasPrefix(err.Error(), in.Path) {
		return err
	}
	return fmt.Errorf("%s: %w", in.Path, err)
}
