package store

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"example.com/cksvd/blas/dense"
)

// Digest hashes n of a rank's rows from first with their places in the corpus, where the rank's begin at offset.
// The sum over rows and ranks, modulo 2³², depends neither on how the corpus is split nor on how it is stored.
func Digest(rows dense.Source, offset, first, n int64) (sum uint32) {
	dim := int64(rows.Dim())
	block := 4 * (1 + 1<<9/dim) // stays in the first cache
	buffer := make([]float64, block*dim)
	for row, end := first, first+n; row < end; row += block {
		sum += hashRows(offset+row, rows.Rows64(row, int(min(block, end-row)), buffer), int(dim))
	}
	return sum
}

// DigestBytes is several times faster. It takes rows as they are stored, the first of which is that of the corpus.
func DigestBytes(rows []byte, first, rowBytes int64) (sum uint32) {
	fold := func(h uint64, pair []byte) uint64 {
		high, low := bits.Mul64(binary.LittleEndian.Uint64(pair)^odd, binary.LittleEndian.Uint64(pair[8:])^h)
		return high ^ low
	}
	for ; len(rows) > 0; first, rows = first+1, rows[rowBytes:] {
		h, row := seed(first), rows[:rowBytes]
		for ; len(row) >= 16; row = row[16:] {
			h = fold(h, row)
		}
		var rest [16]byte
		copy(rest[:], row)
		sum += finish(fold(h, rest[:]))
	}
	return sum
}

// Stretches spreads about 2²⁸ values evenly over a corpus. Up to that size they leave no gaps.
func Stretches(rows int64, dim int) (spans, gaps []Span) {
	const count, values = 256, 1 << 20
	portion := func(i int64) int64 { return rows/count*i + rows%count*i/count }
	length, covered := int64(values/max(1, dim)+1), int64(0)
	for i := range int64(count) {
		first, end := portion(i), portion(i+1)
		if i == count-1 { // so that both ends count
			first = max(first, end-length)
		}
		if covered < first {
			gaps = append(gaps, Span{covered, first})
		}
		covered = min(end, first+length)
		spans = append(spans, Span{first, covered})
	}
	return spans, gaps
}

const odd = 0x9e3779b97f4a7c15

func mix(h uint64, v float64) uint64 { return (h ^ h>>32 ^ math.Float64bits(v)) * odd }
func seed(row int64) uint64          { return uint64(row+1) * odd }
func finish(h uint64) uint32         { return uint32((h ^ h>>32) * odd >> 32) }

// hashRows takes four rows at once, since each is one chain of products.
func hashRows(row int64, values []float64, dim int) (sum uint32) {
	for ; len(values) >= 4*dim; row, values = row+4, values[4*dim:] {
		a, b, c, d := values[:dim], values[dim:][:dim], values[2*dim:][:dim], values[3*dim:][:dim]
		ha, hb, hc, hd := seed(row), seed(row+1), seed(row+2), seed(row+3)
		for i := range a {
			ha, hb, hc, hd = mix(ha, a[i]), mix(hb, b[i]), mix(hc, c[i]), mix(hd, d[i])
		}
		sum += finish(ha) + finish(hb) + finish(hc) + finish(hd)
	}
	for one := range slices.Chunk(values, dim) {
		h := seed(row)
		for _, v := range one {
			h = mix(h, v)
		}
		sum, row = sum+finish(h), row+1
	}
	return sum
}
