package audit

import (
	"context"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/graph"
)

// The search gives up above these.
const (
	maxPowerIters     = 1 << 14
	maxConsensusIters = 1 << 24
)

// A Trial is the final deviation of Algorithm 1 with some Tp and plain Tc.
type Trial struct {
	PowerIters     int     `json:"power_iters"`
	ConsensusIters int     `json:"consensus_iters"` // 0 stands for exact averaging
	Deviation      float64 `json:"deviation"`
}

// search finds the least Tp that meets the target under exact averaging, and
// then lowers Tc and Tp in turn until neither can go down by one. The deviation
// is not quite monotone, so a luckier pair further down may exist. It returns
// nil if nothing meets the target, and all that it tried.
func (a *Audit) search(ctx context.Context, central engine.Matrix, tau float64) (best *Trial, tried []Trial, err error) {
	known := map[[2]int]Trial{}
	meets := func(powerIters, consensusIters int) bool {
		trial, ok := known[[2]int{powerIters, consensusIters}]
		if !ok && err == nil {
			trial = Trial{PowerIters: powerIters, ConsensusIters: consensusIters}
			trial.Deviation, err = a.try(ctx, trial, central, tau)
			known[[2]int{powerIters, consensusIters}], tried = trial, append(tried, trial)
			a.Progress()
		}
		return err == nil && trial.Deviation <= a.Target
	}
	tp, tc := least(maxPowerIters, func(n int) bool { return meets(n, 0) }), 0
	if tp > 0 {
		tc = least(maxConsensusIters, func(n int) bool { return meets(tp, n) })
	}
	for tc > 0 {
		switch {
		case tp > 1 && meets(tp-1, tc):
			tp = bisect(0, tp-1, func(n int) bool { return meets(n, tc) })
		case tc > 1 && meets(tp, tc-1):
			tc = bisect(0, tc-1, func(n int) bool { return meets(tp, n) })
		default:
			return new(known[[2]int{tp, tc}]), tried, err
		}
	}
	return nil, tried, err
}

// least returns an n up to limit that meets a condition while n − 1 does not, or 0.
func least(limit int, meets func(int) bool) int {
	for n := 1; n <= limit; n *= 4 {
		if meets(n) {
			return bisect(n/4, n, meets)
		}
	}
	return 0
}

// bisect narrows a bracket whose low end fails and whose high end meets the condition.
func bisect(low, high int, meets func(int) bool) int {
	return high - sort.Search(high-low-1, func(down int) bool { return !meets(high - 1 - down) })
}

// try runs Algorithm 1 with all Tc rounds folded into one product with W^Tc,
// which is what makes dozens of trials affordable. Tests hold it to the engine.
func (a *Audit) try(ctx context.Context, trial Trial, central engine.Matrix, tau float64) (float64, error) {
	sites, mixing := newSites(a.Sites, a.start.D), mixingMatrix(a.Graph, trial.ConsensusIters)
	for range a.Settings.Iters {
		if _, err := a.code(ctx, sites, tau); err != nil {
			return 0, err
		}
		for k := range central.Rows {
			if ctx.Err() != nil {
				return 0, context.Cause(ctx)
			}
			for i, direction := range powerMethod(withdraw(sites, k), mixing, a.start.QInit, trial.PowerIters) {
				sites[i].restore(k, direction, a.start.DRef)
			}
		}
	}
	largest := 0.0
	for _, s := range sites {
		largest = max(largest, deviation(s.D, central))
	}
	return largest, nil
}

// mixingMatrix is W^rounds, or for no rounds its limit.
func mixingMatrix(g *graph.Graph, rounds int) *mat.Dense {
	W := mat.NewDense(g.Size(), g.Size(), nil)
	if rounds == 0 {
		floats.AddConst(1/float64(g.Size()), W.RawMatrix().Data)
		return W
	}
	W.Apply(func(i, j int, _ float64) float64 { return g.Weight(i, j) }, W)
	var power mat.Dense
	power.Pow(W, rounds)
	return &power
}

// powerMethod is steps 8 to 18. A site that heard nothing in the last step gets nil.
func powerMethod(E []engine.Matrix, mixing *mat.Dense, start []float64, steps int) [][]float64 {
	Q, Z, V := mat.NewDense(len(E), len(start), nil), mat.NewDense(len(E), len(start), nil), &mat.Dense{}
	heard, mostRows := make([][]float64, len(E)), 0
	for i, part := range E {
		Q.SetRow(i, start)
		mostRows = max(mostRows, part.Rows)
	}
	work := make([]float64, mostRows)
	// Once no q moves by more than rounding, the remaining steps change nothing.
	for step, moved := 0, 1.0; step < steps && moved > 1e-15; step++ {
		Z.Zero()
		for i, part := range E {
			blas.PowerStep(Z.RawRowView(i), part.Data, Q.RawRowView(i), work)
		}
		V.Mul(mixing, Z)
		moved = 0
		for i := range E {
			q, v := Q.RawRowView(i), V.RawRowView(i)
			heard[i] = nil
			if length := floats.Norm(v, 2); length > 0 {
				floats.Scale(1/length, v)
				moved = max(moved, floats.Distance(q, v, 2))
				copy(q, v)
				heard[i] = q
			}
		}
	}
	return heard
}
