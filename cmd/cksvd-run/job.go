package main

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"syscall"
	"time"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/mesh"
	"example.com/cksvd/slurm"
)

const (
	// errorPatience is how long a rank with bad input waits to tell the others, and so keeps its user waiting.
	errorPatience = 10 * time.Second
	// failurePatience is how long a rank may take to clear up once the run has failed.
	failurePatience = 4 * time.Second
)

// jobSpec is a command that runs on several ranks.
type jobSpec struct {
	threads    threadsFlag
	seed       uint64 // for a random topology
	rendezvous string // the default of --rendezvous

	// prepare makes the quick checks that need no other rank, and returns the
	// settings that all ranks must share. It must not log.
	prepare func(task slurm.Task) (shared map[string]string, err error)
	// work runs once all ranks have met. Its context ends when any rank gets a
	// signal or fails, and its error ends them all.
	work func(ctx context.Context, j *job) error
}

// job is one rank's place among the others.
type job struct {
	task    slurm.Task
	graph   *graph.Graph
	group   *consensus.Group
	threads int
	watch   *stopwatch

	mesh    *mesh.Mesh
	settled bool
	// stopped is the outcome of a signal. Unlike a failure, it lets the ranks part in good order.
	stopped error
}

// run runs a job as one of its ranks, or as the parent of --ranks.
func (f rankFlags) run(ctx context.Context, spec jobSpec) error {
	task, err := f.task()
	if err != nil {
		return err
	}
	launches := task.Launcher == slurm.None && f.Ranks > 1
	if launches {
		task.Size = int(f.Ranks)
	}
	if task.Launcher != slurm.Peers {
		console.follower.Store(int64(task.Rank))
	}
	shared, badInput := spec.prepare(task)
	g, err := loadGraph(f.Topology, task.Size, spec.seed)
	if err != nil {
		badInput = cmp.Or(badInput, err)
		if g, err = graph.New("auto", task.Size, 0); err != nil { // the best guess at whom to tell
			return badInput
		}
	}
	switch {
	case badInput != nil && (launches || task.Size == 1):
		return badInput
	case launches:
		return launch(ctx, task.Size)
	}
	startTimeout := time.Duration(cmp.Or(f.StartTimeout, f.PeerTimeout))
	if badInput != nil {
		startTimeout = min(startTimeout, errorPatience)
	}
	joining := time.Now()
	m, err := task.Join(ctx, slurm.Options{
		Graph: g, Settings: shared, BadInput: badInput,
		Rendezvous: cmp.Or(f.Rendezvous, spec.rendezvous), Interface: f.Interface,
		Timeout: time.Duration(f.PeerTimeout), StartTimeout: startTimeout,
	})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		stop, _ := errors.AsType[signalled](context.Cause(ctx))
		m.Pause(syscall.Signal(stop))
	})()
	j := &job{
		task: task, graph: g, mesh: m, group: consensus.NewGroup(g, task.Rank, m),
		threads: cmp.Or(int(spec.threads.Threads), task.Threads()), watch: newStopwatch(time.Since(joining), m.Waited),
	}
	// With none to spare, Go's scheduler takes the processor from a thread that is in CBLAS, and wakes another in vain.
	runtime.GOMAXPROCS(j.threads + 2)
	work := m.Context()
	context.AfterFunc(work, func() { abandonAfterFailure(work) })
	return j.end(spec.work(work, j))
}

// abandonAfterFailure ends a rank that another's failure finds in a step it
// cannot interrupt, such as one huge product or a read from a hung disk.
func abandonAfterFailure(work context.Context) {
	if failure, ok := errors.AsType[*mesh.Failure](context.Cause(work)); ok {
		time.Sleep(failurePatience)
		exit(work, failure)
	}
}

// launchAdvice warns where the number of ranks is not what the user seems to expect.
func (f rankFlags) launchAdvice(j *job) {
	switch {
	case j.task.Unused > 0:
		warnf("Slurm allocated %d tasks, but this is one process: put srun before the command", j.task.Unused)
	case j.task.Rank == 0 && f.Ranks != 0 && int(f.Ranks) != j.task.Size:
		warnf("--ranks %d is ignored: %s started %s", f.Ranks, j.task.Launcher, counted(j.task.Size, "rank"))
	}
}

// settle ends the work that a signal can interrupt, which returned err. If that
// is nil or a pause, the ranks can exchange again, and j.stopped is set on
// all if a signal cut any of them short. It is collective.
func (j *job) settle(err error) error {
	j.settled = true
	signal := []float64{0}
	if paused, ok := errors.AsType[*mesh.Paused](err); ok {
		signal[0] = float64(paused.Signal)
	} else if err != nil {
		return err
	}
	if err := j.mesh.Settle(); err != nil {
		return err
	}
	if err := j.group.Max(signal); err != nil || signal[0] == 0 {
		return err
	}
	j.stopped = signalled(signal[0])
	return nil
}

// end parts from the other ranks, and returns the job's outcome.
func (j *job) end(err error) error {
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(j.mesh.Context()), err)
	}
	if !j.settled {
		err = j.settle(err)
	}
	if err != nil {
		j.mesh.Fail(err, exitCode(err) == exitInput)
	}
	failure := j.mesh.Close()
	switch {
	case err != nil && j.task.Size == 1:
		return err
	case failure != nil:
		return failure
	case j.stopped != nil && !j.reports():
		return exitError{code: exitCode(j.stopped)}
	}
	return j.stopped
}

// reports is true of the rank that speaks for the job: rank 0, or any separate site.
func (j *job) reports() bool { return j.task.Rank == 0 || j.task.Launcher == slurm.Peers }

// barrier returns once every rank has called it.
func (j *job) barrier() error { return j.group.Sum(nil) }
