package slurm

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/slurm/mesh"
)

// Options are what the user and the command add to a [Task].
type Options struct {
	mesh.Config // Join fills in the rank, its host, and how it reaches the others

	Rendezvous string // a folder that all ranks see; [Launch] and [Site] need none
	Output     string // what the job writes, or another path that is its alone; it tells jobs apart where the launcher does not
	Interface  string // the network interface to listen on; empty to choose one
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
		slog.Info(setting.Sprintf("rank %d of the %d of %s is still waiting for the others, for %v in all (<start-timeout>)",
			t.Rank, t.Size, t.Launcher, cmp.Or(options.StartTimeout, options.Timeout)))
	}).Stop()

	config := options.Config
	config.Rank, config.Host = t.Rank, t.Host()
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
