package draw

import (
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

// squares gives each corpus row's squared norm.
type squares func(row int64) float64

func (s squares) Prefetch(Range) {}

func (s squares) Keep(iter.Seq[Range]) {}

func (s squares) Scan(_ context.Context, ranges []Range, visit func(int, int64, []float64)) error {
	for i, r := range ranges {
		norms := make([]float64, r.Len)
		for j := range norms {
			norms[j] = s(r.First + int64(j))
		}
		visit(i, 0, norms)
	}
	return nil
}

// drawAll draws one batch on ranks that begin at the given rows, and returns each row's weight.
func drawAll(corpus squares, edges []int64, dim int, drawn, size int64, key Key) (map[int64]float64, float64) {
	var windows []*Window
	var census Census
	for i := range len(edges) - 1 {
		w := NewWindow(1, corpus, Range{edges[i], edges[i+1] - edges[i]}, edges[len(edges)-1], dim, nil)
		for _, sofar := range []int64{0, drawn / 2, drawn} {
			if err := w.Move(context.Background(), sofar, size, 1); err != nil {
				panic(err)
			}
		}
		for level, count := range w.Census() {
			census[level] += count
		}
		windows = append(windows, w)
	}
	picks := map[int64]float64{}
	for _, w := range windows {
		for b := w.Draw(key, &census, 1, size); ; {
			rows, weights := b.Next(make([]int64, 0, 7), nil)
			if len(rows) == 0 {
				break
			}
			for i, row := range rows {
				picks[row] += weights[i]
			}
		}
	}
	return picks, float64(census.From(0))
}

func TestASplitDoesNotChangeTheBatch(t *testing.T) {
	corpus := squares(func(row int64) float64 { return math.Pow(Key(5).With(row).Uniform(), 4) })
	rapid.Check(t, func(t *rapid.T) {
		samples := rapid.Int64Range(1, 20000).Draw(t, "samples")
		edges := append(rapid.SliceOfN(rapid.Int64Range(0, samples), 1, 4).Draw(t, "edges"), 0, samples)
		slices.Sort(edges)
		dim, drawn, size := 1<<rapid.IntRange(8, 16).Draw(t, "dim"), rapid.Int64Range(0, 9999).Draw(t, "drawn"), rapid.Int64Range(1, 500).Draw(t, "size")
		want, _ := drawAll(corpus, []int64{0, samples}, dim, drawn, size, 2)
		if got, _ := drawAll(corpus, edges, dim, drawn, size, 2); !maps.Equal(got, want) {
			t.Fatalf("drew %d rows, and %d on one rank", len(got), len(want))
		}
	})
}

func TestEveryBatchOfASortedCorpusIsFair(t *testing.T) {
	// Ten classes, one after another, each fainter than the one before.
	const samples, size = 1 << 22, 5000
	class := func(row int64) int64 { return row * 10 / samples }
	corpus := squares(func(row int64) float64 { return 1 / float64(1+class(row)) })
	for drawn := int64(0); drawn < samples; drawn += samples / 3 {
		picks, rows := drawAll(corpus, []int64{0, samples}, 1<<10, drawn, size, Key(drawn))
		shares := make([]float64, 10)
		for row, weight := range picks {
			shares[class(row)] += weight / rows
		}
		if rows > samples/10 || math.Abs(float64(len(picks))/size-1) > 0.05 || floats.Min(shares) < 0.08 || floats.Max(shares) > 0.12 {
			t.Errorf("%d rows from a window of %g weigh the classes %.3f", len(picks), rows, shares)
		}
	}
}

func TestTheOrderVisitsEveryRunOnce(t *testing.T) {
	for runs := int64(1); runs < 200; runs++ {
		o, seen := newOrder(Key(runs), runs, runValues, nil), map[Range]bool{}
		for position := range runs {
			seen[o.at(1<<62+position)] = true
		}
		if int64(len(seen)) != runs {
			t.Errorf("visited %d of %d runs", len(seen), runs)
		}
	}
}

func TestShortlistKeepsTheHighestPriorities(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weights, size := rapid.SliceOf(rapid.SampledFrom([]float64{0, 1, 7})).Draw(t, "weights"), rapid.IntRange(1, 9).Draw(t, "size")
		halves := [2]*Shortlist{NewShortlist(3, size), NewShortlist(3, size)}
		var all []entry
		for row, weight := range weights {
			halves[row%2].Offer(int64(row), weight)
			if weight > 0 {
				all = append(all, entry{weight / Key(3).With(int64(row)).Uniform(), int64(row)})
			}
		}
		got, _ := halves[0].Agree(func(mine []float64, combine func(into, from []float64)) error {
			_, err := halves[1].Agree(func(other []float64, _ func(_, _ []float64)) error {
				combine(mine, other)
				return nil
			})
			return err
		})
		if !slices.EqualFunc(got, best(all, size), func(row int64, e entry) bool { return row == e.row }) {
			t.Fatalf("kept %v, want %v", got, best(all, size))
		}
	})
}

func TestWidestGapIsThatOfTheSortedPoints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		circle := rapid.Int64Range(2, 500).Draw(t, "circle")
		step, count := rapid.Int64Range(1, 2*circle).Draw(t, "step"), rapid.Int64Range(2, 600).Draw(t, "points")
		points, want := []int64{circle}, int64(0)
		for i := range count {
			points = append(points, i*step%circle)
		}
		slices.Sort(points)
		for i := range count {
			want = max(want, points[i+1]-points[i])
		}
		if got := widestGap(circle, step, count); got != want {
			t.Fatalf("%d, want %d", got, want)
		}
	})
}

func TestEveryWindowHoldsItsShareOfAnyThousandth(t *testing.T) {
	for i := range int64(150) {
		// From just over a window to 10¹³ values.
		key := Key(i)
		dim := []int{1, 32, 100, 768, 5000}[i%5]
		samples := int64(float64(wholeRuns*RunRows(dim)+1) * math.Pow(1.083, float64(i)))
		o, from := newOrder(key, samples, dim, nil), int64(key.With(0)>>24)
		var window []Range
		for position := range int64(leastRuns) {
			window = append(window, o.at(from+position))
		}
		for j := range int64(100) {
			class, rows, all := Range{int64(key.With(j).Uniform() * 0.999 * float64(samples)), samples / 1000}, int64(0), int64(0)
			for _, run := range window {
				rows, all = rows+run.Within(class).Len, all+run.Len
			}
			if share := 1000 * float64(rows) / float64(all); share < 1.0/3 || share > 3 {
				t.Fatalf("of %d samples of dim %d, the rows %v have %.2f times their share", samples, dim, class, share)
			}
		}
	}
}
