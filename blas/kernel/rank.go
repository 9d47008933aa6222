package kernel

// RankSlack is the capacity that Rank needs beyond the length of ranks.
const RankSlack = 7

// Rank sets ranks[j] to the number of entries of index below index[j], which sorts
// a short code with no branch to mispredict.
func Rank(ranks, index []int32) { single.rank(ranks[:len(index)+RankSlack], index) }

func plainRank(ranks, index []int32) {
	for j, k := range index {
		ranks[j] = 0
		for _, other := range index {
			ranks[j] -= (other - k) >> 31
		}
	}
}
