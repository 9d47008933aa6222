package mesh

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// lastWords is how long a rank tries to pass on a failure.
const lastWords = time.Second

// link is the connection to one neighbour. One goroutine listens to it, and one
// speaks when the rank has news or nothing to say.
type link struct {
	socket *socket
	reader *bufio.Reader
	peer   hello

	writing sync.Mutex
	writer  io.Writer // the socket, or TLS over it

	news          chan struct{}
	heard, spoken chan struct{} // closed when those goroutines end
	spare         chan []byte   // buffers of messages already received

	// Mesh.mu guards the rest.
	inbox       [][]byte
	stale       int // messages in the inbox from before the neighbour settled; -1 until it has
	gone        bool
	silentTicks int
}

// socket notes any sign of life, since a frame may take long on a slow link.
type socket struct {
	net.Conn
	active atomic.Bool
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.active.Store(true)
	return n, err
}

// start puts a new link to work. The caller holds mu.
func (m *Mesh) start(l *link) {
	l.news, l.spare, l.stale = make(chan struct{}, 1), make(chan []byte, 2), -1
	l.heard, l.spoken = make(chan struct{}), make(chan struct{})
	m.links[l.peer.Rank] = l
	m.tell(l)
	m.background.Go(func() { m.speak(l) })
	m.background.Go(func() {
		defer close(l.heard)
		if err := m.listen(l); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
			m.lose(l, "it was killed or crashed (its connection closed)")
		} else if err != nil {
			m.lose(l, fmt.Sprintf("its connection broke (%v)", err))
		}
	})
}

// write drops errors. The listener meets the same broken connection, but first
// reads what the neighbour had to say, which may name another rank as the cause.
func (l *link) write(frames []byte) {
	l.writing.Lock()
	defer l.writing.Unlock()
	_, _ = l.writer.Write(frames)
}

// tell has the link pass on a pause or failure. The caller holds mu.
func (m *Mesh) tell(l *link) {
	if m.failure != nil {
		_ = l.socket.SetWriteDeadline(time.Now().Add(lastWords)) // a closed socket needs none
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

// listen reads until the neighbour fails or the connection does. Its memory
// grows with the bytes that arrive, never with a length that is only claimed.
func (m *Mesh) listen(l *link) error {
	message := []byte{}
	for {
		k, buf, err := readFrame(l.reader, message)
		if err != nil {
			return err
		}
		switch payload := buf[len(message):]; k {
		case kindPart:
			message = buf
		case kindMessage:
			m.update(func() { l.inbox = append(l.inbox, buf) })
			select {
			case message = <-l.spare:
			default:
				message = []byte{}
			}
		case kindPause:
			m.Pause(syscall.Signal(payload[0]))
		case kindSettled:
			message = message[:0]
			m.update(func() { l.stale = len(l.inbox) })
		case kindFailure:
			failure := new(Failure)
			if err := json.Unmarshal(payload, failure); err != nil {
				return err
			}
			m.fail(failure)
			m.update(func() { l.gone = true })
			return nil
		}
	}
}

func (m *Mesh) update(change func()) {
	m.mu.Lock()
	change()
	m.mu.Unlock()
	m.changed.Broadcast()
}

func (m *Mesh) lose(l *link, how string) {
	m.fail(m.config.failure(false, "lost %s: %s", l.peer.name(), how))
	l.socket.Close()
	m.update(func() { l.gone = true })
}

// tick is the time between heartbeats, and between looks for them.
func tick(timeout time.Duration) time.Duration {
	return min(max(timeout/16, time.Millisecond), time.Second)
}

// watch gives up on silent neighbours. It counts its own ticks and not the time,
// so that a job that is suspended as a whole can go on afterwards.
func (m *Mesh) watch() {
	timeout := m.config.Timeout
	ticker := time.NewTicker(tick(timeout))
	defer ticker.Stop()
	// Two ticks are kept back, to have told all ranks within the timeout.
	limit := max(int(timeout/tick(timeout))-2, 2)
	for {
		select {
		case <-m.closed:
			return
		case <-ticker.C:
		}
		var silent []*link
		m.mu.Lock()
		for _, l := range m.links {
			if l.silentTicks++; l.socket.active.Swap(false) {
				l.silentTicks = 0
			} else if l.silentTicks == limit {
				silent = append(silent, l)
			}
		}
		m.mu.Unlock()
		for _, l := range silent {
			m.lose(l, fmt.Sprintf("it was silent for %v, so it is frozen or the link to it is cut (see --peer-timeout)", timeout))
		}
	}
}
