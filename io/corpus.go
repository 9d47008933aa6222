package io

import (
	"iter"
	"slices"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/number"
)

// Corpus is one rank's rows, counted from 0. It is safe for concurrent use until Close.
type Corpus struct {
	dim     int
	kind    SampleKind
	paths   []string
	parts   []*array.Rows
	ends    []int64 // for each part, the row after its last
	scratch *disk.Scratch
	cache   *array.Cache
	decodes bool
	runs    knownRuns
}

// Dim is the length of a sample.
func (c *Corpus) Dim() int { return c.dim }

// Len is the number of this rank's samples.
func (c *Corpus) Len() int64 {
	if len(c.ends) == 0 {
		return 0
	}
	return c.ends[len(c.ends)-1]
}

// Unpacked reports whether any rows were copied to scratch space.
func (c *Corpus) Unpacked() bool { return len(c.scratch.Bytes) > 0 }

// Decodes reports whether any rows lie in chunks, which are decoded as they are read.
func (c *Corpus) Decodes() bool { return c.decodes }

// Kind is what the shards that this rank has seen agree in.
func (c *Corpus) Kind() SampleKind { return c.kind }

// Paths returns the shards, those of other ranks included unless each rank has its own.
func (c *Corpus) Paths() []string { return c.paths }

// PathsInUse returns those that this rank has rows of.
func (c *Corpus) PathsInUse() (paths []string) {
	for _, part := range c.parts {
		paths = append(paths, part.Matrix.Path)
	}
	return slices.Compact(paths)
}

// Rows32 returns n rows from first: a read-only view of the mapping if it can, and otherwise buf,
// which must have room for them.
func (c *Corpus) Rows32(first int64, n int, buf []float32) []float32 { return rows(c, first, n, buf) }

// Rows64 is like Rows32.
func (c *Corpus) Rows64(first int64, n int, buf []float64) []float64 { return rows(c, first, n, buf) }

func rows[T number.Real](c *Corpus, first int64, n int, buf []T) []T {
	filled := 0
	for s := range c.spans(first, int64(n)) {
		if s.n == int64(n) {
			return array.Get(s.part, s.first, n, buf)
		}
		filled += copy(buf[filled:], array.Get(s.part, s.first, int(s.n), buf[filled:]))
	}
	return buf[:filled]
}

// span is a run of rows within one part.
type span struct {
	part     *array.Rows
	first, n int64
}

func (c *Corpus) spans(first, n int64) iter.Seq[span] {
	return func(yield func(span) bool) {
		end := first + n
		for i, _ := slices.BinarySearch(c.ends, first+1); first < end; i++ {
			next := min(end, c.ends[i])
			if !yield(span{c.parts[i], first - c.ends[i] + c.parts[i].Len, next - first}) {
				return
			}
			first = next
		}
	}
}

// Prefetch starts reading n rows from first, in long runs, and does not wait for them.
func (c *Corpus) Prefetch(first, n int64) {
	const mostValues = 16 << 20 // further ahead, pages could be evicted before their turn
	for s := range c.spans(first, min(n, c.Len()-first, 1+mostValues/int64(max(1, c.dim)))) {
		s.part.Prefetch(s.first, s.n)
	}
}

// Keep implements dense.Keeper.
func (c *Corpus) Keep(runs iter.Seq2[int64, int64]) {
	if !c.decodes {
		return
	}
	c.cache.Keep(func(yield func(array.Span) bool) {
		for first, n := range runs {
			for s := range c.spans(first, n) {
				if !yield(array.Span{Rows: s.part, First: s.first, N: s.n}) {
					return
				}
			}
		}
	})
}

// Locate returns the file that holds a row, and the row's number there.
func (c *Corpus) Locate(row int64) (file string, rowInFile int64) {
	for s := range c.spans(row, 1) {
		file, rowInFile = s.part.Matrix.Path, s.part.First+s.first
	}
	return file, rowInFile
}

// Err reports a damaged chunk, or a shard that shrank or became unreadable while it was mapped, which matches ErrStorage.
// Such rows read as zeros, so results count only if Err is nil after they are computed.
func (c *Corpus) Err() error {
	for i := 0; disk.AnyFault() && i < len(c.parts); i++ {
		if err := c.parts[i].Err(); err != nil {
			return err
		}
	}
	return c.cache.Err()
}

// Close unmaps the shards and frees the scratch space. Views of rows must not be used afterwards.
func (c *Corpus) Close() {
	for _, part := range c.parts {
		part.Close()
	}
	c.cache.Close()
	c.parts, c.ends = nil, nil
	if c.scratch != nil {
		c.scratch.Close()
	}
}
