package mesh

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
)

const bytesPerValue = 8

// Send passes v to a neighbour. The neighbour reads in the background, so two
// ranks may send each other any amount at once.
func (m *Mesh) Send(to int, v []float64) error {
	l := m.link(to)
	for start := time.Now(); ; start = time.Now() {
		piece := v[:min(len(v), maxPayload/bytesPerValue)]
		v = v[len(piece):]
		k := kindMessage
		if len(v) > 0 {
			k = kindPart
		}
		m.encoded = appendHeader(m.encoded[:0], k, bytesPerValue*len(piece))
		for _, x := range piece {
			m.encoded = binary.LittleEndian.AppendUint64(m.encoded, math.Float64bits(x))
		}
		l.write(m.encoded)

		m.mu.Lock()
		m.waited += time.Since(start)
		err := m.interruption()
		m.mu.Unlock()
		if err != nil || k == kindMessage {
			return err
		}
	}
}

// Receive fills v with a neighbour's next message, which must be as long.
func (m *Mesh) Receive(from int, v []float64) error {
	l := m.link(from)
	message, err := m.next(l)
	if err != nil {
		return err
	}
	if len(message) != bytesPerValue*len(v) {
		return m.outOfStep(l, fmt.Sprintf("it sent %d numbers where %d were due", len(message)/bytesPerValue, len(v)))
	}
	for i := range v {
		v[i] = math.Float64frombits(binary.LittleEndian.Uint64(message[bytesPerValue*i:]))
	}
	select {
	case l.spare <- message[:0]:
	default:
	}
	return nil
}

// link needs no lock, as the links do not change once connected.
func (m *Mesh) link(rank int) *link {
	l := m.links[rank]
	if l == nil {
		panic(fmt.Sprintf("mesh: ranks %d and %d are not neighbours", m.config.Rank, rank))
	}
	return l
}

// next waits for a neighbour's next message.
func (m *Mesh) next(l *link) ([]byte, error) {
	message, err := m.await(l)
	if message == nil && err == nil {
		err = m.outOfStep(l, "it has ended its work, and a message is still due")
	}
	return message, err
}

// await returns neither message nor error when no message can come any more.
func (m *Mesh) await(l *link) ([]byte, error) {
	start := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	defer func() { m.waited += time.Since(start) }()
	for {
		switch err := m.interruption(); {
		case err != nil:
			return nil, err
		case l.stale == 0 && !m.settled:
			return nil, nil
		case len(l.inbox) > 0:
			message := l.inbox[0]
			l.inbox = slices.Delete(l.inbox, 0, 1)
			if l.stale > 0 {
				l.stale--
			}
			return message, nil
		case l.gone:
			return nil, nil
		}
		m.changed.Wait()
	}
}

func (m *Mesh) outOfStep(l *link, how string) error {
	f := m.config.failure(false, "%s is out of step with rank %d: %s", l.peer.name(), m.config.Rank, how)
	m.fail(f)
	return f
}
