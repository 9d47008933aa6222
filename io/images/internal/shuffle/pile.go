// Package shuffle sorts rows by random keys, on disk and in fixed memory, or in the memory of all ranks.
//
// Ranks deal their rows into buckets by the range of the key, each rank into
// its own files in one shared folder. Any rank can then read any stretch of the
// sorted whole: it sorts the buckets there one by one, and first deals again
// those that are too large. The order depends on the keys alone.
package shuffle

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/number"
)

// Keys is one more than the largest key.
const Keys = 1 << 63

const (
	keyBytes   = 8
	minBuckets = 16 // keeps threads off each other's locks
	maxBuckets = 256
)

// Pile is the rows of all ranks.
type Pile struct {
	Dir         string
	Dim         int
	Rank, Ranks int
	Sum         func([]float64) error // adds over the ranks
	Memory      int64                 // bytes that may be sorted at once

	buckets []bucket // in the order of their keys
}

type bucket struct {
	name      string // of its files, less the rank
	writers   []int
	low, high uint64 // low <= key < high
	rows      int64
}

func (b bucket) path(rank int) string { return fmt.Sprintf("%s.%d", b.name, rank) }

func (p *Pile) recordBytes() int64 { return keyBytes + 4*int64(p.Dim) }

// Rows counts the rows of all ranks.
func (p *Pile) Rows() (rows int64) {
	for _, b := range p.buckets {
		rows += b.rows
	}
	return rows
}

// Add has deal put this rank's rows with keys from low up to high, which must lie
// above all earlier keys. All ranks call it alike, with a guess at their total.
func (p *Pile) Add(low, high uint64, expected int64, deal func(Dealer) error) error {
	whole := bucket{name: filepath.Join(p.Dir, fmt.Sprint("keys-", len(p.buckets))), low: low, high: high, rows: expected}
	buckets, err := p.split(whole, deal)
	if err != nil {
		return err
	}
	counts := make([]float64, len(buckets))
	for i, b := range buckets {
		counts[i] = float64(b.rows)
	}
	if err := p.Sum(counts); err != nil {
		return err
	}
	everyone := slices.Collect(parallel.Range(0, p.Ranks, 1))
	for i, b := range buckets {
		b.rows, b.writers = int64(counts[i]), everyone
		p.buckets = append(p.buckets, b)
	}
	return nil
}

// split divides the keys of whole among new buckets of this rank's, which deal fills.
func (p *Pile) split(whole bucket, deal func(Dealer) error) ([]bucket, error) {
	parts := uint64(min(max(2*whole.rows*p.recordBytes()/p.Memory, minBuckets, int64(p.Ranks)), maxBuckets))
	d := &spiller{rank: p.Rank, low: whole.low, width: (whole.high-whole.low-1)/parts + 1, spills: make([]spill, parts)}
	for i := range d.spills {
		low := min(d.low+uint64(i)*d.width, whole.high)
		d.spills[i].bucket = bucket{name: fmt.Sprintf("%s-%d", whole.name, i), writers: []int{p.Rank}, low: low, high: min(low+d.width, whole.high)}
	}
	err := deal(d)
	buckets := make([]bucket, parts)
	for i := range d.spills {
		buckets[i] = d.spills[i].bucket
		if closeErr := d.spills[i].close(); err == nil {
			err = closeErr
		}
	}
	return buckets, err
}

// Dealer takes rows from any number of threads.
type Dealer interface {
	Put(key uint64, row []float32) error
}

type spiller struct {
	rank       int
	low, width uint64
	spills     []spill
}

// spill is a bucket's file while it is written. An empty bucket has none.
type spill struct {
	sync.Mutex
	bucket
	file   *os.File
	writer *bufio.Writer
	record []byte
}

func (d *spiller) Put(key uint64, row []float32) error {
	s := &d.spills[(key-d.low)/d.width]
	s.Lock()
	defer s.Unlock()
	if s.file == nil {
		file, err := os.Create(s.path(d.rank))
		if err != nil {
			return failed(err)
		}
		s.file, s.writer, s.record = file, bufio.NewWriterSize(file, 32<<10), make([]byte, keyBytes+4*len(row))
	}
	binary.LittleEndian.PutUint64(s.record, key)
	copy(s.record[keyBytes:], number.Bytes(row))
	s.rows++
	_, err := s.writer.Write(s.record)
	return failed(err)
}

func (s *spill) close() error {
	if s.file == nil {
		return nil
	}
	return failed(cmp.Or(s.writer.Flush(), s.file.Close()))
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return disk.Failuref("cannot shuffle: %w", err)
}

func keyOf(record []byte) uint64 { return binary.LittleEndian.Uint64(record) }
