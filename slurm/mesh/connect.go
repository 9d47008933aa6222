package mesh

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"example.com/cksvd/engine/graph"
)

// Config says who a rank is and where its neighbours are.
type Config struct {
	Graph *graph.Graph
	Rank  int
	Host  string // this machine, for messages

	// Of two neighbours the higher rank dials the lower, trying each of its
	// Addresses in turn. The Listener is closed once all have connected.
	Listener  net.Listener
	Addresses map[int][]string

	Secret   []byte            // never sent
	Encrypt  bool              // with TLS 1.3
	Settings map[string]string // must be the same on all ranks

	// BadInput, if set, is why this rank cannot take part. It connects only to
	// tell the others, and all fail with it.
	BadInput error

	Timeout      time.Duration // how long a neighbour may be silent
	StartTimeout time.Duration // how long a neighbour may take to start; 0 for Timeout

	dial func(ctx context.Context, network, address string) (net.Conn, error) // nil for the system's
}

const (
	// linger is how long a rank that has failed still waits for neighbours to tell.
	linger = 2 * time.Second
	// quietWait is how long a rank waits for its neighbours before it says so.
	quietWait = 3 * time.Second
)

// Connect returns once every rank of the graph has reached all its neighbours
// and agrees with them on the settings. Ranks may start in any order. The error
// is a [*Failure] or the cause of ctx, which has no say once Connect has returned.
func Connect(ctx context.Context, config Config) (*Mesh, error) {
	m, err := connect(ctx, config, config.hello())
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { m.Fail(context.Cause(ctx), false) })
	err = m.barrier()
	if !stop() {
		m.Fail(context.Cause(ctx), false) // the other goroutine may not have come to it
		err = context.Cause(ctx)
	}
	// Only a rank that has passed the barrier can pause, so then all are connected.
	if _, paused := errors.AsType[*Paused](err); err != nil && !paused {
		m.hangUp()
		return nil, err
	}
	m.waited.Store(0)
	return m, nil
}

// joining is a mesh while its links are being made.
type joining struct {
	*Mesh
	hello    *hello
	ctx      context.Context
	stop     context.CancelFunc
	attempts sync.WaitGroup

	// Mesh.mu guards the rest.
	obstacles map[int]error // the last error in dialing each rank
	refused   string        // the last address that dialed with another secret
	confused  bool          // ranks disagree on who their neighbours are
}

// connect makes this rank's links.
func connect(ctx context.Context, config Config, mine *hello) (*Mesh, error) {
	patience := cmp.Or(config.StartTimeout, config.Timeout)
	j := &joining{Mesh: newMesh(config), hello: mine, obstacles: make(map[int]error)}
	j.ctx, j.stop = context.WithTimeout(ctx, patience)
	if mine.Failure != nil {
		j.fail(mine.Failure)
	}
	neighbours := config.Graph.Neighbours(config.Rank)
	if len(neighbours) == 0 {
		j.stop()
	}
	for _, rank := range neighbours {
		if rank < config.Rank {
			j.attempts.Go(func() { j.dial(rank) })
		}
	}
	if config.Listener != nil {
		j.attempts.Go(j.accept)
	}
	j.wait()
	if config.Listener != nil {
		config.Listener.Close()
	}
	j.attempts.Wait()

	if ctx.Err() != nil {
		j.Fail(context.Cause(ctx), false)
		j.hangUp()
		return nil, context.Cause(ctx)
	}
	if len(j.links) < len(neighbours) {
		j.fail(j.absence(patience))
	}
	if err := context.Cause(j.alive); err != nil {
		j.hangUp()
		return nil, err
	}
	return j.Mesh, nil
}

// wait returns when all links stand, or there is no use in waiting for more.
func (j *joining) wait() {
	defer j.stop()
	defer time.AfterFunc(quietWait, j.explainWait).Stop()
	select {
	case <-j.ctx.Done():
		return
	case <-j.alive.Done():
	}
	// Wrong input is worth telling a site that starts late. After a loss, haste matters more.
	j.mu.Lock()
	if j.confused || !j.failure.Input {
		defer time.AfterFunc(linger, j.stop).Stop()
	}
	j.mu.Unlock()
	<-j.ctx.Done()
}

// admit takes over a link whose far end knows the secret. dialed is the rank
// that was meant, or -1 if the far end dialed.
func (j *joining) admit(l *link, dialed int) {
	c, peer := &j.config, &l.peer
	neighbours := c.Graph.Neighbours(c.Rank)
	expected := peer.Rank == dialed || dialed < 0 && peer.Rank > c.Rank && slices.Contains(neighbours, peer.Rank)
	j.update(func() { j.confused = j.confused || !expected || peer.Graph != j.hello.Graph })
	switch different := differences(j.hello, peer); {
	case peer.Failure != nil:
		j.fail(peer.Failure)
	case different != "":
		j.fail(c.failure(true, "%s", different))
	case !expected:
		j.fail(c.failure(true, "%s and %s did not expect each other: give every site its own rank, and the same peers in the same order", j.hello.name(), peer.name()))
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	if !expected || j.links[peer.Rank] != nil {
		// The latecomer fails, and the run goes on unless it has failed already.
		why := cmp.Or(j.failure, c.failure(true, "rank %d has already joined: give every site its own rank", peer.Rank))
		_, _ = l.writer.Write(jsonFrame(kindFailure, why))
		l.socket.Close()
		return
	}
	j.start(l)
	if len(j.links) == len(neighbours) {
		j.stop()
	}
}
