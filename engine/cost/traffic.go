package cost

import (
	"math"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
)

// Traffic returns the rounds of an iteration on g, and the bytes that the busiest rank sends.
// Looking for atoms to replace adds a little to some iterations. Where atoms hardly bear on
// each other, which only the data can tell, the default rule sends about half as much.
func (j Job) Traffic(g *graph.Graph, threads int) (rounds, bytes float64) {
	const sumBytes = 8
	number, atoms := float64(j.NumberBytes()), float64(j.Atoms)
	each := j.ConsensusRounds(g)
	add := func(times float64, method string, values int) {
		r, b := consensus.Cost(g, method, each, values)
		rounds, bytes = rounds+times*float64(r), bytes+times*float64(b)
	}
	scatter, gather := consensus.RowsCost(g)
	if j.Descends() {
		// The gradient and one product with the curvature are summed, and two directions shared.
		add(1, "exact", sumsOfAtom*j.Atoms+otherSums)
		add(4, "exact", laterSums)
		if j.Consensus == "exact" {
			bytes += 2 * atoms * float64(j.Dim) * (scatter*sumBytes + gather*number)
		} else {
			add(2, j.Consensus, j.Atoms*j.Dim)
		}
	} else {
		block := j.BlockAtoms()
		add(math.Ceil(atoms/float64(block))*float64(j.PowerSteps()), j.Consensus, block*j.Dim)
		add(1, "exact", sumsOfAtom*j.Atoms+otherSums)
	}
	if j.sharesGram(g.Size(), threads) {
		add(1, "exact", 0)
		// Half of the matrix goes round, and a row of tiles.
		bytes += atoms * min(atoms, atoms/2+64) * gather * number
	}
	return rounds, bytes
}
