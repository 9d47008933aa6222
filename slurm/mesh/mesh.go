// Package mesh keeps a TCP connection to each of a rank's neighbours in a graph.
//
// It carries the messages of package consensus, and floods two kinds of news
// along the same edges: a pause, after which the ranks can still talk, and a
// failure, after which they cannot. A neighbour that closes its connection or
// falls silent is a failure, so no wait is endless.
//
// A rank calls [Connect], does its main work, calls [Mesh.Settle], finishes
// (writes a checkpoint, say), and calls [Mesh.Close].
package mesh

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/cksvd/engine/consensus"
)

// Mesh is one rank's connections. Send, Receive, Exchange, Settle and Close belong to
// one goroutine at a time; the other methods to any.
type Mesh struct {
	config Config

	// work ends at a pause or a failure, alive only at a failure.
	work, alive       context.Context
	endWork, endAlive context.CancelCauseFunc
	closed            chan struct{}
	background        sync.WaitGroup
	waited            atomic.Int64 // a time.Duration
	scratch           []byte       // for numbers that are added as they arrive

	mu       sync.Mutex
	changed  sync.Cond // an inbox, or the state below
	links    map[int]*link
	failure  *Failure
	paused   *Paused
	settled  bool
	finished bool // all ranks are in Close, so a neighbour may leave
}

func newMesh(config Config) *Mesh {
	m := &Mesh{config: config, links: make(map[int]*link), closed: make(chan struct{}), scratch: make([]byte, scratchBytes)}
	m.changed.L = &m.mu
	m.alive, m.endAlive = context.WithCancelCause(context.Background())
	m.work, m.endWork = context.WithCancelCause(m.alive)
	m.background.Go(m.watch)
	return m
}

// Context is cancelled when any rank pauses or fails, with a [*Paused] or a
// [*Failure] as its cause. Called after Settle, it gives a context that only a
// failure cancels.
func (m *Mesh) Context() context.Context {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.settled {
		return m.alive
	}
	return m.work
}

// Waited returns the time spent in Send, Receive, Exchange and Settle since Connect returned.
func (m *Mesh) Waited() time.Duration { return time.Duration(m.waited.Load()) }

func (m *Mesh) countWait(start time.Time) { m.waited.Add(int64(time.Since(start))) }

// Pause interrupts the work of every rank that has not yet settled.
func (m *Mesh) Pause(signal syscall.Signal) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.paused == nil && m.failure == nil {
		m.paused = &Paused{signal}
		m.endWork(m.paused)
		m.announce()
	}
}

// Fail ends the run on every rank with err's text, unless it has failed already.
// input says that wrong usage or input is the cause. Close must still be called.
func (m *Mesh) Fail(err error, input bool) { m.fail(m.config.ownFailure(err, input)) }

func (m *Mesh) fail(f *Failure) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure == nil && !m.finished {
		m.failure = f
		m.endAlive(f)
		m.announce()
	}
}

// announce wakes all who wait for news. The caller holds mu.
func (m *Mesh) announce() {
	for _, l := range m.links {
		m.tell(l)
	}
	m.changed.Broadcast()
}

// interruption is why an exchange cannot go on, if it cannot. The caller holds mu.
func (m *Mesh) interruption() error {
	switch {
	case m.failure != nil:
		return m.failure
	case m.paused != nil && !m.settled:
		return m.paused
	}
	return nil
}

// Settle ends the main work. Every rank calls it, paused or not. It drops the
// messages of interrupted exchanges, after which exchanges work again and no
// pause breaks them. It fails only with a [*Failure]. A second call does nothing.
func (m *Mesh) Settle() error {
	defer m.countWait(time.Now())
	m.mu.Lock()
	defer m.mu.Unlock()
	// After a failure the mark could overtake the news, and be taken for the fault.
	if m.settled || m.failure != nil {
		return m.interruption()
	}
	m.settled = true
	m.listenToAll()
	// The pause goes first, or a neighbour would take the mark for a missing message.
	mark := appendFrame(m.pauseFrame(), kindSettled, nil)
	for _, l := range m.links {
		m.mu.Unlock()
		l.write(mark)
		m.mu.Lock()
	}
	for _, l := range m.links {
		for l.stale < 0 && m.failure == nil {
			m.changed.Wait()
		}
		l.inbox = l.inbox[max(l.stale, 0):]
	}
	return m.interruption()
}

// barrier returns once every rank has called it.
func (m *Mesh) barrier() error {
	return consensus.NewGroup(m.config.Graph, m.config.Rank, m).Sum(nil)
}

// Close waits until every rank has called it, since a launcher may kill all
// ranks once one exits, and then hangs up. If the run has failed, it only lets
// the neighbours hear why, and returns the [*Failure].
func (m *Mesh) Close() error {
	select {
	case <-m.closed:
		return errors.New("the mesh is already closed")
	default:
	}
	defer m.hangUp()
	if err := m.Settle(); err != nil {
		return err
	}
	if err := m.barrier(); err != nil {
		return err
	}
	m.update(func() { m.finished = true })
	// A neighbour still in the barrier would take a closed connection for a crash,
	// so each says when it is through. The work is done, whatever becomes of this.
	for _, l := range m.links {
		_ = m.Send(l.peer.Rank, nil)
	}
	for _, l := range m.links {
		_ = m.Receive(l.peer.Rank, nil)
	}
	return nil
}

// hangUp closes the connections. After a failure it first waits for the
// neighbours to repeat the news, since closing could discard it unread.
func (m *Mesh) hangUp() {
	if m.alive.Err() != nil {
		m.update(m.listenToAll)
		patience, cancel := context.WithTimeout(context.Background(), lastWords)
		defer cancel()
		for _, l := range m.links {
			for _, done := range []chan struct{}{l.spoken, l.heard} {
				select {
				case <-done:
				case <-patience.Done():
				}
			}
		}
	}
	close(m.closed)
	for _, l := range m.links {
		l.socket.Close()
	}
	m.background.Wait()
}
