// Package job runs whole jobs on one rank or many: it joins the ranks, opens the
// data, trains or codes, pauses and resumes, and writes the results.
//
// It knows no terminal, so a program and a library can both drive it. A job is a struct whose
// fields are its settings, as package setting describes.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
	"example.com/cksvd/slurm"
)

// errorPatience is how long a rank with bad input waits to tell the others, and so keeps its user waiting.
const errorPatience = 10 * time.Second

// A Job is work that every rank of a run takes part in. It runs once.
type Job interface {
	// Prepare makes the quick checks that need no other rank. It returns what all ranks
	// must share besides the job's declared settings, or in their place. It must not log.
	Prepare(s *Setup) (shared map[string]any, err error)
	// Work runs once all ranks have met. Its context ends when any rank is
	// interrupted or fails, and its error ends them all.
	Work(ctx context.Context, r *Rank) error
}

// A Command is a Job that users run by its name.
type Command interface {
	Job
	Outline() Outline
}

// An Outline is what a front must know of a job before it runs.
type Outline struct {
	Output     string // the one file that the job writes, if so; no other job may write it meanwhile
	Rendezvous string // a folder that all ranks see; by default, that of Output
	Seed       uint64 // for a random topology
	Resumes    bool   // a signal pauses it, even with no checkpoint given
	Advises    bool   // it tells itself of the rank's CPUs and BLAS, so the front need not
	// Result points to what a success or a Shortfall will leave on the rank that reports. It is
	// given to users as JSON, or by its String method if it has one.
	Result any
}

// Setup says where a job runs. The zero Setup is this process alone, on all its threads, in silence.
type Setup struct {
	Task     slurm.Task
	Network  slurm.Options // Run fills in Graph, Settings and BadInput
	Topology string        // a name or a file
	Seed     uint64        // for a random topology
	Threads  int
	Others   Others
	Guard    *store.Guard // Check makes it, for Prepare to name the inputs and claim the outputs
	Listener Listener
	// Around, if set, runs in place of the job's Work, which it must call.
	Around  func(context.Context, *Rank) error
	Started time.Time // from when time counts; by default, the call of Run
}

// A Listener hears how a job goes. Each function may be nil.
type Listener struct {
	Info func(string)
	// Warn gets an error, so that setting.Spell can word it. It may be called from any thread.
	Warn func(error)
	// Stage begins a part of the work of so many units, or of 0 if they are unknown. Any thread may call add.
	Stage func(name string, total int64) (add func(units int64))
	// Iteration is called after each one of a training, on the goroutine of Run.
	Iteration func(Status)
}

// Check is what Run finds wrong with a job before the ranks meet.
func (s *Setup) Check(job Job) error {
	var more map[string]any
	if more, s.Network.BadInput = s.prepare(job); s.Network.BadInput == nil && s.Task.Size > 1 {
		s.Network.Settings = identityOf(job, setting.Run).with(more)
	}
	var err error
	s.Network.Graph, err = LoadGraph(cmp.Or(s.Topology, "auto"), s.Task.Size, s.Seed)
	return cmp.Or(s.Network.BadInput, err)
}

func (s *Setup) prepare(job Job) (map[string]any, error) {
	s.Guard = ckio.NewGuard()
	s.Protect(s.Others.Inputs...)
	if err := s.Claim(s.Others.Output); err != nil {
		return nil, err
	}
	shared, err := job.Prepare(s)
	if err != nil {
		return nil, err
	}
	return shared, s.Guard.CheckClaims()
}

// Run runs a job as one of its ranks. The end of ctx pauses all ranks, as its
// cause says if that is a Signal, and else as SIGINT does.
func Run(ctx context.Context, s Setup, job Job) (err error) {
	s.Task.Size, s.Task.LocalRanks = max(s.Task.Size, 1), max(s.Task.LocalRanks, 1)
	s.Network.Timeout = cmp.Or(s.Network.Timeout, time.Minute)
	s.Started = cmp.Or(s.Started, time.Now())
	if s.Network.BadInput = s.Check(job); s.Network.BadInput == nil {
		s.Network.BadInput = s.Guard.Begin()
	}
	defer s.Guard.Release()
	if s.Network.BadInput != nil {
		if s.Network.Graph == nil {
			s.Network.Graph, err = graph.New("auto", s.Task.Size, 0) // the best guess at whom to tell
		}
		if s.Task.Size == 1 || err != nil {
			return s.Network.BadInput
		}
		s.Network.StartTimeout = min(cmp.Or(s.Network.StartTimeout, s.Network.Timeout), errorPatience)
	}
	joining := time.Now()
	m, err := s.Task.Join(ctx, s.Network)
	if explainer, ok := job.(interface{ ExplainUnmet(*Setup, error) error }); ok && Failed(err) {
		return explainer.ExplainUnmet(&s, err)
	} else if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		stop, _ := errors.AsType[Signal](context.Cause(ctx))
		m.Pause(cmp.Or(syscall.Signal(stop), syscall.SIGINT))
	})()
	usual := s.Task.Threads()
	r := &Rank{
		Task: s.Task, Guard: s.Guard, Graph: s.Network.Graph, Group: consensus.NewGroup(s.Network.Graph, s.Task.Rank, m),
		Threads: cmp.Or(s.Threads, usual), usualThreads: usual, topology: cmp.Or(s.Topology, "auto"), mesh: m,
		listener: s.Listener, watch: newStopwatch(s.Started, time.Since(joining), m.Waited),
	}
	if s.Around == nil {
		s.Around = job.Work
	}
	work, stop := context.WithCancelCause(m.Context())
	defer stop(nil)
	go func() { stop(s.Guard.Patrol(work)) }()
	return r.end(s.Around(work, r))
}

// LoadGraph returns the named topology, or the one in that file.
func LoadGraph(topology string, ranks int, seed uint64) (*graph.Graph, error) {
	if graph.Named(topology) {
		return graph.New(topology, ranks, seed)
	}
	file, err := os.Open(topology)
	if err != nil {
		return nil, setting.Errorf("<topology> takes auto, ring, line, star, complete, torus, random:P or a file: %w", err)
	}
	defer file.Close()
	g, err := graph.Parse(file, ranks)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", topology, err)
	}
	return g, nil
}

// Seeded is the setting of a job that draws at random.
type Seeded struct {
	Seed uint64 `scope:"run" default:"1" help:"Fixes every random draw."`
}
