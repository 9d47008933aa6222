// Package job runs whole jobs on one rank or many: it joins the ranks, opens the
// data, trains or codes, pauses and resumes, and writes the results.
//
// It parses no flag and knows no terminal, so a program and a library can both
// drive it. Messages do name settings as the command line spells them.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"time"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/slurm"
)

// errorPatience is how long a rank with bad input waits to tell the others, and so keeps its user waiting.
const errorPatience = 10 * time.Second

// A Job is work that every rank of a run takes part in.
type Job interface {
	// Prepare makes the quick checks that need no other rank, and returns the
	// settings that all ranks must share. It must not log.
	Prepare(task slurm.Task) (shared map[string]string, err error)
	// Work runs once all ranks have met. Its context ends when any rank is
	// interrupted or fails, and its error ends them all.
	Work(ctx context.Context, r *Rank) error
}

// Setup says where a job runs. The zero Setup is this process alone, on all its threads, in silence.
type Setup struct {
	Task     slurm.Task
	Network  slurm.Options // Run fills in Graph, Settings and BadInput
	Topology string        // a name or a file
	Seed     uint64        // for a random topology
	Threads  int
	Log      *slog.Logger
	Started  time.Time // from when time counts; by default, the call of Run
}

// Check is what Run finds wrong with a job before the ranks meet.
func (s *Setup) Check(job Job) error {
	s.Network.Settings, s.Network.BadInput = job.Prepare(s.Task)
	var err error
	s.Network.Graph, err = LoadGraph(cmp.Or(s.Topology, "auto"), s.Task.Size, s.Seed)
	return cmp.Or(s.Network.BadInput, err)
}

// Run runs a job as one of its ranks. The end of ctx pauses all ranks, as its
// cause says if that is a Signal, and else as SIGINT does.
func Run(ctx context.Context, s Setup, job Job) (err error) {
	s.Task.Size, s.Task.LocalRanks = max(s.Task.Size, 1), max(s.Task.LocalRanks, 1)
	s.Network.Timeout = cmp.Or(s.Network.Timeout, time.Minute)
	s.Started = cmp.Or(s.Started, time.Now())
	if s.Network.BadInput = s.Check(job); s.Network.BadInput != nil {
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
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		stop, _ := errors.AsType[Signal](context.Cause(ctx))
		m.Pause(cmp.Or(syscall.Signal(stop), syscall.SIGINT))
	})()
	usual := s.Task.Threads()
	r := &Rank{
		Task: s.Task, Graph: s.Network.Graph, Group: consensus.NewGroup(s.Network.Graph, s.Task.Rank, m),
		Threads: cmp.Or(s.Threads, usual), usualThreads: usual, topology: cmp.Or(s.Topology, "auto"), mesh: m,
		log: cmp.Or(s.Log, slog.New(slog.DiscardHandler)), watch: newStopwatch(s.Started, time.Since(joining), m.Waited),
	}
	return r.end(job.Work(m.Context(), r))
}

// LoadGraph returns the named topology, or the one in that file.
func LoadGraph(topology string, ranks int, seed uint64) (*graph.Graph, error) {
	if graph.Named(topology) {
		return graph.New(topology, ranks, seed)
	}
	file, err := os.Open(topology)
	if err != nil {
		return nil, fmt.Errorf("--topology takes auto, ring, line, star, complete, torus, random:P or a file: %w", err)
	}
	defer file.Close()
	g, err := graph.Parse(file, ranks)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", topology, err)
	}
	return g, nil
}
