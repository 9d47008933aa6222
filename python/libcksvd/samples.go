package main

import (
	"example.com/cksvd/blas"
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
func (s *inPlace[T]) Prefetch(_, _ int64)              {}
func (s *inPlace[T]) Locate(row int64) (string, int64) { return "X", row }
func (s *inPlace[T]) Err() error                       { return nil }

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
	buf = buf[:len(from)]
	for i, v := range from {
		buf[i] = To(v)
	}
	return buf
}
