// Package bytedot finds the cosines of vectors that are rounded to bytes. That is three to four times as fast as a
// product in float32, and off by about 0.002 unless a few entries hold much of a vector. The sums are integers, and so the same on every CPU.
//
// A vector is scaled to a norm of at most 181, so by Cauchy and Schwarz an inner product fits in 16 bits, and its
// sum may wrap on the way. Many CPUs add faster than they multiply, so the sum takes Winograd's form:
//
//	a·b + a′·b′ = (a + b′)(a′ + b) − a·a′ − b·b′
//
// where the last two terms are known beforehand. An entry is stored as 32 more than it is, from 1 to 63. So a
// sum of two is the same byte signed or unsigned, and two products of such sums do not saturate.
package bytedot

import (
	"math"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/internal/portable"
	"example.com/cksvd/blas/kernel"
)

// Panel is how many vectors of a Table are multiplied together.
const Panel = 16

// Rows holds rounded vectors. Each is a row of words: what takes its own terms and the bias out of a
// sum, then depth words of four entries, and then 1 / its norm as a float32. A row of zeros is a zero vector.
type Rows struct {
	depth, stride int
	words         []int32
}

// NewRows returns so many zero vectors.
func NewRows(count, dim int) Rows {
	return Rows{(dim + 7) / 8 * 2, RowBytes(dim) / 4, dense.Aligned[int32](count * RowBytes(dim) / 4)}
}

// RowBytes is the memory of a vector in Rows. A Table takes twice that.
func RowBytes(dim int) int { return (dim + 8 + 31) / 32 * 32 }

// Row is vector i, to copy or to clear.
func (r Rows) Row(i int) []int32 { return r.words[i*r.stride:][:r.stride] }

// Lengthen makes the cosines of vector i count so many times.
func (r Rows) Lengthen(i int, factor float32) { view[float32](r.Row(i))[r.depth+1] *= factor }

// Slice is the vectors from lo up to hi.
func (r Rows) Slice(lo, hi int) Rows {
	return Rows{r.depth, r.stride, r.words[lo*r.stride : hi*r.stride]}
}

// Prefetch starts to bring vector i into the cache.
func (r Rows) Prefetch(i int) { blas.Prefetch(view[float32](r.Row(i))) }

func (r Rows) len() int { return len(r.words) / r.stride }

func view[E any](words []int32) []E {
	var element E
	return unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words)/int(unsafe.Sizeof(element)))
}

// A Table is Rows that others are multiplied with. It holds them again in panels, each transposed word by word.
type Table struct {
	Rows
	panels []int32
}

// NewTable returns at least so many zero vectors, in whole panels.
func NewTable(count, dim int) Table {
	rows := NewRows((count+Panel-1)/Panel*Panel, dim)
	return Table{rows, dense.Aligned[int32](len(rows.words))}
}

// Pack brings up to date the panel that begins with that vector.
func (t Table) Pack(first int) { t.PackFrom(first, t.Slice(first, first+Panel)) }

// PackFrom gives that panel other vectors than the table's own rows.
func (t Table) PackFrom(first int, r Rows) {
	kernel.Transpose(view[float32](t.panels[first*t.stride:]), Panel, view[float32](r.words), t.stride, Panel, t.stride)
}

// Cosines sets C[i·stride + k − from] to the cosine of vector i of a with the table's vector k, for from ≤ k < to, which are whole panels.
func (t Table) Cosines(C []float32, stride int, a Rows, from, to int) {
	if from%Panel != 0 || to%Panel != 0 || a.depth != t.depth || len(C) < (a.len()-1)*stride+to-from {
		panic("bytedot: a product does not fit")
	}
	cosines(C, stride, a.words, a.stride, a.len(), t.panels[from*t.stride:to*t.stride], (to-from)/Panel, t.depth)
}

// The kernels in use, which a tier that this CPU has replaces at start-up.
var cosines, keepBest = portable.ByteCosines, func(best, tags []int32, cosines []float32, mask uint32, scale float32) {
	portable.KeepBest(best, tags, cosines, mask, scale, atomBits)
}

func plainCosines(c []float32, cStride int, a []int32, stride, rows int, b []int32, panels, depth int) {
	for i := range rows {
		row := a[i*stride:]
		for k := range panels * Panel {
			column := b[k/Panel*Panel*stride+k%Panel:]
			sum := row[0] + column[0]
			for t := 1; t <= depth; t += 2 {
				x, y := row[t]+column[(t+1)*Panel], row[t+1]+column[t*Panel]
				sum += x&255*(y&255) + x>>8&255*(y>>8&255) + x>>16&255*(y>>16&255) + x>>24*(y>>24)
			}
			c[i*cStride+k] = float32(int16(sum)) * math.Float32frombits(uint32(column[(depth+1)*Panel])) * math.Float32frombits(uint32(row[depth+1]))
		}
	}
}
