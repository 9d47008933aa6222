package mesh

import (
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"unsafe"

	"example.com/cksvd/engine/consensus/wire"
)

// socket is a connection that tells when it has been read, and when a write must wait.
//
// Its system calls never block, and are hidden from Go's scheduler. After a wait, an ordinary
// call would rouse the runtime's monitor for dozens of turns, at more cost than the message's.
type socket struct {
	net.Conn
	raw syscall.RawConn // nil unless Conn is the system's

	active  atomic.Bool // any sign of life, since a frame may take long on a slow link
	stalled func()      // if set, the writer calls it before it waits

	in, out           call
	tryRead, tryWrite func(fd uintptr) bool // made once
}

// call is the arguments and results of a readv or writev.
type call struct {
	vectors []syscall.Iovec
	done    int
	errno   syscall.Errno
}

func (c *call) set(parts ...[]byte) {
	c.vectors, c.done = c.vectors[:0], 0
	for _, part := range parts {
		c.vectors = append(c.vectors, syscall.Iovec{Base: unsafe.SliceData(part)})
		c.vectors[len(c.vectors)-1].SetLen(len(part))
	}
}

func (c *call) make(trap, fd uintptr) {
	var n uintptr
	if n, _, c.errno = syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&c.vectors[0])), uintptr(len(c.vectors))); c.errno == 0 {
		c.done = int(n)
	}
}

func newSocket(conn net.Conn) *socket {
	s := &socket{Conn: conn}
	if system, ok := conn.(*net.TCPConn); ok {
		s.raw, _ = system.SyscallConn() // the next use of a broken one says so
	}
	s.tryRead = func(fd uintptr) bool { s.in.make(syscall.SYS_READV, fd); return s.in.errno != syscall.EAGAIN }
	s.tryWrite = func(fd uintptr) bool { s.out.make(syscall.SYS_WRITEV, fd); return true }
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	defer s.active.Store(true)
	if s.raw == nil || len(p) == 0 {
		return s.Conn.Read(p)
	}
	s.in.set(p)
	defer clear(s.in.vectors)
	switch err := s.raw.Read(s.tryRead); {
	case err != nil:
		return 0, err
	case s.in.errno != 0:
		return 0, s.in.errno
	case s.in.done == 0:
		return 0, io.EOF
	}
	return s.in.done, nil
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
		s.out.set(parts...)
		_ = s.raw.Write(s.tryWrite) // an error comes again below
		clear(s.out.vectors)
		for i, part := range parts {
			sent := min(s.out.done, len(part))
			parts[i], s.out.done = part[sent:], s.out.done-sent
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
