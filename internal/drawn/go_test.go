package drawn

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/engine"
)

func (c coding) inGo() engine.Coding {
	return engine.Coding{
		Coder: c.Coder, Precision: c.Precision, Sparsity: c.Sparsity, MeanSparsity: c.MeanSparsity, Lambda: c.Lambda, Lambda2: c.Lambda2,
		MaxError: c.MaxError, Solver: c.Solver, Missing: c.Missing, Positive: c.Positive, Center: c.Center,
	}
}

func (m matrix) inGo() engine.Matrix {
	return engine.Matrix{Rows: len(m), Cols: len(m[0]), Data: slices.Concat(m...)}
}

// throughGo is the manual's Go example.
func (t *trial) throughGo() (o outcome, err error) {
	ctx, Y, D := context.Background(), t.Y.inGo(), t.planted.inGo()
	if s := t.Training; s != nil {
		D, err = engine.Train(ctx, Y, engine.Settings{
			Coding: t.Coding.inGo(), Atoms: t.Samples.Atoms, Seed: t.seed(), Preset: s.Preset, Iters: s.Iters, Init: s.Init, PositiveAtoms: s.PositiveAtoms,
		})
		if err != nil {
			return o, refusal(err.Error())
		}
	}
	o.D = slices.Collect(slices.Chunk(D.Data, D.Cols))
	encoder, err := engine.NewEncoder(D, t.Coding.inGo(), t.Layout.Threads)
	if err != nil {
		return o, refusal(err.Error())
	}
	fit, err := encoder.Encode(ctx, Y, func(codes *engine.Codes) error {
		for i := range len(codes.Start) - 1 {
			x := make([]float64, D.Rows)
			for e := codes.Start[i]; e < codes.Start[i+1]; e++ {
				x[codes.Index[e]] = codes.Value[e]
			}
			o.X = append(o.X, x)
		}
		o.Means = append(o.Means, codes.Mean...)
		return nil
	})
	if err != nil {
		return o, refusal(err.Error())
	}
	o.RMSE = math.Sqrt(fit.SquaredError / float64(max(fit.Cells, 1)))
	return o, same("the samples after Go had them", matrix{Y.Data}, matrix{t.Y.inGo().Data})
}
