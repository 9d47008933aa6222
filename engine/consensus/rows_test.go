package consensus

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/graph"
)

// randomIntegers fill their type, so that sums wrap and, read as floats, some are NaN.
func randomIntegers[T int16 | int32 | int64](ranks, length int) (vectors [][]T, sum []T) {
	rng := rand.New(rand.NewPCG(3, uint64(length)))
	sum = make([]T, length)
	for range ranks {
		v := make([]T, length)
		for i := range v {
			v[i] = T(rng.Uint64())
			sum[i] += v[i]
		}
		vectors = append(vectors, v)
	}
	return vectors, sum
}

var shapes = []struct{ head, rows, width int }{{0, 0, 0}, {2, 3, 0}, {1, 1, 1}, {0, 5, 3}, {9, 37, 11}}

func TestSharesPartTheRowsEvenly(t *testing.T) {
	eachGraph(t, func(t *testing.T, g *graph.Graph) {
		for _, shape := range shapes {
			owners := make([]int, shape.rows)
			for rank := range g.Size() {
				lo, hi := NewGroup(g, rank, nil).Share(shape.rows)
				if extra := hi - lo - shape.rows/g.Size(); extra < 0 || extra > 1 {
					t.Errorf("rank %d owns %d rows of %d", rank, hi-lo, shape.rows)
				}
				for row := lo; row < hi; row++ {
					owners[row]++
				}
			}
			if slices.ContainsFunc(owners, func(n int) bool { return n != 1 }) {
				t.Errorf("the rows have %v owners", owners)
			}
		}
	})
}

func scatterThenGather(t *testing.T, g *graph.Graph) {
	for _, shape := range shapes {
		matrices, sum := randomIntegers[int64](g.Size(), shape.rows*shape.width)
		heads, headSum := randomIntegers[int64](g.Size(), shape.head)
		everywhere(t, g, func(group *Group) error {
			mine, head := matrices[group.Rank()], slices.Clone(heads[group.Rank()])
			if err := ReduceScatter(group, head, mine, shape.rows); err != nil {
				return err
			}
			lo, hi := group.Share(shape.rows)
			if lo, hi = lo*shape.width, hi*shape.width; !slices.Equal(mine[lo:hi], sum[lo:hi]) || !slices.Equal(head, headSum) {
				return fmt.Errorf("shape %v: wrong sums at rank %d", shape, group.Rank())
			}
			copy(head, heads[group.Rank()])
			if err := AllGather(group, head, mine, shape.rows); err != nil {
				return err
			}
			alone := heads[group.Rank()]
			if err := group.SumIntegers(alone); err != nil {
				return err
			}
			if !slices.Equal(mine, sum) || !slices.Equal(head, headSum) || !slices.Equal(alone, headSum) {
				return fmt.Errorf("shape %v: rank %d gathered wrongly", shape, group.Rank())
			}
			return nil
		})
	}
}

func TestReduceScatterThenAllGatherIsASum(t *testing.T) {
	eachGraph(t, scatterThenGather)
}

func TestTrafficDoesNotGrowWithTheRanks(t *testing.T) {
	const rows, matrixBytes = 960, 8 * 960
	for _, ranks := range []int{1, 2, 3, 12, 16, 48, 64} {
		g := named(t, "auto", ranks)
		wantRounds, most := int64(bits.Len(uint(ranks))-1), int64(matrixBytes-matrixBytes/ranks)
		mostGathering := most
		if ranks&(ranks-1) != 0 {
			wantRounds, most, mostGathering = wantRounds+2, matrixBytes, 2*most
		}
		rounds, bytes := everywhere(t, g, func(group *Group) error { return ReduceScatter(group, nil, make([]int64, rows), rows) })
		if rounds != wantRounds || bytes > most {
			t.Errorf("%d ranks scatter in %d rounds and %d bytes, want %d and %d", ranks, rounds, bytes, wantRounds, most)
		}
		rounds, bytes = everywhere(t, g, func(group *Group) error { return AllGather(group, nil, make([]float64, rows), rows) })
		if rounds != wantRounds || bytes > mostGathering {
			t.Errorf("%d ranks gather in %d rounds and %d bytes, want %d and %d", ranks, rounds, bytes, wantRounds, mostGathering)
		}
	}
}

func TestLongSumHasTheBitsOfReduce(t *testing.T) {
	const length = longVector + 3
	for _, g := range []*graph.Graph{named(t, "auto", 4), named(t, "auto", 11), named(t, "complete", 8), named(t, "ring", 5)} {
		v, _ := randomVectors(g.Size(), length)
		want, _ := randomVectors(g.Size(), length)
		everywhere(t, g, func(group *Group) error { return group.Reduce(want[group.Rank()], floats.Add) })
		rounds, bytes := everywhere(t, g, func(group *Group) error { return group.Sum(v[group.Rank()]) })
		for rank := range v {
			if !slices.Equal(v[rank], want[0]) {
				t.Errorf("rank %d of %d has other bits", rank, g.Size())
			}
		}
		if r, b := Cost(g, exact, 0, length); r != rounds || b != bytes || bytes > 3*length*bytesPerValue {
			t.Errorf("Cost says %d rounds and %d bytes, measured %d and %d", r, b, rounds, bytes)
		}
	}
}

func TestOneRankTakesNoRoundsHoweverManyAreAsked(t *testing.T) {
	for _, method := range []string{plain, chebyshev} {
		if v := []float64{3}; Alone().Mix(v, method, math.MaxInt) != nil || v[0] != 3 {
			t.Errorf("%s left %v", method, v)
		}
	}
}
