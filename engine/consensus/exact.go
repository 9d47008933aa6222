package consensus

import (
	"math"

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
	if g.Size() == 1 {
		return nil
	}
	theirs := g.workspace(len(v))
	children := g.route.children[g.rank]
	for _, child := range children {
		if err := g.links.Receive(child, theirs); err != nil {
			return err
		}
		combine(v, theirs)
	}
	var err error
	if parent := g.route.parent[g.rank]; parent >= 0 {
		err = g.swap(parent, v, v)
	} else {
		err = g.double(v, theirs, combine)
	}
	if err != nil {
		return err
	}
	g.rounds += int64(g.route.rounds())
	return g.send(v, children...)
}

func (g *Group) double(v, theirs []float64, combine func(into, from []float64)) error {
	core := g.route.core
	corner := g.route.corner[g.rank]
	for bit := 1; bit < len(core); bit *= 2 {
		if err := g.swap(core[corner^bit], v, theirs); err != nil {
			return err
		}
		// Both partners combine in the same order, so ties, signed zeros and NaNs fall alike.
		if corner&bit == 0 {
			combine(v, theirs)
		} else {
			combine(theirs, v)
			copy(v, theirs)
		}
	}
	return nil
}

func (g *Group) swap(neighbour int, mine, theirs []float64) error {
	return g.exchange(neighbour, append(g.out[:0], wire.View[byte](mine)), append(g.in[:0], wire.Part{Bytes: wire.View[byte](theirs)}))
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
	lengths := make([]float64, g.Size())
	lengths[g.rank] = float64(len(mine))
	if err := g.Sum(lengths); err != nil {
		return nil, err
	}
	all := make([]float64, int(floats.Sum(lengths)))
	copy(all[int(floats.Sum(lengths[:g.rank])):], mine)
	err := g.Reduce(all, func(into, from []float64) {
		for i, x := range from {
			into[i] = math.Float64frombits(math.Float64bits(into[i]) | math.Float64bits(x))
		}
	})
	return all, err
}
