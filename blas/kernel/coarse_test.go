package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas"
)

// within returns the middle of a buffer of sentinels, off its alignment, and the buffer.
func within[T element](n int) (middle, all []T) {
	const margin = 67
	all = slices.Repeat([]T{12345}, n+2*margin)
	return all[margin : margin+n : margin+n], all
}

func quantiseMatchesTwin[T blas.Float](t *testing.T, atoms int) {
	c := newProblem[T](4, atoms).c
	c[0], c[len(c)-1] = 1, -1 // beyond the range
	check := fences(t, &c)
	got, gotAll := within[int16](len(c))
	want, wantAll := within[int16](len(c))
	tier[T]().quantise(got, c, 2*coarseOne)
	if plainQuantise(want, c, 2*coarseOne); !slices.Equal(gotAll, wantAll) {
		t.Fatalf("%d atoms:\n got %d\nwant %d", atoms, gotAll, wantAll)
	}
	check()
}

func TestShortlistMatchesItsTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(n int) []int16 {
		numbers, _ := within[int16](n)
		for i := range numbers {
			numbers[i] = int16(rng.Uint32())
		}
		return numbers
	}
	for turn := range 600 {
		stride, room, window := 64*(1+turn%7), 1+rng.IntN(20), int16(rng.IntN(1<<rng.IntN(15)))
		index := []int32{4, 0, 2, 4, 1}[:turn%6]
		base, rows, weight := random(stride), random(5*stride), random(len(index))
		gotFound, gotList := within[int32](room)
		wantFound, wantList := within[int32](room)
		gotScores, gotAll := within[int16](stride)
		wantScores, wantAll := within[int16](stride)
		got := single.shortlist(gotFound, gotScores, base, rows, index, weight, window, &rows[0])
		want := plainShortlist(wantFound, wantScores, base, rows, index, weight, window, nil)
		if got != want || got == 0 || !slices.Equal(gotList, wantList) || !slices.Equal(gotAll, wantAll) {
			t.Fatalf("turn %d: listed %d, want %d", turn, gotFound[:got], wantFound[:want])
		}
	}
}
