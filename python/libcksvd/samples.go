package main

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine"
)

// inPlace is an [engine.Source] on the caller's matrix.
type inPlace[T blas.Float] struct {
	data []T
	rows int64
	dim  int
}

func (a *array) source() engine.Source {
	if a.single() {
		return &inPlace[float32]{values[float32](a), int64(a.Shape[0]), a.Shape[1]}
	}
	return &inPlace[float64]{values[float64](a), int64(a.Shape[0]), a.Shape[1]}
}

func (s *inPlace[T]) Dim() int                         { return s.dim }
func (s *inPlace[T]) Len() int64                       { return s.rows }
func (s *inPlace[T]) Locate(row int64) (string, int64) { return "X", row }
func (s *inPlace[T]) Err() error                       { return nil }

// Prefetch starts reading a matrix that is large enough to be a mapped file not yet in memory.
func (s *inPlace[T]) Prefetch(first, n int64) {
	const large, mostValues = 1 << 26, 16 << 20
	// Linux cuts each request to the device's read-ahead window, which is 128 KiB by default.
	const window = 128 << 10
	if len(s.data) < large || first >= s.rows {
		return
	}
	rows := s.data[int(first)*s.dim:][:min(int(min(n, s.rows-first))*s.dim, mostValues)]
	start := uintptr(unsafe.Pointer(unsafe.SliceData(rows)))
	end := start + uintptr(len(rows))*unsafe.Sizeof(T(0))
	for at := start &^ uintptr(os.Getpagesize()-1); at < end; at += window {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, at, min(window, end-at), unix.MADV_WILLNEED) // only advice
	}
}

func (s *inPlace[T]) Rows32(first int64, n int, buf []float32) []float32 {
	return as(buf, s.data[int(first)*s.dim:][:n*s.dim])
}

func (s *inPlace[T]) Rows64(first int64, n int, buf []float64) []float64 {
	return as(buf, s.data[int(first)*s.dim:][:n*s.dim])
}

// as returns from itself if it has the type asked for, and otherwise converts it into buf.
func as[To, From blas.Float](buf []To, from []From) []To {
	if same, ok := any(from).([]To); ok {
		return same
	}
	return cast.Slice(buf, from)
}
