// Package phase measures on planted data what the theory predicts: how much of
// a dictionary the engine gets back, alone and across sites, and how many
// directions around the truth the data leave free.
package phase

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/theory/planted"
)

// maxEntries bounds an experiment's dense samples and codes at 512 MiB a copy.
const maxEntries = 1 << 26

// draw returns a whole corpus, with its dense codes.
func draw(m planted.Model) (truth *planted.Corpus, Y engine.Matrix, X []float64, err error) {
	if float64(m.Samples)*(float64(m.Atoms)+float64(m.Dim)) > maxEntries {
		return nil, Y, nil, fmt.Errorf("%d samples of dim %d with %d atoms are above an experiment's limit of %d numbers; use synth and train",
			m.Samples, m.Dim, m.Atoms, maxEntries)
	}
	if truth, err = m.Plant(); err != nil {
		return nil, Y, nil, err
	}
	samples := int(m.Samples)
	Y, X = engine.Matrix{Rows: samples, Cols: m.Dim, Data: make([]float64, samples*m.Dim)}, make([]float64, samples*m.Atoms)
	truth.Rows(0, Y.Data, X)
	return truth, Y, X, nil
}

// A Recovery says how close a learner came to the truth, up to sign and order.
type Recovery struct {
	Recovered       float64 // the share of atoms with |cos| > 0.99
	DictionaryError float64 // ε_D
	CodeError       float64 // ε_X
	Residual        float64 // the share of the data's energy left unexplained
}

// Recover draws a corpus and learns it again, on one thread.
func Recover(ctx context.Context, model planted.Model, learner engine.Settings) (Recovery, error) {
	truth, Y, X, err := draw(model)
	if err != nil {
		return Recovery{}, err
	}
	learner.Atoms = model.Atoms
	trainer, err := train(ctx, Y, learner, nil, func(*engine.Trainer) {})
	if err != nil {
		return Recovery{}, err
	}
	codes, squaredError, err := encode(ctx, Y, trainer)
	if err != nil {
		return Recovery{}, err
	}
	match := truth.Match(trainer.Dictionary().Data)
	return Recovery{
		Recovered: match.Recovered(), DictionaryError: match.DictionaryError(), CodeError: match.CodeError(X, codes),
		Residual: squaredError / math.Pow(floats.Norm(Y.Data, 2), 2),
	}, nil
}

// train runs one site to its end, on one thread, and calls after for each iteration.
func train(ctx context.Context, Y engine.Matrix, s engine.Settings, group *consensus.Group, after func(*engine.Trainer)) (*engine.Trainer, error) {
	trainer, err := engine.NewTrainer(ctx, Y, s, engine.Site{Group: group, Threads: 1})
	for err == nil && trainer.Stopped() == "" {
		if _, err = trainer.Step(ctx); err == nil {
			after(trainer)
		}
	}
	return trainer, err
}

// encode returns dense codes.
func encode(ctx context.Context, Y engine.Matrix, trainer *engine.Trainer) (X []float64, squaredError float64, err error) {
	encoder, err := engine.NewEncoder(trainer.Dictionary(), trainer.Settings().Coding, 1)
	if err == nil {
		err = encoder.Calibrate(ctx, Y, nil)
	}
	if err != nil {
		return nil, 0, err
	}
	atoms := trainer.Settings().Atoms
	X = make([]float64, Y.Rows*atoms)
	rest := X
	fit, err := encoder.Encode(ctx, Y, func(codes *engine.Codes) error {
		for i := 1; i < len(codes.Start); i++ {
			for j := codes.Start[i-1]; j < codes.Start[i]; j++ {
				rest[codes.Index[j]] = codes.Value[j]
			}
			rest = rest[atoms:]
		}
		return nil
	})
	return X, fit.SquaredError, err
}
