package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/store"
)

// A file is an entry as the job stands.
type file struct {
	entry
	stamp  string
	mark   store.Mark
	source *store.Input // on a rank that has opened it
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
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if !f.failed.Load() {
			intact, err := r.ledger.Check(string(f.Name)) // not this file's own trouble: it ends the job
			if err != nil {
				return err
			}
			if err := r.passOver(ctx, f, r.examineFile(f, intact)); err != nil {
				return err
			}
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

func (r *run) examineFile(f *file, intact bool) error {
	in, err := r.reopen(f)
	if err != nil {
		return err
	}
	name, costs := string(f.Name), make([]int64, in.tileCount())
	var made outputNote
	if f.already = r.toFolder && intact && r.ledger.Note(name, &made) == nil && made.Stamp == f.stamp; f.already {
		f.costs = costs
		return r.ledger.DropPieces(name)
	}
	if out := r.ledger.Path(name); errors.Is(unix.Access(out, unix.W_OK), unix.EACCES) { // a rename would ignore that
		return fmt.Errorf("%s: its output %s is write-protected", f.In, out)
	}
	if err := r.foreseeRounding(in, r.ledger.Path(name)); err != nil {
		return err
	}
	for i := range costs {
		costs[i] = int64(in.tile(i).Size.Cells() * in.Channels)
	}
	kept, err := r.tilesOf(f).List()
	for _, tile := range kept {
		if damage := r.tilesOf(f).Note(tile, nil); damage != nil {
			r.Warnf("the finished tile %v; doing it again", damage)
		} else if tile.First < int64(len(costs)) {
			costs[tile.First] = 0
		}
	}
	if err = cmp.Or(err, r.ledger.KeepPieces(name, f.stamp)); err == nil {
		f.costs = costs
	}
	return err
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
	if tiles := r.tiles(); r.Reports() && max(tiles, 1) < int64(r.Task.Size) {
		r.Warnf("%s cannot keep %d ranks busy; fewer ranks with more threads each would be faster", words.Counted(tiles, "tile"), r.Task.Size)
	}
	if r.kept > 0 {
		r.Infof("resuming: an earlier run did %s", words.Counted(r.kept, "tile"))
	}
}
