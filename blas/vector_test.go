package blas

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// guarded returns n random numbers that touch an unreadable page, after them or
// before them, so that a kernel which strays by one number crashes. Sentinels
// fill the rest of their pages.
func guarded[T Float](t *testing.T, rng *rand.Rand, n int, atEnd bool) []T {
	const sentinel = 12345
	page, size := os.Getpagesize(), int(unsafe.Sizeof(T(0)))
	open := (n*size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, open+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		err = unix.Mprotect(memory[page:][:open], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	all := unsafe.Slice((*T)(unsafe.Pointer(&memory[page])), open/size)
	x, fence := all[:n:n], all[n:]
	if atEnd {
		x, fence = all[len(all)-n:], all[:len(all)-n]
	}
	for i := range x {
		x[i] = T(rng.NormFloat64())
	}
	for i := range fence {
		fence[i] = sentinel
	}
	t.Cleanup(func() {
		if slices.ContainsFunc(fence, func(v T) bool { return v != sentinel }) {
			t.Errorf("a kernel wrote outside %d numbers", n)
		}
		_ = unix.Munmap(memory)
	})
	return x
}

func agree[T Float](t *testing.T, name string, n int, got, want []T, tolerance float64) {
	t.Helper()
	for i := range want {
		if gap := math.Abs(float64(got[i] - want[i])); !(gap <= tolerance*float64(n+8)) {
			t.Fatalf("%s on %d numbers: element %d is %g, want %g", name, n, i, got[i], want[i])
		}
	}
}

func plainResidual[T Float](r, y, D []T, index []int32, value []T) float64 {
	copy(r, y)
	for j, k := range index {
		plainAxpy(-value[j], D[int(k)*len(y):][:len(y)], r)
	}
	return plainSumSquares(r)
}

func plainScatter[T Float](Z []float64, r []T, index []int32, weight []float64) {
	for j, k := range index {
		row, w := Z[int(k)*len(r):][:len(r)], weight[j]
		for i, v := range r {
			row[i] += w * float64(v)
		}
	}
}

// plainScatterRounded is Scatter with each term, which must be within ±2⁵¹, rounded to an integer.
func plainScatterRounded[T Float](Z []int64, r []T, index []int32, weight []float64) {
	// Adding this leaves the rounded term in the low bits.
	const shift = 0x1.8p52
	for j, k := range index {
		row, w := Z[int(k)*len(r):][:len(r)], weight[j]
		for i, v := range r {
			row[i] += int64(math.Float64bits(math.FMA(w, float64(v), shift)) - math.Float64bits(shift))
		}
	}
}

func kernelsMatchTwins[T Float](t *testing.T, tolerance float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for n := range 140 {
		for _, atEnd := range []bool{false, true} {
			fresh := func(n int) []T { return guarded[T](t, rng, n, atEnd) }
			x, y, D := fresh(n), fresh(n), fresh(5*n)
			index := []int32{4, 0, 2, 4}[:n%5]
			value, weight := fresh(len(index)), guarded[float64](t, rng, len(index), atEnd)

			agree(t, "Dot", n, []T{Dot(x, y)}, []T{plainDot(x, y)}, tolerance)
			agree(t, "SumSquares", n, []float64{SumSquares(x)}, []float64{plainSumSquares(x)}, 1e-14)

			want := slices.Clone(y)
			Axpy(0.7, x, y)
			plainAxpy(0.7, x, want)
			agree(t, "Axpy", n, y, want, tolerance)

			Scale(-1.3, x, y)
			plainScale(-1.3, x, want)
			agree(t, "Scale", n, y, want, 0)

			plainResidual(want, x, D, index, value)
			for _, r := range [][]T{y, x} {
				squares := Residual(r, x, D, index, value)
				agree(t, "Residual", n, r, want, tolerance)
				agree(t, "Residual's norm", n, []float64{squares}, []float64{plainSumSquares(r)}, 1e-13)
			}

			Z := guarded[float64](t, rng, 5*n, atEnd)
			wantZ := slices.Clone(Z)
			Scatter(Z, x, index, weight)
			plainScatter(wantZ, x, index, weight)
			agree(t, "Scatter", n, Z, wantZ, 1e-14)

			Scale(1e9, weight, weight)
			whole := unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(Z))), len(Z))
			wantWhole := slices.Clone(whole)
			ScatterRounded(whole, x, index, weight)
			// Without a fused multiply-add each term is rounded twice, and a row has up to two.
			near := func(a, b int64) bool { return a == b || Tier() == "portable" && max(a-b, b-a) <= 2 }
			if plainScatterRounded(wantWhole, x, index, weight); !slices.EqualFunc(whole, wantWhole, near) {
				t.Fatalf("ScatterRounded differs on %d numbers", n)
			}
		}
	}
}

func TestKernelsMatchTheirTwinsOnGuardedBuffers(t *testing.T) {
	t.Run("f32", func(t *testing.T) { kernelsMatchTwins[float32](t, 1e-6) })
	t.Run("f64", func(t *testing.T) { kernelsMatchTwins[float64](t, 1e-14) })
}
