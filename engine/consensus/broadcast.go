package consensus

import (
	"math/bits"
	"slices"

	"example.com/cksvd/engine/consensus/wire"
)

// Broadcast returns the data of rank root on every rank. The others' data is
// ignored. Each rank receives it once, along the edges that [Group.Reduce] uses.
func (g *Group) Broadcast(root int, data []byte) ([]byte, error) {
	if g.Size() == 1 {
		return data, nil
	}
	from, to := g.route.spread(root, g.rank)
	relay := func(v []float64) error {
		if from >= 0 {
			if err := g.receive(v, from); err != nil {
				return err
			}
		}
		return g.send(v, to...)
	}
	length := []float64{float64(len(data))}
	if err := relay(length); err != nil {
		return nil, err
	}
	words := make([]float64, (int(length[0])+bytesPerValue-1)/bytesPerValue)
	received := wire.View[byte](words)[:int(length[0])]
	if g.rank == root {
		copy(received, data)
	}
	g.rounds += int64(g.route.rounds())
	return received, relay(words)
}

// spread returns from whom a rank gets what root broadcasts, or -1, and to whom it passes it on.
func (r *route) spread(root, rank int) (from int, to []int) {
	from = r.parent[rank]
	top := root
	for below := -1; ; below, top = top, r.parent[top] {
		if top == rank {
			from = below
		}
		if r.parent[top] < 0 {
			break
		}
	}
	if corner := r.corner[rank]; r.parent[rank] < 0 {
		// A binomial tree: the highest bit in which a corner differs from the first leads back.
		differs := uint(corner ^ r.corner[top])
		bit := 1 << bits.Len(differs)
		if differs != 0 {
			from = r.core[corner^bit/2]
		}
		for ; bit < len(r.core); bit *= 2 {
			to = append(to, r.core[corner^bit])
		}
	} else {
		to = append(to, r.parent[rank])
	}
	return from, slices.DeleteFunc(append(to, r.children[rank]...), func(j int) bool { return j == from })
}
