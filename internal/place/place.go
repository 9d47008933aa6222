// Package place numbers the rows of a corpus, which is the ranks' samples in rank order.
package place

import "example.com/cksvd/engine/consensus"

// Rows returns the corpus row at which this rank's rows begin, and the rows of all ranks. It is collective.
func Rows(group *consensus.Group, mine int64) (first, total int64, err error) {
	lengths := make([]float64, group.Size())
	lengths[group.Rank()] = float64(mine)
	err = group.Sum(lengths)
	for rank, length := range lengths {
		if rank == group.Rank() {
			first = total
		}
		total += int64(length)
	}
	return first, total, err
}
