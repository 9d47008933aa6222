package blas

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGatherEqualsCopiesOfEachRun(t *testing.T) {
	t.Run("float32", testGather[float32])
	t.Run("float64", testGather[float64])
}

func testGather[T Float](t *testing.T) {
	random, from := rand.New(rand.NewPCG(1, 2)), make([]T, 100)
	for i := range from {
		from[i] = T(i + 1)
	}
	for range 2000 {
		some := func() []int { return random.Perm(27)[:random.IntN(5)] }
		run, tops, lefts, lines := 1+random.IntN(22), some(), some(), some()
		shift := random.IntN(5) // zeros fence both ends
		want := make([]T, shift)
		for _, top := range tops {
			for _, left := range lefts {
				for _, line := range lines {
					want = append(want, from[top+left+line:][:run]...)
				}
			}
		}
		want = append(want, make([]T, 4)...)
		got, stream := make([]T, len(want)), random.IntN(2) == 0
		if Gather(got[shift:], from, run, tops, lefts, lines, stream); !slices.Equal(got, want) {
			t.Fatalf("runs of %d at %v + %v + %v, stream %v: got %v, want %v", run, tops, lefts, lines, stream, got, want)
		}
	}
}
