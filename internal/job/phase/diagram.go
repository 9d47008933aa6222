package phase

import (
	"context"
	"fmt"

	"example.com/cksvd/engine/theory"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/plots"
)

// diagram draws the α–θ plane. Its curve α = θ_eff^F(θ) is where γ_F becomes infinite.
func (j *Job) diagram(context.Context, *job.Rank) (finding, error) {
	const steps = 200
	found := finding{
		words: "The phase diagram, a large-system estimate. Above alpha = theta_eff_failure, a number of samples in\n" +
			"proportion to the atoms is enough. Below alpha = theta, no number is. Between them the theory is silent.",
		columns: []string{"theta", "theta_eff_failure"}, quiet: true,
	}
	learnable := plots.Series{Name: "learnable from O(atoms) samples", Style: plots.Area, Colour: 2, X: []float64{0, 0}, Y: []float64{1, 0}}
	open := plots.Series{Name: "γ_F infinite: not settled", Style: plots.Area, Colour: 4, X: []float64{0}, Y: []float64{0}}
	for i := 1; i <= steps; i++ {
		// Squares put more points where the curve is steep.
		f, err := theory.Problem{Dim: 1, Atoms: steps * steps, Sparsity: float64(i * i)}.Forecast()
		if err != nil {
			return finding{}, err
		}
		learnable.Add(float64(f.Theta), float64(f.ThetaEffFailure))
		open.Add(float64(f.Theta), float64(f.ThetaEffFailure))
		found.rows = append(found.rows, []any{f.Theta, f.ThetaEffFailure})
	}
	swept := plots.Series{Name: fmt.Sprintf("dim %d, %d atoms", j.Dim, j.Atoms), Style: plots.Marker, Colour: 6}
	for _, sparsity := range j.Sparsity {
		swept.Add(sparsity/float64(j.Atoms), float64(j.Dim)/float64(j.Atoms))
	}
	impossible := plots.Series{Name: "impossible", Style: plots.Area, Colour: 1, X: []float64{0, 1, 1}, Y: []float64{0, 1, 0}}
	found.charts = []plots.Chart{{
		Title: "Phase diagram (large-system estimate)", X: "θ, sparsity / atoms", Y: "α, dim / atoms",
		Series: []plots.Series{learnable, open, impossible, swept},
	}}
	return found, nil
}
