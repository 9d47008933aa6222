package dense

import (
	"fmt"
	"iter"

	"example.com/cksvd/blas/cast"
)

// A Source is one rank's samples. It must be safe for concurrent use.
type Source interface {
	// Dim is the length of a sample.
	Dim() int
	// Len is the number of samples.
	Len() int64
	// Rows32 returns n samples from first on, either in place or in buf, which has
	// room for them. The caller does not write to the result.
	Rows32(first int64, n int, buf []float32) []float32
	// Rows64 is Rows32 in double precision.
	Rows64(first int64, n int, buf []float64) []float64
	// Prefetch says that n samples from first on will be read soon.
	Prefetch(first, n int64)
	// Locate says where a sample came from, for messages.
	Locate(row int64) (file string, rowInFile int64)
	// Err is not nil once any read has given wrong values.
	Err() error
}

// A Keeper is a Source whose rows cost more to read the first time, as those in compressed chunks do.
type Keeper interface {
	// Keep is told the first row and the length of each run that will be read again and again, until
	// the next call. The runs do not overlap, and no read is under way.
	Keep(runs iter.Seq2[int64, int64])
}

// Keep tells a source that is a Keeper.
func Keep(source Source, runs iter.Seq2[int64, int64]) {
	if keeper, is := source.(Keeper); is {
		keeper.Keep(runs)
	}
}

// Dim is Cols.
func (m Matrix) Dim() int { return m.Cols }

// Len is Rows.
func (m Matrix) Len() int64 { return int64(m.Rows) }

// Rows32 rounds rows into buf.
func (m Matrix) Rows32(first int64, n int, buf []float32) []float32 {
	return cast.Slice(buf, m.Rows64(first, n, nil))
}

// Rows64 returns rows in place.
func (m Matrix) Rows64(first int64, n int, _ []float64) []float64 {
	return m.Data[int(first)*m.Cols : (int(first)+n)*m.Cols]
}

// Prefetch does nothing.
func (Matrix) Prefetch(_, _ int64) {}

// Locate returns the row itself.
func (Matrix) Locate(row int64) (string, int64) { return "the matrix", row }

// Err reports a matrix whose Data does not have its shape.
func (m Matrix) Err() error {
	if m.Rows < 0 || m.Cols < 0 || len(m.Data) != m.Rows*m.Cols {
		return fmt.Errorf("a matrix of %d × %d cannot hold %d numbers", m.Rows, m.Cols, len(m.Data))
	}
	return nil
}
