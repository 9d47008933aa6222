package main

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
)

// codingFlags say how samples are coded.
type codingFlags struct {
	Coder          string       `group:"Coding" placeholder:"NAME" help:"How codes are found: omp, ormp or lars, which take --sparsity, or lasso, which takes --lambda. Default: the model's or the preset's."`
	Sparsity       positive     `group:"Coding" placeholder:"T0" help:"The most atoms in one sample's code. More fit better, and take longer."`
	MeanSparsity   positiveReal `group:"Coding" placeholder:"M" help:"Atoms per sample on average, spent where they lower the error most."`
	Lambda         positiveReal `group:"Coding" placeholder:"TAU" help:"The lasso's τ in ½‖y − xD‖² + τ‖x‖₁. A larger one gives sparser codes."`
	Lambda2        *float64     `group:"Coding" name:"lambda2" placeholder:"R" help:"Adds ½R‖x‖² to the lasso: the elastic net, which shares a code among similar atoms."`
	MaxError       float64      `group:"Coding" placeholder:"E" help:"Add no more atoms to a code once the norm of its residual is at most E."`
	Solver         string       `group:"Coding" placeholder:"NAME" help:"How the lasso is solved: auto (the default), sweeps or homotopy. All reach the same minimiser."`
	Positive       positivity   `group:"Coding" placeholder:"WHAT" help:"What is never negative: codes, or in training also atoms or both. none undoes a model's."`
	Missing        string       `group:"Coding" placeholder:"HOW" help:"For NaN and fill cells: refuse (the default), skip such samples, or mask those cells and fit the rest."`
	Center         *bool        `group:"Coding" negatable:"" help:"Remove each sample's own mean first."`
	CenterFeatures *bool        `group:"Coding" negatable:"" help:"Remove the corpus's mean vector first. The model keeps it as /feature_mean."`
	Normalize      *bool        `group:"Coding" negatable:"" help:"Scale each sample to unit norm, after any centring, so that all count alike. Codes still rebuild the samples as given."`
	Precision      string       `group:"Coding" placeholder:"f32|f64" help:"The arithmetic, however the shards are stored; f32 is faster. Default: the model's or the preset's."`
}

func (f codingFlags) coding() engine.Coding {
	c := engine.Coding{
		Coder: f.Coder, Sparsity: int(f.Sparsity), MeanSparsity: float64(f.MeanSparsity), Lambda: float64(f.Lambda),
		MaxError: f.MaxError, Solver: f.Solver, Center: isOn(f.Center), Precision: f.Precision,
		Positive: f.Positive.ofCodes(), Missing: f.Missing,
	}
	if f.Lambda2 != nil {
		c.Lambda2 = *f.Lambda2
	}
	return c
}

func isOn(flag *bool) bool { return flag != nil && *flag }

// switchedOff lists the keys of a model's config that the flags undo.
func (f codingFlags) switchedOff() (keys []string) {
	for key, flag := range map[string]*bool{"center": f.Center, "center_features": f.CenterFeatures, "normalize": f.Normalize} {
		if flag != nil && !*flag {
			keys = append(keys, key)
		}
	}
	if f.Positive != "" {
		keys = append(keys, "positive_codes", "positive_atoms")
	}
	if f.Lambda2 != nil {
		keys = append(keys, "lambda2")
	}
	return keys
}

// learningFlags are the flags that define what is learnt.
type learningFlags struct {
	Atoms          positive  `group:"Learning" placeholder:"K" help:"Atoms in the dictionary. Default: those of an --init file, which a larger K grows."`
	Preset         string    `group:"Learning" placeholder:"NAME" help:"The method, which gives the defaults of the flags below: fast (the default), ksvd for classic K-SVD, or paper for Cloud K-SVD as published."`
	Init           string    `group:"Learning" placeholder:"START" help:"The first atoms: data, random, dct (cosines), or a model or other file with /D. A model also hands on its coding flags."`
	Iters          *int      `group:"Learning" placeholder:"N" help:"Stop after N iterations."`
	Tol            *float64  `group:"Learning" placeholder:"X" help:"Stop when the error falls by a smaller share than X. A lower X trains longer. Default: the preset's, unless --iters or --max-time is given."`
	Batch          batchSize `group:"Learning" placeholder:"auto|all|N" help:"Samples coded in an iteration, on average, by all ranks together. More make each step steadier and slower."`
	Block          blockSize `group:"Learning" placeholder:"all|N" help:"Atoms updated together. Fewer come closer to K-SVD, and need more exchanges between ranks."`
	PowerIters     positive  `group:"Learning" placeholder:"TP" help:"Steps of the power method in each atom's update (Tp)."`
	Consensus      string    `group:"Learning" placeholder:"NAME" help:"How ranks add up their sums: exact gives all the same dictionary; chebyshev and plain only approach it, by averaging with neighbours."`
	ConsensusIters positive  `group:"Learning" placeholder:"TC" help:"Rounds of chebyshev or plain (Tc). Default: enough for an error of 1e-6 on this graph."`
	Replace        string    `group:"Learning" placeholder:"on|off" help:"Replace atoms that are unused, duplicated, or of little use to the fit."`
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

// settings leaves the defaults to Resolve.
func (f learningFlags) settings() (engine.Settings, error) {
	s := engine.Settings{
		Coding: f.coding(), Preset: f.Preset, Atoms: int(f.Atoms), Batch: int64(f.Batch), Block: int(f.Block),
		PowerIters: int(f.PowerIters), Consensus: f.Consensus, ConsensusIters: int(f.ConsensusIters),
		Replace: f.Replace, PositiveAtoms: f.Positive.ofAtoms(), Seed: f.Seed,
	}
	if f.Iters != nil {
		s.Iters = *f.Iters
	}
	if f.Tol != nil {
		if *f.Tol < 0 {
			return s, fmt.Errorf("--tol must not be negative, but is %g", *f.Tol)
		}
		s.Tol = cmp.Or(*f.Tol, job.NeverConverged)
	}
	if f.startFile() == "" {
		s.Init = f.Init
	}
	return s, nil
}
