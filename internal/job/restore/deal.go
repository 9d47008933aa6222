package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine/words"
)

// A file is an entry as the job stands.
type file struct {
	entry
	// costs has the values of each tile that is left, and 0 for each that is done.
	costs    []int64
	already  bool // an earlier run wrote the output
	finished bool
	failed   atomic.Bool
	// joiner is the rank that writes the output. If shared, it must wait for other ranks' tiles.
	joiner int
	shared bool

	input   func() (*input, error) // opens it once
	pending atomic.Int64           // of this rank's tiles
	plans   map[int]*sharedPlan    // by volume
	locked  sync.Mutex
}

// examine finds out what is left to do. Each rank looks at a share of the files, and all learn the outcome.
func (r *run) examine(ctx context.Context) error {
	const failed = -1
	counts, already := make([]int64, len(r.files)), make([]int64, len(r.files))
	for i := r.Task.Rank; i < len(r.files); i += r.Task.Size {
		f := r.files[i]
		if err := interrupted(ctx); err != nil {
			return err
		}
		if err := r.passOver(f, r.examineFile(f)); err != nil {
			return err
		}
		if counts[i] = int64(len(f.costs)); f.failed.Load() {
			counts[i] = failed
		} else if f.already {
			already[i] = 1
		}
	}
	if err := errors.Join(r.Group.SumIntegers(counts), r.Group.SumIntegers(already)); err != nil {
		return err
	}
	var costs []int64
	for i, f := range r.files {
		f.already, f.finished = already[i] > 0, already[i] > 0
		f.failed.Store(counts[i] == failed)
		if i%r.Task.Size != r.Task.Rank {
			f.costs = make([]int64, max(counts[i], 0))
		}
		costs = append(costs, f.costs...)
	}
	if err := r.Group.SumIntegers(costs); err != nil {
		return err
	}
	for _, f := range r.files {
		f.costs, costs = costs[:len(f.costs)], costs[len(f.costs):]
		for _, cost := range f.costs {
			r.kept += 1 - min(cost, 1)
		}
	}
	return nil
}

func (r *run) examineFile(f *file) error {
	in, err := r.open(f.entry)
	if err != nil {
		return err
	}
	if f.already = r.toFolder && r.state.isWritten(f.entry); f.already {
		f.costs = make([]int64, in.tileCount())
		return r.state.dropTiles(f.entry)
	}
	if errors.Is(unix.Access(string(f.Out), unix.W_OK), unix.EACCES) { // a rename would ignore that
		return fmt.Errorf("%s: its output %s is write-protected", f.In, f.Out)
	}
	kept, err := r.state.keptTiles(f.entry)
	if err != nil {
		return err
	}
	f.costs = make([]int64, in.tileCount())
	for i := range f.costs {
		if !kept[i] {
			f.costs[i] = int64(in.tile(i).Size.Cells() * in.Channels)
		}
	}
	return nil
}

func (r *run) tiles() (n int64) {
	for _, f := range r.files {
		n += int64(len(f.costs))
	}
	return n
}

// A task is one tile of a file.
type task struct {
	*file
	tile int
}

// deal gives each rank a run of the tiles that are left, of about equal cost, and returns this
// rank's. In runs, few files are shared, and few ranks learn the same volume's dictionary.
func (r *run) deal() (mine []task) {
	var total, before float64
	for _, f := range r.files {
		for _, cost := range f.costs {
			total += float64(cost)
		}
	}
	for i, f := range r.files {
		f.joiner = i % r.Task.Size // if all its tiles are done
		first := slices.IndexFunc(f.costs, func(cost int64) bool { return cost > 0 })
		for tile, cost := range f.costs {
			if cost == 0 {
				continue
			}
			owner := int((before + float64(cost)/2) / total * float64(r.Task.Size))
			if before += float64(cost); tile == first {
				f.joiner = owner
			}
			if f.shared = owner != f.joiner; owner == r.Task.Rank {
				mine = append(mine, task{f, tile})
				f.pending.Add(1)
			}
		}
	}
	return mine
}

func (r *run) announce() {
	if tiles := r.tiles(); tiles > 1 || r.toFolder {
		r.Infof("%s in %s, on %s of %s", words.Counted(len(r.files), "file"), words.Counted(tiles, "tile"),
			words.Counted(r.Task.Size, "rank"), words.Counted(r.Threads, "thread"))
	}
	if tiles := r.tiles(); r.Reports() && tiles < int64(r.Task.Size) {
		r.Warnf("%s cannot keep %d ranks busy; fewer ranks with more threads each would be faster", words.Counted(tiles, "tile"), r.Task.Size)
	}
	if r.kept > 0 {
		r.Infof("resuming: an earlier run did %s", words.Counted(r.kept, "tile"))
	}
}
