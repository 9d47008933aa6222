package match

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// drawn atoms are normal about an offset. With a large one, all want the same few partners.
func drawn(seed uint64, atoms, dim int, offset float64) dense.Matrix {
	D, draws := dense.New(atoms, dim), rand.New(rand.NewPCG(seed, 0))
	for k := range atoms {
		spread := 0.2 + draws.Float64()
		for j := range dim {
			D.Row(k)[j] = offset + spread*draws.NormFloat64()
		}
	}
	return D
}

// byTable is the slow twin of Closest.
func byTable(A, B dense.Matrix) Matching {
	type pair struct {
		a, b   int
		cosine float64
	}
	var pairs []pair
	for a := range A.Rows {
		for b := range B.Rows {
			pairs = append(pairs, pair{a, b, floats.Dot(A.Row(a), B.Row(b)) / floats.Norm(A.Row(a), 2) / floats.Norm(B.Row(b), 2)})
		}
	}
	slices.SortFunc(pairs, func(p, q pair) int { return cmp.Compare(math.Abs(q.cosine), math.Abs(p.cosine)) })
	m, taken := Matching{slices.Repeat([]int{-1}, A.Rows), make([]float64, A.Rows)}, make([]bool, B.Rows)
	for _, p := range pairs {
		if m.Partner[p.a] < 0 && !taken[p.b] {
			m.Partner[p.a], m.Cosine[p.a], taken[p.b] = p.b, p.cosine, true
		}
	}
	return m
}

func TestClosestIsTheMatchingOfTheWholeTable(t *testing.T) {
	for i, c := range []struct {
		a, b, dim int
		offset    float64
	}{{1, 1, 3, 0}, {5, 40, 7, 0}, {40, 5, 7, 0}, {17, 16, 4, 0}, {193, 513, 9, 0}, {600, 530, 33, 0}, {400, 400, 64, 1}} {
		A, B := drawn(uint64(2*i), c.a, c.dim, c.offset), drawn(uint64(2*i+1), c.b, c.dim, c.offset)
		want := byTable(A, B)
		for _, threads := range []int{1, 3} {
			got, err := Closest(t.Context(), A, B, threads)
			if err != nil || !slices.Equal(got.Partner, want.Partner) || !floats.EqualApprox(got.Cosine, want.Cosine, 1e-12) {
				t.Errorf("%+v on %d threads: not the table's matching (%v)", c, threads, err)
			}
		}
	}
}

func TestCopiesAndZerosGetPartnersOfTheirOwn(t *testing.T) {
	A := dense.Matrix{Rows: 301, Cols: 2, Data: append(slices.Repeat([]float64{3e200, 4e200}, 300), 0, 0)}
	B := dense.Matrix{Rows: 301, Cols: 2, Data: append([]float64{0, 0}, slices.Repeat([]float64{-3e-200, -4e-200}, 300)...)}
	m, err := Closest(t.Context(), A, B, 2)
	if err != nil || len(slices.Compact(slices.Sorted(slices.Values(m.Partner)))) != 301 || m.Partner[300] != 0 ||
		!floats.EqualApprox(m.Cosine, append(slices.Repeat([]float64{-1}, 300), 0), 1e-12) {
		t.Errorf("%v, %v", m, err)
	}
}

func TestCompareTakesTheWorstPartner(t *testing.T) {
	matrix := func(values ...float64) dense.Matrix {
		return dense.Matrix{Rows: len(values) / 3, Cols: 3, Data: values}
	}
	first := matrix(1, 0, 0, 0, 1, 0, 0, 0, 1)
	r, err := Compare(t.Context(), first, []dense.Matrix{matrix(0, 0, 2, 3, 4, 0, -1, 0, 0), matrix(0, 1, 0, 12, 0, 5)}, 1)
	if err != nil || !floats.EqualApprox(r.Cosines, []float64{12.0 / 13, 0.8, 0}, 1e-15) || r.Matched() != 1.0/3 || r.Median() != 0.8 {
		t.Errorf("%+v, %v", r, err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := Compare(stopped, first, []dense.Matrix{first}, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("a stopped search gives %v", err)
	}
}

func TestChanceIsWhatUnrelatedAtomsOfThatKindGive(t *testing.T) {
	// The spectrum falls off as that of photographs does.
	kind := func(seed uint64, fall, offset float64) dense.Matrix {
		D, draws := dense.New(400, 24), rand.New(rand.NewPCG(seed, 0))
		for i := range D.Data {
			D.Data[i] = offset + draws.NormFloat64()*math.Pow(float64(1+i%D.Cols), -fall)
		}
		return D
	}
	for _, c := range [][2]float64{{0, 0}, {1, 0}, {0, 2}} {
		A, B := kind(1, c[0], c[1]), kind(2, c[0], c[1])
		unrelated, _ := Compare(t.Context(), A, []dense.Matrix{B}, 1)
		chance, err := ByChance(t.Context(), A, []dense.Matrix{A}, 2)
		if err != nil || math.Abs(chance.Median()-unrelated.Median()) > 0.03 || math.Abs(chance.Matched()-unrelated.Matched()) > 0.15 {
			t.Errorf("%v: chance has %.3f and %.3f, and unrelated atoms %.3f and %.3f (%v)", c, chance.Median(), chance.Matched(), unrelated.Median(), unrelated.Matched(), err)
		}
		for k := 0; k < A.Rows; k += 2 {
			floats.Scale(-1, A.Row(k))
		}
		if turned, _ := ByChance(t.Context(), A, []dense.Matrix{A}, 2); !floats.EqualApprox(turned.Cosines, chance.Cosines, 1e-9) {
			t.Errorf("%v: with other signs chance has a median of %.3f, and not %.3f", c, turned.Median(), chance.Median())
		}
	}
}

func TestClosestHoldsNoTable(t *testing.T) {
	const atoms = 8192
	A, B := drawn(1, atoms, 8, 0), drawn(2, atoms, 8, 0)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Closest(t.Context(), A, B, 1)
	if runtime.ReadMemStats(&after); err != nil || after.TotalAlloc-before.TotalAlloc > atoms*atoms {
		t.Errorf("it allocated %d bytes in all (%v)", after.TotalAlloc-before.TotalAlloc, err)
	}
}

// BenchmarkClosest gives the time in products of the two dictionaries, in float32 and on one thread.
func BenchmarkClosest(b *testing.B) {
	const atoms, dim, rows = 1 << 14, 128, 1024
	for name, offset := range map[string]float64{"unrelated": 0, "crowded": 1} {
		b.Run(name, func(b *testing.B) {
			A, B, values, part := drawn(1, atoms, dim, offset), drawn(2, atoms, dim, offset), make([]float32, rows*dim), make([]float32, rows*rows)
			start := time.Now()
			for range atoms / rows * atoms / rows {
				blas.Correlate(part, values, values, dim)
			}
			product := time.Since(start)
			for b.Loop() {
				_, _ = Closest(b.Context(), A, B, 1)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(product), "products")
		})
	}
}
