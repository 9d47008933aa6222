package mesh

import (
	"net"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine/internal/wire"
)

// socket is a connection that tells when it has been read, and when a write must wait.
type socket struct {
	net.Conn
	raw syscall.RawConn // nil unless Conn is the system's

	active  atomic.Bool // any sign of life, since a frame may take long on a slow link
	stalled func()      // if set, the writer calls it before it first waits
}

func newSocket(conn net.Conn) *socket {
	s := &socket{Conn: conn}
	if system, ok := conn.(syscall.Conn); ok {
		s.raw, _ = system.SyscallConn() // the next use of a broken one says so
	}
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	defer s.active.Store(true)
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	if err := s.writeAll([][]byte{p}); err != nil {
		return 0, err
	}
	return len(p), nil
}

// writeAll uses up parts.
func (s *socket) writeAll(parts [][]byte) error {
	if s.raw != nil {
		var n int
		_ = s.raw.Control(func(fd uintptr) { n, _ = unix.Writev(int(fd), parts) }) // an error comes again below
		for i, part := range parts {
			sent := min(max(n, 0), len(part))
			parts[i], n = part[sent:], n-sent
		}
		if wire.Len(parts) == 0 {
			return nil
		}
	}
	if s.stalled != nil {
		s.stalled()
	}
	rest := net.Buffers(parts)
	_, err := rest.WriteTo(s.Conn)
	return err
}
