package bytedot

import (
	"math/rand/v2"
	"testing"
)

func BenchmarkCosines(b *testing.B) {
	_, table := drawn(rand.New(rand.NewPCG(1, 1)), Chunk, 768)
	C := make([]float32, rowsAtOnce*Chunk)
	for b.Loop() {
		table.Cosines(C, Chunk, table.Slice(0, rowsAtOnce), 0, Chunk)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(C)), "ns/cosine")
}

func BenchmarkPack(b *testing.B) {
	_, table := drawn(rand.New(rand.NewPCG(1, 1)), Panel, 768)
	for b.Loop() {
		table.Pack(0)
	}
}
