package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/store"
	"example.com/cksvd/slurm"
	"example.com/cksvd/slurm/mesh"
)

// A Rank is one process's place among the others.
type Rank struct {
	Task    slurm.Task
	Graph   *graph.Graph
	Group   *consensus.Group
	Threads int
	Guard   *store.Guard // gives every output
	// Stopped is the outcome of a signal, after Settle. Unlike a failure, it lets the ranks part in good order.
	Stopped error

	// usualThreads is the default of Threads, as found before the program could change GOMAXPROCS.
	usualThreads int
	// among is how many ranks the job has, if this one works apart from them.
	among int

	topology string
	listener Listener
	watch    *stopwatch
	mesh     *mesh.Mesh
	settled  bool
	lacking  error    // a Shortfall
	releases []func() // of files and mapped memory, when the job ends
}

// Settle ends the work that a signal can interrupt, which returned err. If that
// is nil or a pause, the ranks can exchange again, and r.Stopped is set on
// all if a signal cut any of them short. It is collective.
func (r *Rank) Settle(err error) error {
	r.settled = true
	if changed := r.Guard.CheckInputs(); changed != nil && !Failed(err) { // which may well be the cause of err
		return changed
	}
	signal := []float64{0}
	if paused, ok := errors.AsType[*mesh.Paused](r.causeOf(err)); ok {
		signal[0] = float64(paused.Signal)
	} else if err != nil {
		return r.causeOf(err)
	}
	if err := r.mesh.Settle(); err != nil {
		return err
	}
	if err := r.Group.Max(signal); err != nil || signal[0] == 0 {
		return err
	}
	r.Stopped = Signal(signal[0])
	return nil
}

func (r *Rank) causeOf(err error) error {
	if errors.Is(err, context.Canceled) {
		return cmp.Or(context.Cause(r.mesh.Context()), err)
	}
	return err
}

// end parts from the other ranks, and returns the job's outcome.
func (r *Rank) end(err error) error {
	if err = r.causeOf(err); !r.settled {
		err = r.Settle(err)
	}
	if err != nil {
		r.mesh.Fail(err, !Failed(err))
	}
	failure := r.mesh.Close()
	for _, release := range r.releases {
		release()
	}
	if err != nil && r.Task.Size == 1 {
		return err
	}
	return cmp.Or(failure, r.Stopped, r.lacking)
}

// FallShort makes Run end with a Shortfall, on the rank that reports, unless err is nil. The job goes on with the rest.
// The other ranks succeed, since a launcher may end all once one has failed, before the result is printed.
func (r *Rank) FallShort(err error) {
	if err != nil && r.lacking == nil && r.Reports() {
		r.lacking = Shortfall{err}
	}
}

// Reports is true of the rank that speaks for the job: rank 0, or any separate site.
func (r *Rank) Reports() bool { return r.Task.Rank == 0 || r.Task.Launcher == slurm.Peers }

// Barrier returns once every rank has called it.
func (r *Rank) Barrier() error { return r.Group.Sum(nil) }

// BroadcastJSON replaces *value with that of the rank root. It is collective.
func BroadcastJSON[V any](group *consensus.Group, root int, value *V) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if text, err = group.Broadcast(root, text); err != nil || group.Rank() == root {
		return err
	}
	*value = *new(V)
	return json.Unmarshal(text, value)
}

// Infof logs a line.
func (r *Rank) Infof(format string, args ...any) {
	if r.listener.Info != nil {
		r.listener.Info(setting.Sprintf(format, args...))
	}
}

// Warn tells of a result that may be poor, unless the warning is nil.
func (r *Rank) Warn(warning error) {
	if warning != nil && r.listener.Warn != nil {
		r.listener.Warn(warning)
	}
}

// Warnf names settings as setting.Errorf does.
func (r *Rank) Warnf(format string, args ...any) { r.Warn(setting.Errorf(format, args...)) }

// WarnOnce is for what all ranks find alike.
func (r *Rank) WarnOnce(warnings ...error) {
	for _, warning := range warnings {
		if r.Reports() {
			r.Warn(warning)
		}
	}
}

// Stage is as in a Listener.
func (r *Rank) Stage(name string, total int64) (add func(units int64)) {
	if r.listener.Stage == nil {
		return func(int64) {}
	}
	return r.listener.Stage(name, total)
}

// Seconds is the time since the job began.
func (r *Rank) Seconds() float64 { return time.Since(r.watch.started).Seconds() }
