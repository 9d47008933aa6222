package phase

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/engine/theory/phase"
	"example.com/cksvd/engine/theory/planted"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/plots"
)

// modeSteps are the values of γ, in units of γ_S. Those up to straightSteps lie clear of the bend.
var modeSteps = []float64{0.2, 0.4, 0.6, 0.8, 0.9, 1, 1.1, 1.2, 1.4, 1.6, 2}

const (
	straightSteps = 4
	maxModeSize   = 5000 // atoms × dim; its square is held in memory
)

func (j *Job) modes(ctx context.Context, r *job.Rank) (finding, error) {
	if !(0 < j.Rho && j.Rho < j.Alpha && j.Rho <= 1) {
		return finding{}, setting.Errorf("<rho> %g must be a share above 0 and below <alpha> %g", j.Rho, j.Alpha)
	}
	knee := j.Alpha / (j.Alpha - j.Rho)
	var models []planted.Model
	for _, atoms := range slices.Sorted(slices.Values(j.Sizes)) {
		dim := math.Round(j.Alpha * float64(atoms))
		if dim < 1 || dim*float64(atoms) > maxModeSize {
			return finding{}, setting.Errorf("<sizes> %d gives dim %g; atoms times dim must be from 1 to %d", atoms, dim, maxModeSize)
		}
		for _, step := range modeSteps {
			models = append(models, planted.Model{Dim: int(dim), Atoms: atoms, Density: j.Rho, Samples: max(1, int64(math.Round(step*knee*float64(atoms))))})
		}
	}
	counts := make([]float64, len(models)*j.Seeds)
	err := trials(ctx, r, "modes", len(counts), func(_ context.Context, i int) error {
		model := models[i/j.Seeds]
		model.Seed = j.Seed + uint64(i%j.Seeds)
		count, err := phase.Modes(model)
		counts[i] = float64(count)
		return err
	})
	if err != nil {
		return finding{}, err
	}
	found := finding{columns: []string{"atoms", "gamma", "modes", "modes_per_atoms_squared", "limit"}}
	curves := make([]plots.Series, len(j.Sizes))
	for i, m := range models {
		atoms, count := float64(m.Atoms), stat.Mean(counts[i*j.Seeds:][:j.Seeds], nil)
		gamma, curve := float64(m.Samples)/atoms, &curves[i/len(modeSteps)]
		curve.Name, curve.Colour = fmt.Sprintf("%d atoms, measured", m.Atoms), i/len(modeSteps)
		curve.Add(gamma, count/(atoms*atoms))
		found.rows = append(found.rows, []any{m.Atoms, gamma, count, count / (atoms * atoms), j.Alpha * max(0, 1-gamma/knee)})
	}
	largest := curves[len(curves)-1]
	intercept, slope := stat.LinearRegression(largest.X[:straightSteps], largest.Y[:straightSteps], nil, false)
	found.words = fmt.Sprintf("Marginal modes: directions in which dictionary and codes can move together and fit the data as well.\n"+
		"Measured with %d atoms, their number falls along a line that reaches zero at %.3f samples an atom.\n"+
		"The large-system estimate of that knee is gamma_S = %.4g. Each atom's scale always remains free.\n", slices.Max(j.Sizes), -intercept/slope, knee)
	limit := plots.Series{Name: "large-system limit", Style: plots.Dashed, Colour: 6, X: []float64{0, knee, 2 * knee}, Y: []float64{j.Alpha, 0, 0}}
	found.charts = []plots.Chart{{
		Title: fmt.Sprintf("Marginal modes at α = %g, ρ = θ = %g", j.Alpha, j.Rho), X: "γ, samples an atom", Y: "modes / atoms²",
		Series: append(curves, limit, upright("γ_S", theory.Figure(knee), j.Alpha, plots.Dotted, 6)),
	}}
	return found, nil
}
