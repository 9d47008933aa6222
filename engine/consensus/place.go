package consensus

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
