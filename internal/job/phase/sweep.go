package phase

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/engine/theory/phase"
	"example.com/cksvd/engine/theory/planted"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/plots"
)

// A sweepPoint is one pair of θ and γ, with a run for each seed.
type sweepPoint struct {
	sparsity float64
	samples  int64
	forecast theory.Forecast
	runs     []phase.Recovery
}

func (p sweepPoint) mean() (mean phase.Recovery) {
	for _, run := range p.runs {
		mean.Recovered += run.Recovered
		mean.DictionaryError += run.DictionaryError
		mean.CodeError += run.CodeError
		mean.Residual += run.Residual
	}
	for _, sum := range []*float64{&mean.Recovered, &mean.DictionaryError, &mean.CodeError, &mean.Residual} {
		*sum /= float64(len(p.runs))
	}
	return mean
}

func (j *Job) sweep(ctx context.Context, r *job.Rank) (finding, error) {
	points, err := j.sweepPoints()
	if err != nil {
		return finding{}, err
	}
	err = trials(ctx, r, "sweep", len(points)*j.Seeds, func(ctx context.Context, i int) (err error) {
		point, seed := points[i/j.Seeds], j.Seed+uint64(i%j.Seeds)
		model := planted.Model{Dim: j.Dim, Atoms: j.Atoms, Samples: point.samples, Noise: j.Energy(), Seed: seed}
		learner := engine.Settings{Preset: j.Preset, Iters: cmp.Or(j.Iters, 300), Tol: -1, Seed: seed}
		if j.PerSample {
			model.Sparsity, learner.Sparsity = int(j.TrueSparsity), int(point.sparsity)
		} else {
			model.Density, learner.MeanSparsity = j.TrueSparsity/float64(j.Atoms), point.sparsity
		}
		point.runs[i%j.Seeds], err = phase.Recover(ctx, model, learner)
		return err
	})
	if err != nil {
		return finding{}, err
	}
	found := finding{
		words: j.sweepWords(points), charts: j.sweepCharts(points),
		columns: []string{"sparsity", "theta", "gamma", "samples", "recovered", "epsilon_d", "epsilon_x", "residual", "gamma_success", "gamma_failure", "regime"},
	}
	for _, p := range points {
		f, mean := p.forecast, p.mean()
		found.rows = append(found.rows, []any{
			p.sparsity, f.Theta, f.Gamma, p.samples, mean.Recovered, mean.DictionaryError, mean.CodeError, mean.Residual, f.GammaSuccess, f.GammaFailure, *f.Regime,
		})
	}
	return found, nil
}

// sweepPoints lists the points by sparsity, then by rising γ.
func (j *Job) sweepPoints() (points []sweepPoint, err error) {
	for _, sparsity := range j.Sparsity {
		if j.PerSample && (sparsity != math.Trunc(sparsity) || j.TrueSparsity != math.Trunc(j.TrueSparsity)) {
			return nil, setting.Errorf("<per-sample> needs whole sparsities, not %g and %g", sparsity, j.TrueSparsity)
		}
		for _, gamma := range slices.Sorted(slices.Values(j.Gamma)) {
			if !(gamma > 0 && gamma <= 1e6) {
				return nil, setting.Errorf("<gamma> must be above 0 and at most 1e6, not %g", gamma)
			}
			point := sweepPoint{sparsity: sparsity, samples: max(1, int64(math.Round(gamma*float64(j.Atoms)))), runs: make([]phase.Recovery, j.Seeds)}
			problem := theory.Problem{Dim: j.Dim, Atoms: j.Atoms, Sparsity: sparsity, TrueSparsity: j.TrueSparsity, Samples: point.samples}
			if point.forecast, err = problem.Forecast(); err != nil {
				return nil, err
			}
			points = append(points, point)
		}
	}
	return points, nil
}

func (j *Job) sweepWords(points []sweepPoint) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Recovery of %d planted atoms of dim %d, from %g non-zeros a sample. Measured, as the mean of %s;\n"+
		"gamma_S, gamma_F and the regime are large-system estimates for data without noise.\n", j.Atoms, j.Dim, j.TrueSparsity, words.Counted(j.Seeds, "seed"))
	for curve := range slices.Chunk(points, len(j.Gamma)) {
		outcome := "no number of samples tried recovered 95% of the atoms"
		if i := slices.IndexFunc(curve, func(p sweepPoint) bool { return p.mean().Recovered >= 0.95 }); i >= 0 {
			outcome = fmt.Sprintf("the fewest samples tried that recovered 95%% of the atoms were %.3g an atom", curve[i].forecast.Gamma)
		}
		fmt.Fprintf(&text, "  Allowing %g non-zeros, %s.\n", curve[0].sparsity, outcome)
	}
	return text.String()
}

func (j *Job) sweepCharts(points []sweepPoint) []plots.Chart {
	var charts []plots.Chart
	for _, panel := range []struct {
		title string
		top   float64 // the axis reaches at least this far
		value func(phase.Recovery) float64
	}{
		{"Share of atoms recovered", 1, func(r phase.Recovery) float64 { return r.Recovered }},
		{"Dictionary error ε_D", 0, func(r phase.Recovery) float64 { return r.DictionaryError }},
		{"Code error ε_X", 0, func(r phase.Recovery) float64 { return r.CodeError }},
	} {
		chart, top := plots.Chart{Title: panel.title, X: "γ, samples an atom", LogX: true}, panel.top
		for _, p := range points {
			top = max(top, panel.value(p.mean()))
		}
		for curve := range slices.Chunk(points, len(j.Gamma)) {
			f, colour := curve[0].forecast, len(chart.Series)/3
			measured := plots.Series{Name: fmt.Sprintf("θ = %g/%d, measured", curve[0].sparsity, j.Atoms), Colour: colour}
			for _, p := range curve {
				measured.Add(float64(p.forecast.Gamma), panel.value(p.mean()))
			}
			chart.Series = append(chart.Series, measured,
				upright("γ_S", f.GammaSuccess, top, plots.Dotted, colour), upright("γ_F", f.GammaFailure, top, plots.Dashed, colour))
		}
		charts = append(charts, chart)
	}
	return charts
}

// upright is a vertical line at a threshold.
func upright(name string, at theory.Figure, top float64, style plots.Style, colour int) plots.Series {
	return plots.Series{
		Name: fmt.Sprintf("%s = %.3g", name, at), Style: style, Colour: colour,
		X: []float64{float64(at), float64(at)}, Y: []float64{0, top},
	}
}
