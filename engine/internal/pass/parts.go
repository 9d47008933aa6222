package pass

import (
	"math/bits"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// Threads share a sum by atom in parts: each part is a range of atoms, and one thread at a time adds to it.
type parts struct {
	count int
	shift uint // an atom's part is its number, shifted by this
	// factors has scratch for each part.
	factors [][]float64
}

func newParts(atoms, threads int) parts {
	shift := uint(bits.Len(uint(atoms)))
	if threads > 1 {
		shift = uint(bits.Len(uint(max(1, atoms/threads))) - 1)
	}
	p := parts{count: (atoms-1)>>shift + 1, shift: shift}
	for range p.count {
		// The spare room keeps two parts off one cache line.
		p.factors = append(p.factors, make([]float64, min(atoms, 1<<shift)+8))
	}
	return p
}

// byPart is a piece's codes sorted by part, so that no thread reads the entries of another.
type byPart[T blas.Float] struct {
	end, sample, index []int32
	value              []T
}

// sort takes codes in CSR form.
func (b *byPart[T]) sort(p parts, start, index []int32, value []T) {
	first, last := start[0], start[len(start)-1]
	entries := int(last - first)
	b.end, b.sample, b.index, b.value = dense.Sized(b.end, p.count+1), dense.Sized(b.sample, entries), dense.Sized(b.index, entries), dense.Sized(b.value, entries)
	if clear(b.end); p.count == 1 {
		b.end[0] = int32(entries)
		copy(b.index, index[first:last])
		copy(b.value, value[first:last])
		for i := range len(start) - 1 {
			for j := start[i] - first; j < start[i+1]-first; j++ {
				b.sample[j] = int32(i)
			}
		}
		return
	}
	for _, k := range index[first:last] {
		b.end[k>>p.shift+1]++
	}
	for part := range p.count {
		b.end[part+1] += b.end[part]
	}
	for i := range len(start) - 1 {
		for j := start[i]; j < start[i+1]; j++ {
			at := &b.end[index[j]>>p.shift]
			b.sample[*at], b.index[*at], b.value[*at] = int32(i), index[j], value[j]
			*at++
		}
	}
}

// each visits every sample that uses atoms of a part, with those atoms and their coefficients.
func (b *byPart[T]) each(part int, visit func(i int, index []int32, value []T)) {
	from, end := int32(0), b.end[part]
	if part > 0 {
		from = b.end[part-1]
	}
	for from < end {
		to := from + 1
		for to < end && b.sample[to] == b.sample[from] {
			to++
		}
		visit(int(b.sample[from]), b.index[from:to], b.value[from:to])
		from = to
	}
}
