package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"unsafe"
)

// BenchmarkOneRow is the fixed cost of a call from Python, which the job around the coder must keep small.
func BenchmarkOneRow(b *testing.B) {
	const atoms, dim = 256, 64
	random, numbers := rand.New(rand.NewPCG(1, 0)), make([]float64, (atoms+1)*dim+atoms)
	for i := range numbers {
		numbers[i] = random.NormFloat64()
	}
	at := func(first, rows, columns int) string {
		return fmt.Sprintf(`"float64 %d %d %d"`, uintptr(unsafe.Pointer(&numbers[first])), rows, columns)
	}
	arguments := fmt.Sprintf(`{"atoms": %s, "samples": %s, "dense": %s, "coding": {"precision": "f64", "sparsity": 8}, "threads": 1}`,
		at(0, atoms, dim), at(atoms*dim, 1, dim), at((atoms+1)*dim, 1, atoms))
	for b.Loop() {
		if r := perform(context.Background(), "encode", arguments, func(any) {}); r.Error != nil {
			b.Fatal(r.Error)
		}
	}
}
