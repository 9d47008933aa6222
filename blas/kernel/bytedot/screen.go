package bytedot

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
)

// A key is an atom's score, in whole units of 1/scoreOne, above atomBits that name the atom. Of equal scores, the first atom has the largest key.
const atomBits, scoreOne = 18, 8000

// MostAtoms is the most that a Screen tells apart.
const MostAtoms = 1 << atomBits

const (
	// Chunk atoms stay in the second-level cache while the samples go by, rowsAtOnce at a time.
	Chunk, rowsAtOnce = 256, 12
	// bucketsPerAtom is for each atom that is wanted.
	bucketsPerAtom = 5
)

// A Screen finds, for each of a block of samples, the atoms of a Table with the largest cosines. It deals the atoms
// into buckets, and keeps the best of each, which takes no branch. So it misses an atom that shares a bucket with a better one:
// never the best, and the last that is wanted one time in bucketsPerAtom.
type Screen struct {
	buckets, parts           int
	best, keys, ranks, found []int32
	tags                     [Chunk]int32
	cosines                  [rowsAtOnce * Chunk]float32
}

// Run screens the samples, for about so many atoms each, with one of so many equal parts of the table. If positive, it
// wants only positive cosines, and else it goes by their size. amend may change the cosines of some samples with
// some atoms, within ±1. They are in rows of Chunk.
func (s *Screen) Run(t Table, samples Rows, wanted, part, parts int, positive bool, amend func(cosines []float32, top, end, from, to int)) {
	s.buckets, s.parts = (min(wanted*bucketsPerAtom, t.len())+Chunk-1)/Chunk*Chunk, parts
	s.best = dense.Sized(s.best, samples.len()*s.buckets)
	clear(s.best)
	mask := uint32(math.MaxInt32)
	if positive {
		mask = math.MaxUint32
	}
	for from := part * Chunk; from < t.len(); from += parts * Chunk {
		n, bucket := min(Chunk, t.len()-from), from/(parts*Chunk)*Chunk%s.buckets
		for j := range s.tags {
			s.tags[j] = int32(MostAtoms - 1 - from - j)
		}
		// The next chunk comes from memory meanwhile, a little with each product.
		next := t.panels[min(from+parts*Chunk, t.len())*t.stride : min(from+(parts+1)*Chunk, t.len())*t.stride]
		for top := 0; top < samples.len(); top += rowsAtOnce {
			ahead := min(len(next), Chunk*t.stride*rowsAtOnce/samples.len())
			blas.Prefetch(view[float32](next[:ahead]))
			next = next[ahead:]
			some := samples.Slice(top, min(top+rowsAtOnce, samples.len()))
			t.Cosines(s.cosines[:], Chunk, some, from, from+n)
			amend(s.cosines[:], top, top+some.len(), from, from+n)
			for i := range some.len() {
				keepBest(s.best[(top+i)*s.buckets+bucket:][:n], s.tags[:n], s.cosines[i*Chunk:][:n], mask, scoreOne)
			}
		}
	}
}

// Best returns the best n atoms that the last Run kept for sample i, best first, valid until the next call.
// It leaves out the known ones, and those that score 0.
func (s *Screen) Best(i, n int, known []int32) []int32 {
	for _, k := range known {
		if key := &s.best[i*s.buckets+int(uint32(k)/uint32(s.parts*Chunk)*Chunk%uint32(s.buckets)+uint32(k)%Chunk)]; ^*key&(MostAtoms-1) == k {
			*key = 0
		}
	}
	// Ranking takes the square of the keys' number, so a histogram first drops most of them.
	const binShift = atomBits + 5
	var counts [1 << (31 - binShift)]int32
	all, bin := s.best[i*s.buckets:][:s.buckets], len(counts)
	for _, key := range all {
		counts[uint8(key>>binShift)]++
	}
	for above := 0; above < n && bin > 0; above += int(counts[bin]) {
		bin--
	}
	keys, kept, least := dense.Sized(s.keys, len(all)), 0, max(int32(bin)<<binShift, MostAtoms)
	for _, key := range all {
		keys[kept] = key
		kept += int(uint32(least-1-key) >> 31)
	}
	s.keys, s.ranks, s.found = keys[:kept], dense.Sized(s.ranks, kept+kernel.RankSlack), dense.Sized(s.found, kept)
	kernel.Rank(s.ranks, s.keys)
	for j, key := range s.keys {
		s.found[kept-1-int(s.ranks[j])] = ^key & (MostAtoms - 1)
	}
	return s.found[:min(n, kept)]
}

// plainKeepBest raises each of best to the key of its cosine, of whose bits it takes those in mask.
func plainKeepBest(best, tags []int32, cosines []float32, mask uint32, scale float32) {
	for j, c := range cosines {
		best[j] = max(best[j], int32(scale*math.Float32frombits(math.Float32bits(c)&mask))<<atomBits|tags[j])
	}
}
