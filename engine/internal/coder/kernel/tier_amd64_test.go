//go:build !noasm

package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas"
	"github.com/klauspost/cpuid/v2"
)

func narrowProductAgrees[T blas.Float](t *testing.T, narrow func([]T, int, []T, int, int, []T, int, int, bool)) {
	const rows, width, dim = 23, 112, 301
	rng, numbers := rand.New(rand.NewPCG(1, 1)), make([]T, width*dim)
	for i := range numbers {
		numbers[i] = T(rng.NormFloat64())
	}
	p, got, want := NewPacked[T](width, dim), make([]T, rows*width), make([]T, rows*width)
	p.Set(0, numbers)
	p.Correlate(want, width, numbers[:rows*dim], 0, width)
	defer func(saved table[T]) { *tier[T]() = saved }(*tier[T]())
	tier[T]().multiply = narrow
	if p.Correlate(got, width, numbers[:rows*dim], 0, width); !slices.Equal(got, want) {
		t.Error("the bits differ")
	}
	productMatchesCBLAS[T](t)
}

func TestAVX2AndAVX512GiveTheSameProduct(t *testing.T) {
	if !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ) {
		t.Skip("this CPU has no AVX-512")
	}
	narrowProductAgrees(t, multiply32)
	narrowProductAgrees(t, multiply64)
}
