package engine

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas/dense"
)

func identity(n int) Matrix {
	m := dense.New(n, n)
	for i := range n {
		m.Row(i)[i] = 1
	}
	return m
}

func expectError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

func TestDegenerateCorporaGiveUnitAtoms(t *testing.T) {
	mostlyZero, rankOne, twins := noisy(200, 1), dense.New(90, 12), dense.New(100, 12)
	clear(mostlyZero.Data[:150*12])
	for i := range rankOne.Rows {
		floats.ScaleTo(rankOne.Row(i), float64(i-40), mostlyZero.Row(199))
	}
	for i := range twins.Rows {
		copy(twins.Row(i), mostlyZero.Row(199-i%3))
	}
	for name, Y := range map[string]Matrix{
		"mostly zero": mostlyZero, "rank one": rankOne, "twins": twins, "three samples": noisy(3, 2), "ties": identity(12),
		"dim 1": {Rows: 100, Cols: 1, Data: noisy(100, 3).Data[:100]},
	} {
		for _, preset := range []string{"fast", "ksvd", "paper"} {
			for _, coding := range []Coding{{Coder: "omp", Sparsity: 14}, {Coder: "ormp", Sparsity: 3}, {Coder: "lars", Sparsity: 3}, {Lambda: 0.1}, {MeanSparsity: 5}} {
				for _, coding.Precision = range []string{"f32", "f64"} {
					t.Run(fmt.Sprint(name, preset, coding), func(t *testing.T) {
						got := run(t, Y, Settings{Coding: coding, Preset: preset, Atoms: 32, Iters: 4}, Site{Threads: 1})
						expectUnitAtoms(t, got.D)
						if last := got.history[3]; dense.NotFinite(last.RMSE) || dense.NotFinite(last.NonZeros) {
							t.Errorf("ended with %+v", last)
						}
					})
				}
			}
		}
	}
}

func TestFewerSamplesThanRanks(t *testing.T) {
	Y := noisy(3, 4)
	for _, preset := range []string{"fast", "ksvd", "paper"} {
		for _, site := range runSites(t, cut(Y, 0, 1, 2), "ring", Settings{Coding: Coding{Sparsity: 2}, Preset: preset, Atoms: 5, Iters: 3}, Site{}) {
			expectUnitAtoms(t, site.D)
		}
	}
}

func TestScalingTheDataLeavesTheDictionaryAlone(t *testing.T) {
	Y := noisy(1500, 5)
	for name, s := range exactRuns() {
		for precision, factors := range map[string][]float64{"f64": {255, 1e-120, 1e120}, "f32": {0x1p-80, 0x1p80}} {
			s.Precision = precision
			want := run(t, Y, s, Site{})
			for _, factor := range factors {
				scaled := s
				scaled.Lambda *= factor
				got, what := run(t, times(Y, factor), scaled, Site{}), fmt.Sprint(name, " ", precision, " × ", factor)
				expectClose(t, what, got.D.Data, want.D.Data, 1e-9)
				expectClose(t, what, []float64{got.history[4].RMSE / factor}, []float64{want.history[4].RMSE}, 1e-9)
			}
		}
	}
}

func TestPrecisionsAgreeOnNearlyEmptyColumns(t *testing.T) {
	Y := noisy(50000, 6)
	for i := range Y.Rows {
		floats.Scale(1e-6, Y.Row(i)[8:])
	}
	s := Settings{Coding: Coding{Sparsity: 2, Precision: "f32"}, Preset: "ksvd", Atoms: 10, Iters: 1}
	single := run(t, Y, s, Site{}).history[0].RMSE
	s.Precision = "f64"
	expectClose(t, "ratio", []float64{single / run(t, Y, s, Site{}).history[0].RMSE}, []float64{1}, 1e-6)
}

func TestBadSamplesAreRefusedByPlace(t *testing.T) {
	for value, words := range map[float64]string{
		math.NaN(): "NaN at sample 250, feature 7", math.Inf(-1): "Inf at sample 250, feature 7", 1e50: "sample 250 (from 0) is too large for precision f32",
	} {
		Y := noisy(300, 7)
		Y.Row(250)[7] = value
		for _, center := range []bool{false, true} {
			coding := Coding{Sparsity: 2, Center: center, Precision: "f32"}
			_, err := Train(t.Context(), Y, Settings{Coding: coding, Atoms: 5})
			expectError(t, err, words)
			_, err = must(NewEncoder(identity(12), coding, 2)).Encode(t.Context(), Y, nil)
			expectError(t, err, words)
		}
	}
}

func TestRefusals(t *testing.T) {
	Y, three := noisy(50, 8), Coding{Sparsity: 3}
	constant, zeroAtom := dense.New(9, 7), identity(12)
	floats.AddConst(0.1, constant.Data)
	clear(zeroAtom.Row(4))
	for words, c := range map[string]struct {
		Y     Matrix
		s     Settings
		start *Start
	}{
		"all zero":                              {dense.New(9, 4), Settings{Coding: three, Atoms: 5}, nil},
		"means are removed":                     {constant, Settings{Coding: Coding{Sparsity: 1, Center: true}, Atoms: 5}, nil},
		"too small for precision f32":           {times(Y, 1e-35), Settings{Coding: three, Atoms: 5}, nil},
		"no samples":                            {dense.New(0, 4), Settings{Coding: three, Atoms: 5}, nil},
		"cannot hold":                           {Matrix{Rows: 3, Cols: 4, Data: nil}, Settings{Coding: three, Atoms: 5}, nil},
		"sparsity 20 is more than the 10 atoms": {Y, Settings{Coding: Coding{Sparsity: 20}, Atoms: 10}, nil},
		"needs a sparsity":                      {Y, Settings{Atoms: 10}, nil},
		"needs a penalty":                       {Y, Settings{Coding: Coding{Coder: "lasso"}, Atoms: 10}, nil},
		"lambda is for":                         {Y, Settings{Coding: Coding{Coder: "omp", Lambda: 1}, Atoms: 10}, nil},
		"omp or ormp":                           {Y, Settings{Coding: Coding{Coder: "lars", MeanSparsity: 2}, Atoms: 10}, nil},
		`preset "quick"`:                        {Y, Settings{Coding: three, Atoms: 10, Preset: "quick"}, nil},
		"atoms must be":                         {Y, Settings{Coding: three, Atoms: 1 << 20}, nil},
		"batch must be":                         {Y, Settings{Coding: three, Atoms: 10, Batch: 1 << 40}, nil},
		"atom 4 of the dictionary":              {Y, Settings{Coding: three}, &Start{D: zeroAtom}},
		"of dim 5":                              {Y, Settings{Coding: three}, &Start{D: identity(5)}},
		"q_init":                                {Y, Settings{Coding: three}, &Start{D: identity(12), QInit: make([]float64, 12)}},
	} {
		_, err := NewTrainer(t.Context(), c.Y, c.s, Site{Start: c.start})
		expectError(t, err, words)
	}
}
