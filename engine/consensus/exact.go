package consensus

import (
	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/consensus/wire"
)

// Reduce replaces v by the combination of all ranks' v, with the same bits on
// every rank. combine must be commutative and associative, up to rounding. It
// sees whole vectors, leaves its result in into, and may overwrite from.
//
// On the auto graph Reduce takes log₂N rounds, or ⌊log₂N⌋+2 when N is no power
// of two, and a rank sends v at most once a round. On other graphs it takes up
// to twice the depth of a spanning tree, and a rank sends v once to each of its
// neighbours in the tree.
func (g *Group) Reduce(v []float64, combine func(into, from []float64)) error {
	for _, step := range g.scatter.steps { // v travels as a head does
		theirs := v
		if step.addHead {
			theirs = g.workspace(len(v))
		}
		var out [][]byte
		var in wire.Destination
		if step.out != nil {
			out = append(g.out[:0], wire.View[byte](v))
		}
		if step.in != nil {
			in = append(g.in[:0], wire.Part{Bytes: wire.View[byte](theirs)})
		}
		if err := g.exchange(step.neighbour, out, in); err != nil {
			return err
		}
		// Two partners combine in the same order, so ties, signed zeros and NaNs fall alike.
		if step.addHead && step.out != nil && step.neighbour < g.rank {
			combine(theirs, v)
			copy(v, theirs)
		} else if step.addHead {
			combine(v, theirs)
		}
	}
	g.rounds += int64(g.scatter.rounds)
	return nil
}

// Sum replaces v by its sum over all ranks, with the bits that [Group.Reduce]
// gives. The auto graph shares out the adding of a long v, which takes log₂N more
// rounds and has a rank send about two vectors in place of log₂N.
func (g *Group) Sum(v []float64) error {
	if !g.route.splits(len(v)) {
		return g.Reduce(v, floats.Add)
	}
	return g.run(g.sum, nil, matrix{bytes: wire.View[byte](v), rows: len(v), add: addFloats})
}

// SumIntegers replaces v by its sum over all ranks, in one [Group.Reduce]. Addition wraps.
func (g *Group) SumIntegers(v []int64) error {
	return g.Reduce(wire.View[float64](v), func(into, from []float64) {
		addInt64(wire.View[byte](into), wire.View[byte](from))
	})
}

// Max replaces each number of v by its maximum over all ranks, in one [Group.Reduce].
func (g *Group) Max(v []float64) error {
	return g.Reduce(v, func(into, from []float64) {
		for i, x := range from {
			into[i] = max(into[i], x)
		}
	})
}

// Gather returns all ranks' vectors, bit for bit, joined in rank order. Their
// lengths may differ. It takes two reductions whose size grows with the ranks.
func (g *Group) Gather(mine []float64) ([]float64, error) {
	first, total, err := g.Place(int64(len(mine)))
	if err != nil {
		return nil, err
	}
	all := make([]float64, total)
	copy(all[first:], mine)
	return all, g.SumIntegers(wire.View[int64](all)) // the others' zeros change no bit
}

// Place numbers the rows of a corpus, which is the ranks' samples in rank order. It returns the
// row at which this rank's begin, and the rows of all ranks. It is collective.
func (g *Group) Place(mine int64) (first, total int64, err error) {
	lengths := make([]float64, g.Size())
	lengths[g.Rank()] = float64(mine)
	err = g.Sum(lengths)
	for rank, length := range lengths {
		if rank == g.Rank() {
			first = total
		}
		total += int64(length)
	}
	return first, total, err
}

func addFloats(into, from []byte) { floats.Add(wire.View[float64](into), wire.View[float64](from)) }
func addInt64(into, from []byte)  { addIntegers(wire.View[int64](into), wire.View[int64](from)) }

func addIntegers(into, from []int64) {
	for ; len(into) >= 8; into, from = into[8:], from[8:] {
		a, b := (*[8]int64)(into), (*[8]int64)(from)
		a[0] += b[0]
		a[1] += b[1]
		a[2] += b[2]
		a[3] += b[3]
		a[4] += b[4]
		a[5] += b[5]
		a[6] += b[6]
		a[7] += b[7]
	}
	for i, x := range from {
		into[i] += x
	}
}
