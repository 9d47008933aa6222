package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas"
)

// problem is a Gram matrix and one sample's correlations, padded to a Width.
type problem[T blas.Float] struct {
	width   int
	gram, c []T
	penalty []T
}

func newProblem[T blas.Float](seed uint64, atoms int) problem[T] {
	const dim = 24
	rng, width := rand.New(rand.NewPCG(seed, uint64(atoms))), Width[T](atoms)
	rows := make([]T, (1+width)*dim) // the sample, then the atoms
	for row := range slices.Chunk(rows[:(1+atoms)*dim], dim) {
		for i := range row {
			row[i] = T(rng.NormFloat64())
		}
		blas.Scale(T(1/math.Sqrt(blas.SumSquares(row))), row, row)
	}
	products := make([]T, (1+atoms)*width)
	blas.Correlate(products, rows[:(1+atoms)*dim], rows[dim:], dim)
	return problem[T]{width, products[width:], products[:width], slices.Repeat([]T{1}, width)}
}

// fences moves slices between sentinels, off their alignment, and returns a check
// that the sentinels are whole. They are NaN, so that reading one shows too.
func fences[T blas.Float](t *testing.T, fields ...*[]T) func() {
	const margin = 67
	var outside []T
	var buffers [][]T
	for range margin {
		outside = append(outside, T(math.NaN()))
	}
	for _, field := range fields {
		buffer, n := slices.Concat(outside, *field, outside), len(*field)
		*field, buffers = buffer[margin:margin+n:margin+n], append(buffers, buffer[:margin], buffer[margin+n:])
	}
	return func() {
		t.Helper()
		if slices.ContainsFunc(slices.Concat(buffers...), func(v T) bool { return !math.IsNaN(float64(v)) }) {
			t.Fatal("a kernel wrote outside its rows")
		}
	}
}

func agree[T blas.Float](t *testing.T, what string, atoms int, got, want []T) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b T) bool { return abs(a-b) <= 100*Noise[T]() }) {
		t.Fatalf("%d atoms, %s:\n got %g\nwant %g", atoms, what, got, want)
	}
}

func pursuitMatchesTwin[T blas.Float](t *testing.T, atoms int) {
	for _, recursive := range []bool{false, true} {
		start := func(seed uint64, limit int) *Pursuit[T] {
			q := newProblem[T](seed, atoms)
			p := NewPursuit(q.gram, q.width, limit, recursive)
			p.Start(q.c, 1)
			p.Limit = limit
			return p
		}
		// Unequal limits make either one finish first.
		limits := []int{1 + atoms%11, 1 + atoms%7}
		pair := []*Pursuit[T]{start(0, limits[0]), start(1, limits[1])}
		var checks []func()
		for _, p := range pair {
			checks = append(checks, fences(t, &p.gram, &p.c, &p.distance, &p.ones, &p.rows, &p.lower, &p.inverse, &p.step, &p.gain, &p.value))
		}
		pair[0].Run(pair[1])
		for i, p := range pair {
			twin := start(uint64(i), limits[i])
			twin.runBy(plainChoose)
			plainSubstitute(twin)
			index, value, gain := p.Code()
			if !slices.Equal(index, twin.index[:twin.size]) || len(index) != min(atoms, limits[i]) {
				t.Fatalf("%d atoms: took %d, want %d", atoms, index, twin.index[:twin.size])
			}
			agree(t, "values", atoms, value, twin.value[:twin.size])
			agree(t, "gains", atoms, append(gain[:p.size:p.size], p.Energy), append(twin.gain[:twin.size], twin.Energy))
			checks[i]()
		}
	}
}

func chooseMatchesTwin[T blas.Float](t *testing.T, atoms int) {
	for _, recursive := range []bool{false, true} {
		for _, positive := range []bool{false, true} {
			q, limit := newProblem[T](5, atoms), 1+atoms%9
			p, twin := NewPursuit[T](nil, q.width, limit, recursive), NewPursuit[T](nil, q.width, limit, recursive)
			p.signs, twin.signs = signsOf[T](positive), signsOf[T](positive)
			p.Start(slices.Clone(q.c), 1)
			twin.Start(q.c, 1)
			check := fences(t, &q.gram, &p.c, &p.distance, &p.ones, &p.rows)
			var row []T
			for range limit {
				got, want := p.Choose(row), plainChoose(twin, row)
				taken := twin.Take(want)
				if p.Take(got) != taken || taken && got != want {
					t.Fatalf("%d atoms: chose %d, want %d", atoms, got, want)
				}
				if row = q.gram[want*q.width:][:q.width]; !taken {
					break
				}
			}
			agree(t, "correlations", atoms, p.c, twin.c)
			check()
		}
	}
}

func elementwiseMatchesTwins[T blas.Float](t *testing.T, atoms int) {
	q := newProblem[T](6, atoms)
	got, want := slices.Clone(q.c), slices.Clone(q.c)
	check := fences(t, &got, &q.c)
	largest, wantLargest := InverseRoots(got, 0.01), plainInverseRoots(want, 0.01)
	ScaleEach(got, got, q.c, 3)
	plainScaleEach(want, want, q.c, 3)
	agree(t, "scaled roots", atoms, append(got, largest), append(want, wantLargest))
	q.c[atoms/2] = T(math.NaN())
	for k := range atoms {
		for _, positive := range []bool{false, true} {
			c, bar := q.c[k%9%atoms:atoms], q.c[k]
			want := slices.IndexFunc(append(slices.Clone(c), T(math.Inf(1))), func(v T) bool { return Strength(v, positive) >= bar })
			if got := FirstStrong(c, bar, positive); got != want && k != atoms/2 {
				t.Fatalf("%d atoms: the first at %g is %d, want %d", atoms, bar, got, want)
			}
		}
	}
	check()
}

func advanceMatchesTwin[T blas.Float](t *testing.T, atoms int) {
	q, size, positive := newProblem[T](2, atoms), min(atoms-1, atoms%19), atoms > 60 && atoms%2 == 0
	gramRow := func(p *Path[T]) []T { return q.gram[p.next*q.width:][:q.width] }
	var paths [2]*Path[T]
	var checks [2]func()
	for i := range paths {
		p := NewPath[T](q.width, positive)
		paths[i], checks[i] = p, fences(t, &p.bound, &p.offset, &p.slope, &p.rows, &p.weight, &p.zeros)
		p.Start(q.c, q.penalty, 1)
		for p.Size() < size {
			p.Enter(p.Pivot(0), 0, gramRow(p))
		}
		p.Pivot(0)
		p.row(size)[p.width+size] = 1
	}
	p, twin, base := paths[0], paths[1], gramRow(paths[0])
	if got, want := tier[T]().advance(p, base, size, 1.1, 0.02, 0.1), plainAdvance(twin, base, size, 1.1, 0.02, 0.1); got != want {
		t.Fatalf("%d atoms: %d enters, want %d", atoms, got, want)
	}
	agree(t, "rows, offset and slope", atoms, slices.Concat(p.rows, p.offset, p.slope), slices.Concat(twin.rows, twin.offset, twin.slope))
	checks[0]()
}

func strongestMatchesTwin[T blas.Float](t *testing.T, atoms int) {
	q, signs := newProblem[T](3, atoms), signsOf[T](atoms > 20 && atoms%2 == 0)
	check := fences(t, &q.c)
	if got, want := tier[T]().strongest(q.c, tagMask[T](q.width), signs), plainStrongest(q.c, 0, signs); got != want {
		t.Fatalf("%d atoms: %d is strongest, want %d", atoms, got, want)
	}
	check()
}

func dotsMatchTheirTwin[T blas.Float](t *testing.T, n int) {
	rng, start := rand.New(rand.NewPCG(7, 1)), []int{n, 0, 3, n}
	a, b, got, want := wholeNumbers[T](rng, 3*n+2), wholeNumbers[T](rng, 2*n+3), make([]T, 12), make([]T, 12)
	check := fences(t, &a, &b, &got)
	Dots(got, a, n+1, b, start, n)
	plainDots(want, a, n+1, b, start, n)
	agree(t, "inner products", n, got, want)
	check()
}

func TestKernelsMatchTheirTwinsBetweenSentinels(t *testing.T) {
	for atoms := 1; atoms < 300; atoms += 1 + atoms/20 {
		for _, test := range []func(*testing.T, int){
			pursuitMatchesTwin[float32], pursuitMatchesTwin[float64], advanceMatchesTwin[float32], advanceMatchesTwin[float64],
			strongestMatchesTwin[float32], strongestMatchesTwin[float64], dotsMatchTheirTwin[float32], dotsMatchTheirTwin[float64],
			quantiseMatchesTwin[float32], quantiseMatchesTwin[float64],
			transposeMatchesTwin[float32], transposeMatchesTwin[float64], chooseMatchesTwin[float32], chooseMatchesTwin[float64],
			elementwiseMatchesTwins[float32], elementwiseMatchesTwins[float64],
		} {
			test(t, atoms)
		}
	}
}

func firstOfTiedWins[T blas.Float](t *testing.T) {
	const width = 144
	p, path := NewPursuit[T](nil, width, 1, true), NewPath[T](width, false)
	for first := range width {
		for second := first; second < width; second++ {
			c := slices.Repeat([]T{0.5}, width)
			c[first], c[second] = 0.7, -0.7
			p.Start(c, 1)
			path.Start(c, p.ones, 1)
			if got := [...]int{p.Choose(nil), path.Entering(), tier[T]().strongest(c, p.tagMask, p.signs)}; got != [...]int{first, first, first} {
				t.Fatalf("%d and %d tie, and %d won", first, second, got)
			}
		}
	}
}

func TestTheFirstOfTiedAtomsWinsWhereverTheyLie(t *testing.T) {
	t.Run("f32", firstOfTiedWins[float32])
	t.Run("f64", firstOfTiedWins[float64])
}

func TestRankInvertsASort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for n := range 40 {
		var index, want []int32
		for _, place := range rng.Perm(n) {
			index, want = append(index, int32(3*place)), append(want, int32(place))
		}
		for _, rank := range []func(ranks, index []int32){Rank, plainRank} {
			ranks := slices.Repeat([]int32{-1}, n+RankSlack+1)
			if rank(ranks, index); !slices.Equal(ranks[:n], want) || ranks[n+RankSlack] != -1 {
				t.Fatalf("%d has ranks %d", index, ranks)
			}
		}
	}
}
