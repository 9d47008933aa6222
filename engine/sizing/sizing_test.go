package sizing

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"example.com/cksvd/engine"
)

func TestJudgePredictsEachCellFromTheOthers(t *testing.T) {
	// With one flat atom, or none and the sample's mean, a hidden cell is predicted as the mean of the others that are there.
	const rows, dim = 500, 6
	draws, nan := rand.New(rand.NewPCG(1, 0)), math.NaN()
	flat, featureMean := engine.Matrix{Rows: 1, Cols: dim, Data: slices.Repeat([]float64{2}, dim)}, []float64{9, 8, 7, 6, 5, 4}
	for name, m := range map[string]Model{
		"plain":      {Coding: engine.Coding{Sparsity: 1}},
		"normalized": {Coding: engine.Coding{MaxError: 1e-9}, Normalize: true, FeatureMean: featureMean},
		"centred":    {Coding: engine.Coding{Lambda: 1e9, Center: true}},
		"masked":     {Coding: engine.Coding{Sparsity: 1, Missing: "mask"}},
		"skipped":    {Coding: engine.Coding{Sparsity: 1, Missing: "skip"}},
	} {
		Y, want, cells := engine.Matrix{Rows: rows, Cols: dim}, make([]float64, rows), int64(0)
		for i := range rows {
			y := make([]float64, dim)
			for j := range y {
				y[j] = 1 + draws.NormFloat64()
			}
			present := y
			if m.Coding.Missing != "" && i%3 == 0 {
				y[0], present = nan, y[1:]
			}
			for _, v := range present {
				if m.Coding.Missing != "skip" || len(present) == dim {
					want[i], cells = want[i]+math.Pow(v-(sum(present)-v)/float64(len(present)-1), 2), cells+1
				}
			}
			for j, mean := range m.FeatureMean {
				y[j] += mean
			}
			Y.Data = append(Y.Data, y...)
		}
		m.D = flat
		got, err := Judge(t.Context(), m, Y, 1)
		if err != nil || got.Cells != cells || !slices.EqualFunc(got.Squares, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
			t.Errorf("%s: %v over %d cells, not %v over %d (%v)", name, sum(got.Squares), got.Cells, sum(want), cells, err)
		}
		if again, _ := Judge(t.Context(), m, Y, 3); !reflect.DeepEqual(again, got) {
			t.Errorf("%s: the threads change the score", name)
		}
	}
}

// gridOf has, for each trial, errors that scatter about a level. A share of its samples fail, with a far larger one.
func gridOf(levels [][]float64, failures []float64) (g Grid) {
	const samples = 2000
	draws := rand.New(rand.NewPCG(2, 0))
	for row := range levels {
		for column, level := range levels[row] {
			t := Trial{Row: row, Column: column, Score: Score{Energies: slices.Repeat([]float64{100}, samples), Cells: samples}}
			for i := range samples {
				if t.Squares = append(t.Squares, level*(0.5+draws.Float64())); failures != nil && draws.Float64() < failures[column] {
					t.Squares[i] = 50
				}
			}
			g = append(g, t)
		}
	}
	return g
}

func TestChoiceIsTheSmallestWithinNoise(t *testing.T) {
	for name, c := range map[string]struct {
		levels         [][]float64
		failures       []float64
		choice         int
		unfinished     []int
		flat, predicts bool
	}{
		"a plateau":     {[][]float64{{9, 5, 5}, {4, 1.01, 1.01}, {4, 1.01, 0.99}}, nil, 4, []int{1, 3, 4, 5, 7, 8}, false, true},
		"no end":        {[][]float64{{4, 3}, {2, 1.8}}, nil, 3, []int{1, 2, 3}, false, true},
		"a spare place": {[][]float64{{9, 1, 1.1}}, []float64{0, 0.05, 0}, 1, []int{0, 1, 2}, false, true},
		"no noise":      {[][]float64{{9, 1e-6, 1e-8}}, []float64{0, 0.05, 0}, 1, []int{0, 1, 2}, false, true},
		"all exact":     {[][]float64{{0, 0}, {0, 0}}, nil, 0, []int{0, 1, 2}, true, true},
		"only noise":    {[][]float64{{101, 120}}, nil, 0, []int{0, 1}, false, false},
	} {
		g := gridOf(c.levels, c.failures)
		if g.Choice() != c.choice || !slices.Equal(g.Unfinished(), c.unfinished) || g.Flat() != c.flat || g.Predicts() != c.predicts {
			t.Errorf("%s: the choice is %d, with %v to finish; flat: %v, predicts: %v", name, g.Choice(), g.Unfinished(), g.Flat(), g.Predicts())
		}
	}
}

func TestOneLoudSampleDoesNotDecide(t *testing.T) {
	for name, loud := range map[string][]float64{"it hides a gain": {9e6, 1e6, 1e6}, "it feigns one": {1e8, 2e8, 0}} {
		g := gridOf([][]float64{{9}, {1}, {1.2}}, nil)
		for i := range g {
			if g[i].Misfits = slices.Repeat([]float64{4}, len(g[i].Squares)); !reflect.DeepEqual(g[i].Tempered(), g[i].Score) {
				t.Fatal("samples of one size were tempered")
			}
			// The limit is ten times the others' energy, which leaves this sample a misfit like theirs.
			g[i].Squares[7], g[i].Energies[7], g[i].Misfits[7] = loud[i], 1e9, 4e6
			g[i].RMSE = math.Sqrt(sum(g[i].Misfits) / float64(g[i].Cells))
			if g[i].Score = g[i].Tempered(); math.Abs(g[i].RMSE-2) > 1e-12 {
				t.Errorf("%s: the rmse is %v", name, g[i].RMSE)
			}
		}
		if g.Choice() != 1 || g.Best() != 1 || g.Flat() || !g.Predicts() {
			t.Errorf("%s: the choice is %d, and the best %d", name, g.Choice(), g.Best())
		}
	}
}

func TestOnlyATrueSizeBendsTheFit(t *testing.T) {
	for name, c := range map[string]struct {
		hidden, seen []float64
		choice       int
		bends        bool
		unfinished   []int
	}{
		"planted":             {[]float64{9, 5, 1, 1.1, 1.2}, []float64{8, 4, 0.9, 0.85, 0.8}, 2, true, []int{1, 2, 3}},
		"photographs":         {[]float64{1.5, 1.2, 1, 1.1, 1.2}, []float64{1.4, 1, 0.7, 0.5, 0.4}, 2, false, []int{1, 2, 3}},
		"one atom found late": {[]float64{9, 5, 1.2, 1, 1.1}, []float64{8, 4, 1.1, 0.85, 0.8}, 3, false, []int{2}},
		"and spare ones help": {[]float64{9, 5, 1.2, 1.1, 1}, []float64{8, 4, 1.1, 0.85, 0.8}, 4, true, []int{2}},
	} {
		g := gridOf(slices.Collect(slices.Chunk(c.hidden, 1)), nil)
		for i, square := range c.seen {
			g[i].Atoms, g[i].RMSE, g[i].NonZeros = 8<<i, math.Sqrt(square), 3
		}
		if g.Choice() != c.choice || g.Bends() != c.bends || !slices.Equal(g.Unfinished(), c.unfinished) {
			t.Errorf("%s: the choice is %d, with %v to finish; it bends: %v", name, g.Choice(), g.Unfinished(), g.Bends())
		}
	}
}
