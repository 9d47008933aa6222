package pass

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// cachedSums is the most sums that stay near enough to the core to be added to sample by sample.
const cachedSums = 1 << 20

// Group is how many pieces are added together to the sums of a dictionary of that shape. A term then
// costs the reading of its row, and not the reading and writing of a sum that is twice as wide.
func Group(atoms, dim int) int {
	if atoms*dim <= cachedSums {
		return 1
	}
	return (atoms + 4*PieceRows - 1) / (4 * PieceRows)
}

// byAtom holds terms of a product, to add them atom by atom. The sums are integers, so that changes no bit.
type byAtom[T blas.Float] struct {
	_ dense.Padding

	pieces        int
	rows          [][]T
	terms, sorted []term
	next          []int32
	atom          [1]int32
	weight        [1]float64

	_ dense.Padding
}

// A term is a row times a weight, for an atom's sum.
type term struct {
	atom, row int32
	weight    float64
}

// put takes a row, which must stay as it is until flush.
func (b *byAtom[T]) put(row []T, index []int32, weight []float64) {
	for j, k := range index {
		b.terms = append(b.terms, term{k, int32(len(b.rows)), weight[j]})
	}
	b.rows = append(b.rows, row)
}

// flush adds the terms, whose atoms differ only in so many low bits, and forgets them.
func (b *byAtom[T]) flush(sum []int64, bits uint) {
	low := int32(1)<<bits - 1
	b.next, b.sorted = dense.Sized(b.next, int(low)+2), dense.Sized(b.sorted, len(b.terms))
	clear(b.next)
	for _, t := range b.terms {
		b.next[t.atom&low+1]++
	}
	for k := range low {
		b.next[k+1] += b.next[k]
	}
	for _, t := range b.terms {
		b.sorted[b.next[t.atom&low]] = t
		b.next[t.atom&low]++
	}
	for j, t := range b.sorted {
		blas.Prefetch(b.rows[b.sorted[min(j+2, len(b.sorted)-1)].row])
		b.atom[0], b.weight[0] = t.atom, t.weight
		blas.ScatterRounded(sum, b.rows[t.row], b.atom[:], b.weight[:])
	}
	b.pieces, b.rows, b.terms = 0, b.rows[:0], b.terms[:0]
}
