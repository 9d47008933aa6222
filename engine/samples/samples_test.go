package samples

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
)

// divide cuts Y among ranks at the given rows.
func divide(Y dense.Matrix, cuts ...int) (parts []Part) {
	cuts = slices.Concat([]int{0}, slices.Sorted(slices.Values(cuts)), []int{Y.Rows})
	for i, first := range cuts[:len(cuts)-1] {
		rows := dense.Matrix{Rows: cuts[i+1] - first, Cols: Y.Cols, Data: Y.Data[first*Y.Cols : cuts[i+1]*Y.Cols]}
		parts = append(parts, Part{Source: rows, First: int64(first), Total: int64(Y.Rows)})
	}
	return parts
}

func meanOnRanks(t rapid.TB, parts []Part, rules Rules) []FeatureMean {
	g, err := graph.New("ring", len(parts), 0)
	if err != nil {
		t.Fatal(err)
	}
	results := make([]FeatureMean, len(parts))
	if err := consensus.Simulate(context.Background(), g, func(ctx context.Context, group *consensus.Group) error {
		mean, err := Mean(ctx, parts[group.Rank()], rules, group, 2)
		results[group.Rank()] = mean
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return results
}

func allOf(p Part) []float64 {
	return slices.Clone(p.Rows64(0, int(p.Len()), make([]float64, int(p.Len())*p.Dim())))
}

func TestSplitPartsEveryRowOnceOnAnyLayout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.IntRange(2, 200).Draw(t, "rows")
		Y := dense.Matrix{Rows: rows, Cols: 1}
		for i := range rows {
			Y.Data = append(Y.Data, float64(i))
		}
		count, seed := rapid.Int64Range(1, int64(rows-1)).Draw(t, "held"), rapid.Uint64().Draw(t, "seed")
		wantKept, wantHeld := Split(divide(Y)[0], count, seed)
		var kept, held []float64
		for _, part := range divide(Y, rapid.SliceOfN(rapid.IntRange(0, rows), 1, 5).Draw(t, "cuts")...) {
			k, h := Split(part, count, seed)
			if k.First != int64(len(kept)) || h.First != int64(len(held)) {
				t.Fatalf("parts begin at %d and %d", k.First, h.First)
			}
			kept, held = append(kept, allOf(k)...), append(held, allOf(h)...)
		}
		both := slices.Sorted(slices.Values(slices.Concat(kept, held)))
		if !slices.Equal(kept, allOf(wantKept)) || !slices.Equal(held, allOf(wantHeld)) || len(held) != int(count) || !slices.Equal(both, Y.Data) {
			t.Fatalf("kept %v, held %v", kept, held)
		}
		for i, want := range kept {
			if _, row := wantKept.Locate(int64(i)); row != int64(want) {
				t.Fatalf("kept row %d is located at %d, not %v", i, row, want)
			}
		}
	})
}

func energyOf(y []float64) float64 {
	energy, _ := Present(y)
	return energy
}

func TestWildSamplesAreFewAndFarLarger(t *testing.T) {
	for _, c := range []struct {
		zeros, ones, large int
		energy             float64
		want               int64
	}{{0, 1000, 1, 1e40, 1}, {9000, 1000, 50, 300, 50}, {0, 1000, 60, 1e40, 0}, {0, 1000, 1, 40, 0}, {0, 30, 10, 1e6, 10}, {0, 2, 1, 1e6, 0}, {9, 0, 1, 5, 0}} {
		var census Census
		for _, energy := range slices.Concat(make([]float64, c.zeros), slices.Repeat([]float64{1}, c.ones), slices.Repeat([]float64{c.energy}, c.large)) {
			census.Add(energy)
		}
		if got := census.Wild(); got.Samples != c.want || (got.Bound == 2) != (c.want > 0) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestMeanIsTheExactOneRounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const dim = 2
		rows := rapid.IntRange(1, 40).Draw(t, "rows")
		cell := rapid.OneOf(rapid.Float64Range(-1e150, 1e150), rapid.Float64Range(-1, 1), rapid.SampledFrom([]float64{5e-324, -1e-310, 1e100, -1e100, math.NaN()}))
		Y := dense.Matrix{Rows: rows, Cols: dim, Data: rapid.SliceOfN(cell, rows*dim, rows*dim).Draw(t, "Y")}
		means := meanOnRanks(t, divide(Y, rapid.SliceOfN(rapid.IntRange(0, rows), 0, 3).Draw(t, "cuts")...), Rules{})
		tame := slices.SortedFunc(slices.Chunk(Y.Data, dim), func(a, b []float64) int { return cmp.Compare(energyOf(a), energyOf(b)) })[:rows-int(means[0].Wild)]
		want := make([]float64, dim)
		for j := range dim {
			sum, count := new(big.Rat), int64(0)
			for _, y := range tame {
				if !math.IsNaN(y[j]) {
					sum, count = sum.Add(sum, new(big.Rat).SetFloat64(y[j])), count+1
				}
			}
			want[j], _ = sum.Quo(sum, big.NewRat(max(count, 1), 1)).Float64()
		}
		for _, got := range means {
			if !slices.Equal(got.Values, want) {
				t.Fatalf("got %v, want %v", got.Values, want)
			}
		}
	})
}

func TestASiteThatCannotHideItsSamplesAddsNothing(t *testing.T) {
	Y := dense.Matrix{Rows: 42, Cols: 2, Data: slices.Repeat([]float64{1, 2, 3, 2}, 21)}
	Y.Data[0], Y.Data[2*30] = 17, 21 // in a site of two samples, and among 10 small ones
	got := meanOnRanks(t, divide(Y, 2, 22, 32), Rules{KeepSamples: true})
	if !got[0].Withheld || got[1].Withheld || !got[2].Withheld || !slices.Equal(got[0].Values, []float64{2, 2}) {
		t.Errorf("got %+v", got)
	}
}

func TestALargeMeanGoesBeforeRounding(t *testing.T) {
	Y := dense.Matrix{Rows: 3, Cols: 3, Data: []float64{1e9 + 3, 4, math.NaN(), 1e9, 0, 5, 1e9 + 0.1, 0.1, 0.1}}
	got := Read(Steps{FeatureMean: []float64{1e9, 0, 5}, Normalize: true}, Y, 0, 2, make([]float32, 6), Room(3), nil)
	if got[0] != 0.6 || got[1] != 0.8 || got[2] == got[2] || !slices.Equal(got[3:], []float32{0, 0, 0}) {
		t.Errorf("got %v", got)
	}
}
