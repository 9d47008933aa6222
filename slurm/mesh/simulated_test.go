package mesh

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
)

// A network connects ranks in memory. On it a test can have a clock of its own, which moves only while
// every rank waits, so that a timeout means the same on a loaded machine as on an idle one.
type network struct {
	ports map[string]*port
	cut   atomic.Pointer[port] // nothing passes to or from it, not even that a connection has closed
}

// simulate runs a test of such a job under such a clock.
func simulate(t *testing.T, spec string, ranks int, test func(t *testing.T, configs []Config, n *network)) {
	t.Helper()
	configs := job(t, spec, ranks)
	synctest.Test(t, func(t *testing.T) {
		n := &network{ports: map[string]*port{}}
		for rank := range configs {
			p := &port{address: configs[rank].Listener.Addr(), waiting: make(chan net.Conn, 16), closed: make(chan struct{})}
			n.ports[p.address.String()], configs[rank].Listener, configs[rank].dial = p, p, n.dial
		}
		test(t, configs, n)
	})
}

func (n *network) dial(_ context.Context, _, address string) (net.Conn, error) {
	p := n.ports[address]
	if !p.listening.Load() {
		return nil, syscall.ECONNREFUSED
	}
	dialer, near := net.Pipe()
	acceptor, far := net.Pipe()
	go n.carry(far, near, p)
	go n.carry(near, far, p)
	p.waiting <- acceptor
	return dialer, nil
}

// carry takes what is written at once, as a socket's buffer does.
func (n *network) carry(to, from net.Conn, p *port) {
	packets := make(chan []byte, 1<<12)
	defer close(packets)
	go func() {
		for packet := range packets {
			_, _ = to.Write(packet) // the reader may have left
		}
		if n.cut.Load() != p {
			to.Close()
		}
	}()
	for {
		packet := make([]byte, 4096)
		length, err := from.Read(packet)
		if err != nil {
			return
		}
		if n.cut.Load() != p {
			packets <- packet[:length]
		}
	}
}

// A port is a listener of a network. It refuses connections until its rank has started.
type port struct {
	address   net.Addr
	waiting   chan net.Conn
	listening atomic.Bool
	closed    chan struct{}
	closing   sync.Once
}

func (p *port) Addr() net.Addr { return p.address }

func (p *port) Accept() (net.Conn, error) {
	p.listening.Store(true)
	select {
	case conn := <-p.waiting:
		return conn, nil
	case <-p.closed:
		for p.listening.Store(false); len(p.waiting) > 0; {
			(<-p.waiting).Close()
		}
		return nil, net.ErrClosed
	}
}

func (p *port) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}
