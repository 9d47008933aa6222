package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/cksvd/engine/consensus/wire"
)

const scratchBytes = 128 << 10

// Send passes v to a neighbour. Two ranks may send each other any amount at once.
func (m *Mesh) Send(to int, v []float64) error {
	return m.Exchange(to, [][]byte{wire.View[byte](v)}, nil)
}

// Receive fills v with a neighbour's next message, which must be as long.
func (m *Mesh) Receive(from int, v []float64) error {
	return m.Exchange(from, nil, wire.Destination{{Bytes: wire.View[byte](v)}})
}

// Exchange is Send and Receive at once and without copies. It makes the mesh the [consensus.Links] of its rank.
func (m *Mesh) Exchange(neighbour int, out [][]byte, in wire.Destination) error {
	defer m.countWait(time.Now())
	l := m.link(neighbour)
	var received chan error
	var err error
	if out != nil {
		// The neighbour may be sending too, so a rank that cannot write must read.
		err = m.send(l, out, func() {
			if in == nil {
				m.update(m.listenToAll)
			} else if received == nil {
				received = make(chan error, 1)
				go func() { received <- m.receiveMeanwhile(l, in) }()
			}
		})
	}
	if received != nil {
		return cmp.Or(err, <-received)
	}
	if err != nil || in == nil {
		return err
	}
	return m.receive(l, in)
}

func (m *Mesh) receiveMeanwhile(l *link, in wire.Destination) error {
	err := m.receive(l, in)
	if err != nil {
		m.update(m.listenToAll) // the neighbour has a frame to finish too
	}
	return err
}

// link needs no lock, as the links do not change once connected.
func (m *Mesh) link(rank int) *link {
	l := m.links[rank]
	if l == nil {
		panic(fmt.Sprintf("mesh: ranks %d and %d are not neighbours", m.config.Rank, rank))
	}
	return l
}

func (m *Mesh) send(l *link, parts [][]byte, stalled func()) error {
	for rest := wire.Len(parts); ; rest -= maxPayload {
		k := kindMessage
		if rest > maxPayload {
			k = kindPart
		}
		l.writePiece(k, min(rest, maxPayload), parts, stalled)
		m.mu.Lock()
		err := m.interruption()
		m.mu.Unlock()
		if err != nil || k == kindMessage {
			return err
		}
	}
}

func (m *Mesh) receive(l *link, in wire.Destination) error {
	for due, complete := in.Len(), false; !complete; {
		early, next, err := m.await(l)
		switch {
		case err != nil:
			return err
		case next == over:
			return m.outOfStep(l, "it has ended its work, and a message is still due")
		case next == receiver:
			complete, err = m.read(l, in)
			m.endTurn(l, err)
		case !fits(len(*early.bytes), early.last, in.Len()):
			return m.outOfStep(l, fmt.Sprintf("its message is not of the %d bytes that were due", due))
		default:
			in.Take(*early.bytes)
			spare.Put(early.bytes)
			complete = early.last
		}
	}
	return nil
}

// await returns the next piece that the listener has read, or gives the receiver
// the turn to read, or says that it is over.
func (m *Mesh) await(l *link) (piece, turn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for {
		l.asked = true
		switch err := m.interruption(); {
		case err != nil || l.stale == 0 && !m.settled:
			return piece{}, over, err
		case len(l.inbox) > 0:
			early := l.inbox[0]
			l.inbox = slices.Delete(l.inbox, 0, 1)
			if l.stale > 0 {
				l.stale--
			}
			return early, listener, nil
		case l.turn == nobody:
			l.turn = receiver
			return piece{}, receiver, nil
		case l.turn == over:
			return piece{}, over, nil
		}
		m.changed.Wait()
	}
}

func (m *Mesh) outOfStep(l *link, how string) error {
	f := m.config.failure(false, "%s is out of step with rank %d: %s", l.peer.name(), m.config.Rank, how)
	m.fail(f)
	return f
}
