package bytedot

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/blas"
)

// drawn returns vectors of all kinds: normal ones, spikes, flat ones, opposites of the one before, and zeros.
func drawn(rng *rand.Rand, count, dim int) ([][]float64, Table) {
	vectors, table := make([][]float64, count), NewTable(count, dim)
	for i := range vectors {
		v := make([]float64, dim)
		for j := range v {
			v[j] = rng.NormFloat64()
		}
		switch i % 8 {
		case 1:
			v[rng.IntN(dim)] = -1e3
		case 2:
			v = slices.Repeat([]float64{1}, dim)
		case 3, 5:
			blas.Scale(-1e-20, vectors[i-1], v)
		case 6:
			clear(v)
		}
		vectors[i] = v
		Round(table.Rows, i, v, blas.SumSquares(v))
	}
	for first := 0; first < count; first += Panel {
		table.Pack(first)
	}
	return vectors, table
}

func cosine(a, b []float64) float64 {
	return blas.Dot(a, b) / max(math.Sqrt(blas.SumSquares(a)*blas.SumSquares(b)), 1e-300)
}

func TestCosinesAreNearTheTrueOnesAndTheSameInEveryTier(t *testing.T) { checkCosines(t) }

func checkCosines(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, dim := range []int{1, 3, 4, 17, 24, 25, 64, 768, 3001} {
		const count, stride = 6 * Panel, 6*Panel + 5
		vectors, table := drawn(rng, count, dim)
		distance := func(i int) float64 { return Distance(table.Rows, i, vectors[i], blas.SumSquares(vectors[i])) }
		if far := distance(0); far > 0.01+math.Sqrt(float64(dim))/2/largestEntry/3 {
			t.Errorf("dim %d: a normal vector is said to lie %g from its rounding", dim, far)
		}
		for rows := 1; rows <= 13; rows++ {
			got := slices.Repeat([]float32{7}, (rows+1)*stride)
			want, a := slices.Clone(got), table.Slice(count-rows, count)
			panels := 1 + (rows+dim)%5
			table.Cosines(got, stride, a, Panel, (1+panels)*Panel)
			plainCosines(want, stride, a.words, a.stride, rows, table.panels[Panel*a.stride:], panels, a.depth)
			if !slices.Equal(got, want) {
				t.Fatalf("dim %d, %d rows:\n got %v\nwant %v", dim, rows, got, want)
			}
			for i := range rows * panels * Panel {
				i, k := i/(panels*Panel), i%(panels*Panel)
				// A spike leaves the other entries few bits, and a vector of three entries is one.
				within := map[bool]float64{false: 0.025, true: 0.1}[(count-rows+i)%8 == 1 || k%8 == 1 || dim <= 4]
				if exact := cosine(vectors[count-rows+i], vectors[Panel+k]); math.Abs(float64(got[i*stride+k])-exact) > min(within, distance(count-rows+i)+distance(Panel+k)) {
					t.Fatalf("dim %d: vectors %d and %d have the cosine %v, not %v", dim, count-rows+i, Panel+k, exact, got[i*stride+k])
				}
			}
		}
	}
}

func checkRounder[T blas.Float](t *testing.T, rng *rand.Rand) {
	for n := range 90 {
		v := make([]T, n)
		for j := range v {
			v[j] = T(rng.NormFloat64())
		}
		most := plainLargest(v)
		if got := Largest(v); got != most {
			t.Fatalf("the largest of %v is not %v", v, got)
		}
		got, want := make([]byte, n+8), make([]byte, n+8)
		var gotSums, wantSums [3]int
		gotSums[0], gotSums[1], gotSums[2] = rounderOf[T]().round(got, v[:n/8*8], largestEntry/most)
		wantSums[0], wantSums[1], wantSums[2] = plainRound(want, v[:n/8*8], largestEntry/most)
		if !slices.Equal(got, want) || gotSums != wantSums {
			t.Fatalf("\n got %v, %v\nwant %v, %v", got, gotSums, want, wantSums)
		}
	}
}

func TestRoundingIsTheSameInEveryTier(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 1))
	checkRounder[float32](t, rng)
	checkRounder[float64](t, rng)
}

func TestKeepBestIsTheSameInEveryTier(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	for _, mask := range []uint32{math.MaxInt32, math.MaxUint32} {
		got, tags, cosines := make([]int32, 48), make([]int32, 48), make([]float32, 32)
		want := slices.Clone(got)
		for range 20 {
			for j := range cosines {
				tags[j], cosines[j] = rng.Int32N(MostAtoms), 2*rng.Float32()-1
			}
			keepBest(got, tags, cosines, mask, scoreOne)
			if plainKeepBest(want, tags, cosines, mask, scoreOne); !slices.Equal(got, want) {
				t.Fatalf("\n got %v\nwant %v", got, want)
			}
		}
	}
}

func TestScreenListsTheBestAtomsInOrder(t *testing.T) {
	const atoms, dim, samples, wanted = 1500, 40, 29, 16
	rng := rand.New(rand.NewPCG(3, 1))
	_, table := drawn(rng, atoms, dim)
	_, rows := drawn(rng, samples, dim)
	all := make([]float32, table.len())
	var s Screen
	for _, parts := range []int{1, 2} {
		for _, positive := range []bool{false, true} {
			s.Run(table, rows.Slice(0, samples), wanted, parts-1, parts, positive, func([]float32, int, int, int, int) {})
			for i := range samples {
				table.Cosines(all, 0, rows.Slice(i, i+1), 0, len(all))
				var want []int32
				score := func(k int32) int {
					return int(scoreOne * map[bool]float32{true: all[k], false: max(all[k], -all[k])}[positive])
				}
				for k := range int32(atoms) {
					if int(k)/Chunk%parts == parts-1 && score(k) > 0 {
						want = append(want, k)
					}
				}
				slices.SortStableFunc(want, func(a, b int32) int { return score(b) - score(a) })
				var taken [Chunk]bool
				want = slices.DeleteFunc(want, func(k int32) (lost bool) {
					lost, taken[k%Chunk] = taken[k%Chunk], true
					return lost
				})
				// Of the known atoms, only the last was kept.
				known := []int32{int32(Chunk*(2-parts) + i)}[:parts-1]
				if len(want) > 1 {
					known, want = append(known, want[1]), slices.Delete(want, 1, 2)
				}
				if got := s.Best(i, 1+10*i, known); !slices.Equal(got, want[:min(len(want), 1+10*i)]) {
					t.Fatalf("sample %d, %d parts, positive %v:\n got %v\nwant %v", i, parts, positive, got, want)
				}
			}
		}
	}
}
