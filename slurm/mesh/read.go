package mesh

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"

	"example.com/cksvd/engine/consensus/wire"
)

// turn says who reads a link. The goroutine that wants a message reads it itself,
// straight to its place, which saves a copy and waking a thread. A link that the
// work leaves alone gets a listener, so that news and heartbeats are still heard.
type turn int

const (
	nobody turn = iota
	receiver
	listener
	over // the neighbour has failed, or the connection has
)

// piece is a frame of a message that came before it was asked for.
type piece struct {
	bytes *[]byte
	last  bool
}

var spare = sync.Pool{New: func() any { return new([]byte) }}

var errLastWords = errors.New("the neighbour has failed")

// listen reads l in the background until a message is asked for. The caller holds mu.
func (m *Mesh) listen(l *link) {
	if l.asked = false; l.turn != nobody {
		return
	}
	l.turn = listener
	m.background.Go(func() {
		var err error
		for asked := false; err == nil && !asked; {
			_, err = m.read(l, nil)
			m.mu.Lock()
			asked = l.asked
			m.mu.Unlock()
		}
		m.endTurn(l, err)
	})
}

// listenToAll needs mu held.
func (m *Mesh) listenToAll() {
	for _, l := range m.links {
		m.listen(l)
	}
}

// fits says whether a frame can be the next of a message of which so many bytes are due.
func fits(length int, last bool, due int) bool { return length == due && last || length < due && !last }

// read deals with one frame, and reports whether that has completed in. Without an in, a piece of a
// message goes to the inbox, whose memory grows with the frames that arrive and never with a claim.
func (m *Mesh) read(l *link, in wire.Destination) (complete bool, err error) {
	k, length, err := readHeader(l.reader)
	if err != nil {
		return false, err
	}
	isPiece, last := k == kindPart || k == kindMessage, k == kindMessage
	if isPiece && in != nil && fits(length, last, in.Len()) {
		err := in.Fill(l.reader, length, m.scratch)
		return last && err == nil, err
	}
	payload := spare.Get().(*[]byte)
	*payload = slices.Grow((*payload)[:0], length)[:length]
	if _, err := io.ReadFull(l.reader, *payload); err != nil {
		return false, err
	}
	if isPiece {
		m.update(func() { l.inbox = append(l.inbox, piece{payload, last}) })
		return false, nil
	}
	defer spare.Put(payload)
	switch k {
	case kindPause:
		m.Pause(syscall.Signal((*payload)[0]))
	case kindSettled:
		m.update(func() { l.stale = len(l.inbox) })
	case kindFailure:
		failure := new(Failure)
		if err := json.Unmarshal(*payload, failure); err != nil {
			return false, err
		}
		m.fail(failure)
		return false, errLastWords
	}
	return false, nil
}

// endTurn gives up the reading of l, for good if read has returned an error.
func (m *Mesh) endTurn(l *link, err error) {
	switch {
	case err == nil:
		m.update(func() {
			if l.turn = nobody; !l.asked {
				m.listen(l)
			}
		})
		return
	case errors.Is(err, errLastWords):
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		m.lose(l, errors.New("it was killed or crashed (its connection closed)"))
	default:
		m.lose(l, fmt.Errorf("its connection broke (%w)", err))
	}
	m.update(func() { l.turn = over })
	close(l.heard)
}
