package mesh

import (
	"bufio"
	"io"
	"sync"
	"time"

	"example.com/cksvd/engine/setting"
)

// lastWords is how long a rank tries to pass on a failure.
const lastWords = time.Second

// link is the connection to one neighbour. A goroutine speaks on it when the rank
// has news or nothing to say. See [turn] for who reads it.
type link struct {
	socket *socket
	reader *bufio.Reader
	peer   hello

	writing sync.Mutex
	writer  io.Writer // the socket, or TLS over it
	pieces  [][]byte  // of the frame being written
	encoded []byte    // its header or, for TLS, all of it

	news          chan struct{}
	heard, spoken chan struct{} // closed when there is no more to read, and to say

	// Mesh.mu guards the rest.
	turn        turn
	asked       bool // for a message, since the last look
	inbox       []piece
	stale       int // pieces in the inbox from before the neighbour settled; -1 until it has
	silentLooks int
}

// start puts a new link to work. The caller holds mu.
func (m *Mesh) start(l *link) {
	l.news, l.stale = make(chan struct{}, 1), -1
	l.heard, l.spoken = make(chan struct{}), make(chan struct{})
	m.links[l.peer.Rank] = l
	m.tell(l)
	m.background.Go(func() { m.speak(l) })
	m.listen(l)
}

// write drops errors. The reader meets the same broken connection, but first
// reads what the neighbour had to say, which may name another rank as the cause.
func (l *link) write(frames []byte) {
	l.writing.Lock()
	defer l.writing.Unlock()
	_, _ = l.writer.Write(frames)
}

// writePiece writes a frame with the first length bytes of parts, and takes them off.
func (l *link) writePiece(k kind, length int, parts [][]byte, stalled func()) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.socket.stalled = stalled
	defer func() { l.socket.stalled = nil }()
	l.encoded = appendHeader(l.encoded[:0], k, length)
	l.pieces = append(l.pieces[:0], l.encoded)
	for i, part := range parts {
		n := min(len(part), length)
		l.pieces, parts[i], length = append(l.pieces, part[:n]), part[n:], length-n
	}
	defer clear(l.pieces)
	if l.writer == l.socket {
		_ = l.socket.writeAll(l.pieces)
		return
	}
	for _, piece := range l.pieces[1:] {
		l.encoded = append(l.encoded, piece...)
	}
	_, _ = l.writer.Write(l.encoded)
}

// tell has the link pass on a pause or failure. The neighbour repeats the news, which
// ends a wait for its message. The caller holds mu.
func (m *Mesh) tell(l *link) {
	if m.failure != nil {
		_ = l.socket.SetDeadline(time.Now().Add(lastWords)) // a closed socket needs none
	}
	select {
	case l.news <- struct{}{}:
	default:
	}
}

// pauseFrame is empty unless the run is paused. The caller holds mu.
func (m *Mesh) pauseFrame() []byte {
	if m.paused == nil {
		return nil
	}
	return appendFrame(nil, kindPause, []byte{byte(m.paused.Signal)})
}

func (m *Mesh) speak(l *link) {
	defer close(l.spoken)
	heartbeat := appendFrame(nil, kindHeartbeat, nil)
	ticker := time.NewTicker(tick(min(m.config.Timeout, l.peer.Timeout)))
	defer ticker.Stop()
	for {
		select {
		case <-m.closed:
			return
		case <-ticker.C:
			l.write(heartbeat)
		case <-l.news:
			m.mu.Lock()
			failure, pause := m.failure, m.pauseFrame()
			m.mu.Unlock()
			if failure != nil {
				l.write(jsonFrame(kindFailure, failure))
				return
			}
			if pause != nil {
				l.write(pause)
			}
		}
	}
}

func (m *Mesh) update(change func()) {
	m.mu.Lock()
	change()
	m.mu.Unlock()
	m.changed.Broadcast()
}

func (m *Mesh) lose(l *link, how error) {
	m.fail(m.config.failure(false, "lost %s: %v", l.peer.name(), how))
	l.socket.Close()
}

// tick is the time between heartbeats.
func tick(timeout time.Duration) time.Duration {
	return min(max(timeout/16, time.Millisecond), 4*time.Second)
}

// longestLook bounds how long news can lie unread, which is two looks.
const longestLook = 250 * time.Millisecond

// watch listens to the links that the work has left, and gives up on silent neighbours. It counts
// its own looks and not the time, so that a job that is suspended as a whole can go on afterwards.
func (m *Mesh) watch() {
	timeout := m.config.Timeout
	look := min(tick(timeout)/4, longestLook)
	ticker := time.NewTicker(look)
	defer ticker.Stop()
	// Two ticks are kept back, to have told all ranks within the timeout.
	limit := int(max(timeout-2*tick(timeout), 2*tick(timeout)) / look)
	for {
		select {
		case <-m.closed:
			return
		case <-ticker.C:
		}
		var silent []*link
		m.mu.Lock()
		for _, l := range m.links {
			if !l.asked {
				m.listen(l)
			}
			l.asked = false
			if l.silentLooks++; l.socket.active.Swap(false) {
				l.silentLooks = 0
			} else if l.silentLooks == limit {
				silent = append(silent, l)
			}
		}
		m.mu.Unlock()
		for _, l := range silent {
			m.lose(l, setting.Errorf("it was silent for %v, so it is frozen or the link to it is cut (see <peer-timeout>)", timeout))
		}
	}
}
