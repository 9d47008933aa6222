package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// codingFlags say how samples are coded.
type codingFlags struct {
	Coder        string       `group:"Coding" placeholder:"NAME" help:"omp, ormp or lars, which take --sparsity, or lasso, which takes --lambda."`
	Sparsity     positive     `group:"Coding" placeholder:"T0" help:"The most atoms in one sample's code."`
	MeanSparsity positiveReal `group:"Coding" placeholder:"M" help:"Atoms per sample on average, spent where they lower the error most."`
	Lambda       positiveReal `group:"Coding" placeholder:"TAU" help:"The lasso's τ in ½‖y − xD‖² + τ‖x‖₁."`
	MaxError     float64      `group:"Coding" placeholder:"E" help:"Stop a sample once the norm of its residual is at most E."`
	Solver       string       `group:"Coding" placeholder:"NAME" help:"The lasso's: auto, sweeps or homotopy. All reach the same minimiser."`
	Center       *bool        `group:"Coding" negatable:"" help:"Remove each sample's mean first."`
	Precision    string       `group:"Coding" placeholder:"f32|f64" help:"The arithmetic, however the shards are stored."`
}

func (f codingFlags) coding() engine.Coding {
	return engine.Coding{
		Coder: f.Coder, Sparsity: int(f.Sparsity), MeanSparsity: float64(f.MeanSparsity), Lambda: float64(f.Lambda),
		MaxError: f.MaxError, Solver: f.Solver, Center: f.Center != nil && *f.Center, Precision: f.Precision,
	}
}

// learningFlags are the flags that define what is learnt.
type learningFlags struct {
	Atoms          positive  `group:"Learning" placeholder:"K" help:"Atoms in the dictionary. An --init file also gives it."`
	Preset         string    `group:"Learning" placeholder:"NAME" help:"Defaults for the other flags: fast (the default), ksvd or paper."`
	Init           string    `group:"Learning" placeholder:"START" help:"data, random, dct, or a file with /D and perhaps /q_init and /d_ref."`
	Iters          *int      `group:"Learning" placeholder:"N" help:"Stop after N iterations."`
	Tol            *float64  `group:"Learning" placeholder:"X" help:"Stop when the error falls by a smaller share than X."`
	Batch          batchSize `group:"Learning" placeholder:"auto|all|N" help:"Expected samples per iteration over all ranks."`
	Block          blockSize `group:"Learning" placeholder:"all|N" help:"Atoms updated per exchange."`
	PowerIters     positive  `group:"Learning" placeholder:"TP" help:"Power steps per atom."`
	Consensus      string    `group:"Learning" placeholder:"NAME" help:"exact, chebyshev or plain."`
	ConsensusIters positive  `group:"Learning" placeholder:"TC" help:"Rounds of chebyshev or plain. Default: from the graph's spectrum."`
	Replace        string    `group:"Learning" placeholder:"on|off" help:"Replace dead and twin atoms."`
	codingFlags
	seedFlag
}

// startFile is the path that --init gives, if it gives one.
func (f learningFlags) startFile() string {
	if slices.Contains([]string{"data", "random", "dct"}, f.Init) {
		return ""
	}
	return f.Init
}

// settings leaves the defaults to Resolve. start is nil without an --init file.
func (f learningFlags) settings() (s engine.Settings, start *engine.Start, err error) {
	s = engine.Settings{
		Coding: f.coding(), Preset: f.Preset, Atoms: int(f.Atoms), Batch: int64(f.Batch), Block: int(f.Block),
		PowerIters: int(f.PowerIters), Consensus: f.Consensus, ConsensusIters: int(f.ConsensusIters),
		Replace: f.Replace, Seed: f.Seed,
	}
	if f.Iters != nil {
		s.Iters = *f.Iters
	}
	if f.Tol != nil {
		if *f.Tol < 0 {
			return s, nil, fmt.Errorf("--tol must not be negative, but is %g", *f.Tol)
		}
		s.Tol = cmp.Or(*f.Tol, neverConverged)
	}
	if f.startFile() == "" {
		if s.Init = f.Init; s.Atoms == 0 {
			err = errors.New("--atoms is needed, or an --init file that gives it")
		}
		return s, nil, err
	}
	model, err := ckio.ReadModel(f.Init)
	if err != nil {
		return s, nil, fmt.Errorf("--init takes data, random, dct or a file: %w", err)
	}
	if s.Atoms != 0 && s.Atoms != model.Atoms {
		return s, nil, fmt.Errorf("--atoms is %d, but %s has %d", s.Atoms, f.Init, model.Atoms)
	}
	s.Atoms = model.Atoms
	return s, &engine.Start{D: dictionaryOf(model), QInit: model.QInit, DRef: model.DRef}, nil
}

// neverConverged is the Tol that switches that stopping rule off.
const neverConverged = -1

func dictionaryOf(model *ckio.Model) engine.Matrix {
	return engine.Matrix{Rows: model.Atoms, Cols: model.Dim, Data: model.D}
}

// describeCoding spells a resolved coding for the log.
func describeCoding(c engine.Coding) string {
	text := c.Coder
	for _, limit := range []struct {
		name  string
		value float64
	}{{"sparsity", float64(c.Sparsity)}, {"mean sparsity", c.MeanSparsity}, {"lambda", c.Lambda}, {"max error", c.MaxError}} {
		if limit.value != 0 {
			text += fmt.Sprintf(", %s %g", limit.name, limit.value)
		}
	}
	if c.Center {
		text += ", centered"
	}
	return text + ", " + c.Precision
}
