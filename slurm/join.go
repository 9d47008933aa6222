package slurm

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/slurm/mesh"
)

// Options are what the user and the command add to a [Task].
type Options struct {
	Graph    *graph.Graph      // of the task's Size
	Settings map[string]string // must be the same on all ranks; a mismatch is reported by these names
	BadInput error             // if set, the rank joins only to end all ranks with this error

	Rendezvous string // a folder that all ranks see; [Launch] and [Site] need none
	Output     string // what the job writes, or another path that is its alone; it tells jobs apart where the launcher does not
	Interface  string // the network interface to listen on; empty to choose one

	Timeout      time.Duration // how long a neighbour may be silent
	StartTimeout time.Duration // how long a rank may take to start; 0 for Timeout
}

// signalGrace is how long Join goes on after its context has ended.
const signalGrace = 2 * time.Second

// quietWait is how long Join waits for other ranks before it says so.
const quietWait = 10 * time.Second

// Join connects the task to its neighbours, and returns when all ranks have.
// A process of [Launch] may call it only once, and should do so before any long
// work, since it gets no signals until then.
//
// If ctx ends meanwhile, Join goes on for a moment, so that a signal at the very
// start can still pause all ranks in good order.
func (t Task) Join(ctx context.Context, options Options) (*mesh.Mesh, error) {
	patient, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(signalGrace, func() { cancel(context.Cause(ctx)) })
	})()

	defer time.AfterFunc(quietWait, func() {
		slog.Info(setting.Errorf("rank %d of the %d of %s is still waiting for the others, for %v in all (<start-timeout>)",
			t.Rank, t.Size, t.Launcher, cmp.Or(options.StartTimeout, options.Timeout)).Error())
	}).Stop()

	config := mesh.Config{
		Graph: options.Graph, Rank: t.Rank, Host: t.Host(), Settings: options.Settings, BadInput: options.BadInput,
		Timeout: options.Timeout, StartTimeout: options.StartTimeout,
	}
	var err error
	switch {
	case t.Launcher == Local:
		err = inherit(&config)
	case t.Size == 1:
	case t.Launcher == Peers:
		err = t.listenAsSite(patient, &config, options.Interface)
	default:
		err = t.rendezvous(patient, &config, options)
	}
	if err != nil {
		return nil, err
	}
	return mesh.Connect(patient, config)
}
