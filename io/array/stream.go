package array

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"example.com/cksvd/io/internal/disk"
)

// SetStream says that the Run lies within one compressed stream, which can only be read from its start.
func (a *Array) SetStream(open func() (io.ReadCloser, error)) {
	run := *a.Run
	a.Run, a.Chunk, a.Direct = nil, slices.Clone(a.Shape), true
	a.Layout, a.Filters, a.Obstacle = "stream", []string{"gzip"}, "it is one compressed stream"
	a.Open = func() (Source, error) { return &inflated{array: a, run: run, open: open}, nil }
}

// inflated is a stream that the first read unpacks whole.
type inflated struct {
	array *Array
	run   Run
	open  func() (io.ReadCloser, error)

	once sync.Once
	err  error
	buffer
}

func (s *inflated) Read(r Region, room *Room) ([]byte, []int64, error) {
	s.once.Do(func() {
		if s.buffer, s.err = newBuffer(s.array.Bytes(), workingBytes, room.scratch); s.err != nil {
			return
		}
		if s.err = s.fill(); s.err != nil && !errors.Is(s.err, disk.ErrStorage) {
			s.err = fmt.Errorf("%s: cannot unpack it (%w); the file is damaged or cut short, so copy it again", s.array.Name(), s.err)
		}
	})
	if s.err != nil {
		return nil, nil, s.err
	}
	strides := s.run.strides(s.array.Shape)
	return s.bytes[int64(s.array.Type.Size)*Offset(r.Origin, strides):], strides, nil
}

func (s *inflated) fill() error {
	stream, err := s.open()
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = io.CopyN(io.Discard, stream, s.run.Offset)
	for rest := s.bytes; len(rest) > 0 && err == nil; s.release() {
		var n int
		n, err = io.ReadFull(stream, rest[:min(len(rest), tileBytes)])
		rest = rest[n:]
	}
	_, unchecked := io.Copy(io.Discard, stream) // the checksum comes last
	return cmp.Or(err, unchecked)
}

func (s *inflated) Close() { s.free() }

// Closing is a stream that closes the file under it.
func Closing(stream io.Reader, file io.Closer) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{stream, file}
}
