package dense

import (
	"runtime"
	"slices"
	"testing"
)

func TestARecycledArrayIsHandedOutOnceAsZeros(t *testing.T) {
	const n = 100_000
	used := Aligned[float64](n)
	used[0], used[n/2], used[n-2] = 1, 2, 3
	Recycle(used)
	larger, again, other := Aligned[float64](n+1), Aligned[float64](n-1), Aligned[float64](n-1)
	if &again[0] != &used[0] || &larger[0] == &used[0] || &other[0] == &used[0] {
		t.Errorf("%p came back as %p, and the others are %p and %p", used, again, larger, other)
	}
	if len(again) != n-1 || slices.Max(again) != 0 {
		t.Errorf("it has %d numbers, up to %g", len(again), slices.Max(again))
	}
	Recycle(Aligned[float64](n))
	if runtime.GC(); reclaim(8*n) != nil {
		t.Error("an array outlived a collection")
	}
}
