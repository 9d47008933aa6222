package audit

import (
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/engine/theory/planted"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// plantedTask has 12 atoms of dim 8, and sites of the given sizes on a line.
func plantedTask(sizes ...int) Audit {
	corpus := must(planted.Model{Dim: 8, Atoms: 12, Samples: 1000, Sparsity: 2, Noise: 0.01, Seed: 3}.Plant())
	task := Audit{
		Graph: must(graph.New("line", len(sizes), 1)), Target: 1e-4, Threads: 2, Progress: func() {},
		Settings: engine.Settings{Atoms: 12, Iters: 2, PowerIters: 4, ConsensusIters: 3, Seed: 1, Coding: engine.Coding{Sparsity: 4}},
	}
	first := 0
	for _, rows := range sizes {
		Y := engine.Matrix{Rows: rows, Cols: 8, Data: make([]float64, rows*8)}
		corpus.Rows(int64(first), Y.Data, nil)
		task.Sites, first = append(task.Sites, Y), first+rows
	}
	return task
}

// measure is the audit without its search.
func measure(t *testing.T, task Audit, tau float64) (*Audit, *Report) {
	t.Helper()
	a := &task
	must(a.prepare(t.Context()))
	r := &Report{Lambda: tau, Sparsity: 2}
	if err := a.compare(t.Context(), r, a.newExtremes(tau, 2)); err != nil {
		t.Fatal(err)
	}
	return a, r
}

func TestDeviationFallsToRoundingLevel(t *testing.T) {
	task, before := plantedTask(60, 40, 50), math.Inf(1)
	var r *Report
	for _, n := range []int{2, 10, 30, 150} {
		task.Settings.PowerIters, task.Settings.ConsensusIters = n, min(n, 90)
		if _, r = measure(t, task, 0.3); r.Deviation >= before {
			t.Errorf("deviation %g at Tp = %d, after %g with less", r.Deviation, n, before)
		}
		before = r.Deviation
	}
	if last := r.Perturbations[1]; r.Deviation > 1e-12 || last.Norm > 1e-11 || last.SupportsDiffer != 0 {
		t.Errorf("deviation %g and %+v are not rounding errors", r.Deviation, last)
	}
}

func TestSearchModelIsTheEngine(t *testing.T) {
	task := plantedTask(60, 0, 0, 3, 50) // some sites hear nothing in one round
	for _, trial := range []Trial{{1, 1, 0}, {4, 3, 0}, {40, 25, 0}} {
		task.Settings.PowerIters, task.Settings.ConsensusIters = trial.PowerIters, trial.ConsensusIters
		a, r := measure(t, task, 0.3)
		if got := must(a.try(t.Context(), trial, r.Centralized, 0.3)); math.Abs(got-r.Deviation) > 1e-10 {
			t.Errorf("%+v: the model deviates by %g, the engine by %g", trial, got, r.Deviation)
		}
	}
}

func TestLeastIterationsMeetTheTargetAndOneLessDoesNot(t *testing.T) {
	task := plantedTask(100, 80, 120)
	r := must(task.Run(t.Context()))
	if r.Least == nil || !r.Guarantee || float64(r.PowerItersBound) < float64(r.Least.PowerIters) {
		t.Fatalf("least %+v under %+v", r.Least, r.Theorem)
	}
	for _, less := range [][2]int{{0, 0}, {1, 0}, {0, 1}} {
		task.Settings.PowerIters, task.Settings.ConsensusIters = r.Least.PowerIters-less[0], r.Least.ConsensusIters-less[1]
		if _, again := measure(t, task, r.Lambda); (again.Deviation <= task.Target) != (less == [2]int{}) {
			t.Errorf("%+v less %v deviates by %g", r.Least, less, again.Deviation)
		}
	}
	for i, p := range r.Perturbations {
		if !(p.Norm > 0 && math.Log10(p.Norm) <= float64(p.Log10Bound)) {
			t.Errorf("iteration %d: %+v breaks Theorem 3", i+1, p)
		}
	}
	if iso := r.Isometry; !(iso.LowerBound <= float64(iso.AllSubsets) && float64(iso.AllSubsets) <= iso.UsedSupports) {
		t.Errorf("%+v are out of order", iso)
	}
}

func TestChosenTauKeepsEveryCodeWithinTheSparsity(t *testing.T) {
	a := new(plantedTask(100, 80))
	a.Settings.Iters, a.Settings.Sparsity = 6, 3
	must(a.prepare(t.Context()))
	tau, _, err := a.chooseTau(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for factor, within := range map[float64]bool{1: true, 0.7: false} {
		a.Settings.Lambda = factor * tau
		if _, most, err := a.chooseTau(t.Context()); err != nil || (most <= 3) != within {
			t.Errorf("at %g of the chosen tau the largest code has %d atoms (%v)", factor, most, err)
		}
	}
}

func TestFailedAssumptionsGiveNoGuarantee(t *testing.T) {
	identity := []float64{1, 0, 0, 0, 1, 0, 0, 0, 1}
	for _, c := range []struct {
		name, reason string
		D, Y         []float64
	}{
		{"P1", "entering", identity, []float64{3, 0.5, 0, 0, 2, 0, 0, 0, 2}},
		{"P2", "must exceed", []float64{1, 0, 0, 1, 0, 0, 0, 0, 1}, []float64{3, 0.1, 0, 0, 0.2, 2}},
		{"P3", "no sample", identity, []float64{3, 0.1, 0, 0.2, 2, 0}},
		// The first atom's two rows are orthogonal and equally long.
		{"P3", "equal", []float64{1, 0, 0}, []float64{2, 2, 0, 2, -2, 0}},
	} {
		task := Audit{
			Sites: []engine.Matrix{{Rows: len(c.Y) / 3, Cols: 3, Data: c.Y}}, Graph: must(graph.New("auto", 1, 1)), Target: 0.1, Threads: 1, Progress: func() {},
			Start:    &engine.Start{D: engine.Matrix{Rows: len(c.D) / 3, Cols: 3, Data: c.D}},
			Settings: engine.Settings{Iters: 1, Coding: engine.Coding{Lambda: 0.5, Sparsity: min(2, len(c.D)/3)}},
		}
		r := must(task.Run(t.Context()))
		failed := slices.ContainsFunc(r.Assumptions, func(a Assumption) bool {
			return a.Name == c.name && a.Status == Fails && strings.Contains(a.Reason, c.reason)
		})
		if !failed || r.Guarantee || r.PowerItersBound.Finite() || r.Perturbations[0].Log10Bound.Finite() {
			t.Errorf("%s (%s) should fail: %+v", c.name, c.reason, r.Theorem)
		}
	}
}

func TestP2IsUnprovenFromUsedSupportsAlone(t *testing.T) {
	for want, iso := range map[Status]Isometry{
		Holds:    {Coherence: 0.2, LowerBound: 0.6, UsedSupports: 0.9, AllSubsets: undefined},
		Unproven: {Coherence: 0.8, LowerBound: -0.6, UsedSupports: 0.3, AllSubsets: undefined},
		Fails:    {Coherence: 1, LowerBound: -1, UsedSupports: 0.3, AllSubsets: undefined},
	} {
		if got, _ := checkP2(iso, 1e-6); got.Status != want {
			t.Errorf("%+v: %+v, want %s", iso, got, want)
		}
	}
}

// The expected figures come from a literal NumPy K-SVD, Algorithm 1 and Theorems 1 and 3 on the same samples and start.
func TestReportAgainstNumPy(t *testing.T) {
	task := plantedTask(100, 80, 120)
	start := must(planted.Model{Dim: 8, Atoms: 14, Samples: 1, Sparsity: 1, Seed: 4}.Plant()).D
	task.Start = &engine.Start{D: engine.Matrix{Rows: 12, Cols: 8, Data: start[:96]}, QInit: start[96:104], DRef: start[104:]}
	task.Settings.Lambda, task.Settings.Sparsity = 0.6, 0
	r := must(task.Run(t.Context()))
	for name, c := range map[string][2]theory.Figure{
		"first deviation": {theory.Figure(r.Deviations[0]), 0.68657954897},
		"last deviation":  {theory.Figure(r.Deviation), 0.43928650851},
		"C1":              {r.C1, 6.4803279701e-4},
		"C2":              {r.C2, 2.1259593345e-5},
		"C3":              {r.C3, 1},
		"C4":              {r.C4, 8.4343445543},
		"alpha":           {r.Alpha, 112.32641271},
		"beta":            {r.Beta, 0.17309562652},
		"gamma":           {r.Gamma, 70.780716835},
		"nu":              {r.Nu, 0.52548046720},
		"mu":              {r.Mu, 34.436227104},
		"zeta":            {r.Zeta, 801441628.36},
		"Tp":              {r.PowerItersBound, 706},
		"Tc":              {r.ConsensusItersEstimate, 3576},
		"bound on B":      {r.Perturbations[1].Log10Bound, 65.220091836},
	} {
		if !(math.Abs(float64(c[0]/c[1]-1)) < 1e-7) {
			t.Errorf("%s = %.11g, want %.11g", name, float64(c[0]), float64(c[1]))
		}
	}
}
