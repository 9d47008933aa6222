//go:build !noasm

package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas"
)

// wideResults is what the kernels that have an AVX-512 form make of some problems, ties among them.
func wideResults[T blas.Float]() (results []T) {
	const rows, width, dim = 23, 112, 301
	rng, numbers := rand.New(rand.NewPCG(1, 1)), make([]T, width*dim)
	for i := range numbers {
		numbers[i] = T(rng.NormFloat64())
	}
	packed, results := NewPacked[T](width, dim), make([]T, rows*width)
	packed.Set(0, numbers)
	packed.Correlate(results, width, numbers[:rows*dim], 0, width)

	for atoms := 9; atoms < 200; atoms += 7 {
		q := newProblem[T](1, atoms)
		q.c[rng.IntN(atoms)], q.c[rng.IntN(atoms)] = 0.9, -0.9
		for _, recursive := range []bool{false, true} {
			p := NewPursuit(q.gram, atoms, 6, recursive)
			p.Start(slices.Clone(q.c), 9)
			p.Limit = 6
			p.Run(nil)
			results = append(results, p.c...)
		}
		path := NewPath[T](q.width, false)
		for path.Start(q.c, q.penalty, 9); path.Size() < 6; {
			path.Enter(path.Pivot(0), 0, q.gram[path.next*q.width:])
		}
		results = append(results, path.offset...)
	}
	return results
}

func TestAVX2GivesTheBitsOfAVX512(t *testing.T) {
	if !hasAVX512 {
		t.Skip("this CPU has no AVX-512")
	}
	want32, want64 := wideResults[float32](), wideResults[float64]()
	single, double = avx2()
	defer useAVX512(&single, &double)
	if !slices.Equal(wideResults[float32](), want32) || !slices.Equal(wideResults[float64](), want64) {
		t.Error("the bits differ")
	}
	TestProductMatchesCBLAS(t)
	TestKernelsMatchTheirTwinsBetweenSentinels(t)
}
