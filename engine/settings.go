package engine

import (
	"cmp"
	"fmt"
	"math"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/setting"
)

// Values of Settings.Batch, Block and PowerIters that are not counts.
const (
	// All is every sample as a Batch, and every atom as a Block.
	All = -1
	// Growing is a Batch that starts small and grows with the work done.
	Growing = -2
	// converge is as many PowerIters as it takes.
	converge = -1
)

// MaxGramAtoms is the limit of the coders that hold a Gram matrix on every rank: 8 GiB in float64.
const MaxGramAtoms = 1 << 15

// maxAtoms is that of the coder shortlist and of the lasso's sweeps.
const maxAtoms = coder.MostAtoms

// maxValues bounds atoms × dim.
const maxValues = 1 << 30

// CheckDim refuses samples too long for so many atoms.
func (s Settings) CheckDim(dim int) error {
	if int64(s.Atoms)*int64(dim) > maxValues {
		return fmt.Errorf("%d atoms of dim %d are over the limit of %d values in a dictionary", s.Atoms, dim, maxValues)
	}
	return nil
}

// Settings define a training run. A zero field takes the preset's default. They are declared as Coding is.
type Settings struct {
	Atoms  int    `json:"atoms" py:"n_components" group:"Learning" placeholder:"K" above:"0" help:"Atoms in the dictionary. Default: those of a model given as <init>, which more atoms grow."`
	Preset string `json:"preset" pydefault:"fast" group:"Learning" placeholder:"NAME" choices:"fast,ksvd,paper" help:"The method, which gives the defaults of the settings below: fast (the default), ksvd for classic K-SVD, or paper for Cloud K-SVD as published."`
	// Site.Start overrides Init.
	Init  string `json:"init" group:"Learning" placeholder:"START" choices:"data,random,dct" help:"The first atoms: data, random, dct (cosines), or a model or other file with /D. A model also hands on its coding settings."`
	Iters int    `json:"iters,omitempty" py:"max_iter" scope:"run" group:"Learning" placeholder:"N" least:"0" help:"Stop after this many iterations, each on one batch."`
	// Tol judges one iteration, or with "fast" or mini-batches a doubling of the iterations. A negative one never ends the run.
	Tol   float64 `json:"tol,omitempty" scope:"run" group:"Learning" placeholder:"X" least:"0" help:"Stop when the error falls by a smaller share than this. A lower one trains longer. Default: the preset's, unless <iters> or <max-time> is given."`
	Batch int64   `json:"batch" py:"batch_size" group:"Learning" placeholder:"auto|all|N" words:"auto=-2,all=-1" above:"0" help:"Samples coded in an iteration, on average, by all ranks together. More make each step steadier and slower."`
	Block int     `json:"block" group:"Learning" placeholder:"all|N" words:"all=-1" above:"0" help:"Atoms updated together. Fewer come closer to K-SVD, and need more exchanges between ranks."`
	// Resolve gives PowerIters -1 for "until converged".
	PowerIters     int    `json:"power_iters" group:"Learning" placeholder:"TP" above:"0" help:"Steps of the power method in each atom's update (Tp)."`
	Consensus      string `json:"consensus" py:"-" group:"Learning" placeholder:"NAME" choices:"exact,chebyshev,plain" help:"How ranks add up their sums: exact gives all the same dictionary; chebyshev and plain only approach it, by averaging with neighbours."`
	ConsensusIters int    `json:"consensus_iters,omitempty" py:"-" group:"Learning" placeholder:"TC" above:"0" help:"Rounds of chebyshev or plain (Tc). Default: enough for an error of 1e-6 on this graph."`
	Replace        string `json:"replace" group:"Learning" placeholder:"on|off" choices:"on,off" help:"Replace atoms that are unused, duplicated, or of little use to the fit."`
	PositiveAtoms  bool   `json:"positive_atoms,omitempty" name:"positive atoms" py:"positive_dict" kong:"-" help:"Atoms are never negative."`
	KeepSamples    bool   `json:"keep_samples,omitempty" py:"-" scope:"rank" kong:"-" help:"Nothing leaves a rank that rests on only a few of its samples."`
	PatchShape     []int  `json:"patch_shape,omitempty" scope:"rank" kong:"-" above:"0" help:"The rows, columns and perhaps channels of samples that are image patches, for <init=dct> and for the commands that draw or apply a saved model. Blocks of a volume have four: depth, rows, columns and channels."`

	Coding
	Seed uint64 `json:"seed" py:"random_state" default:"1" help:"Fixes every random draw."`
}

var presets = map[string]Settings{
	"fast": {
		Coding: Coding{Coder: "ormp", Precision: "f32"}, Tol: 1e-2,
		Batch: Growing, Block: All, PowerIters: 1, Consensus: "exact", Init: "data", Replace: "on",
	},
	"ksvd": {
		Coding: Coding{Coder: "omp", Precision: "f64"}, Tol: 1e-3,
		Batch: All, Block: 1, PowerIters: converge, Consensus: "exact", Init: "data", Replace: "off",
	},
	"paper": {
		Coding: Coding{Coder: "omp", Precision: "f64"}, Tol: 1e-3,
		Batch: All, Block: 1, PowerIters: 10, Consensus: "plain", Init: "random", Replace: "off",
	},
}

// PresetCoding is the coder and the precision that a preset trains so many atoms of that dim with, for codes as long as c's.
func PresetCoding(preset string, c Coding, atoms, dim int) (Coding, error) {
	if found, known := presets[preset]; known {
		found.Coder = c.usualCoder(found.Coder, atoms, dim)
		return found.Coding, nil
	}
	return Coding{}, Settings{Preset: preset}.check()
}

// Resolve fills in the preset's defaults and checks the result. Resolving again changes nothing.
func (s Settings) Resolve() (Settings, error) { return s.ResolveFor(anyDim) }

// ResolveFor is Resolve for samples of a known dim, which has a say in the default coder of a large dictionary.
func (s Settings) ResolveFor(dim int) (Settings, error) {
	s.Preset = cmp.Or(s.Preset, "fast")
	if err := s.check(); err != nil {
		return s, err
	}
	if s.Atoms < 1 || s.Atoms > maxAtoms {
		return s, setting.Errorf("<atoms> must be from 1 to %d, but is %d", maxAtoms, s.Atoms)
	}
	preset := presets[s.Preset]
	s.Batch, s.Block = cmp.Or(s.Batch, preset.Batch), cmp.Or(s.Block, preset.Block)
	s.Init, s.Replace = cmp.Or(s.Init, preset.Init), cmp.Or(s.Replace, preset.Replace)
	s.Consensus = cmp.Or(s.Consensus, preset.Consensus)
	if s.PowerIters = cmp.Or(s.PowerIters, preset.PowerIters); s.PowerIters == converge && s.Consensus != "exact" {
		// Sites that see different sums could not agree on when to stop.
		s.PowerIters = presets["paper"].PowerIters
	}
	if s.Iters == 0 {
		s.Tol = cmp.Or(s.Tol, preset.Tol)
	}
	var err error
	s.Coding, err = s.resolve(s.Atoms, dim, preset.Coder, preset.Precision)
	return s, err
}

func (s Settings) check() error {
	switch {
	case s.Batch > draw.MaxBatch:
		return setting.Errorf("<batch> must be auto, all, or from 1 to %d, but is %d", draw.MaxBatch, s.Batch)
	case s.PositiveAtoms && s.Positive && s.Center:
		return setting.Errorf("<positive=both> cannot go with <center>: centred samples have negative values, which sums of positive atoms never have")
	case s.PowerIters == converge:
		s.PowerIters = 0
	}
	s.Tol = math.Abs(s.Tol)
	return setting.Check(&s)
}

// ConsensusRounds is the rounds of one inexact consensus on g, or 0 if consensus is exact.
func (s Settings) ConsensusRounds(g *graph.Graph) int {
	const disagreement = 1e-6 // what the default leaves of that between the ranks
	switch {
	case s.Consensus == "exact":
		return 0
	case s.ConsensusIters > 0:
		return s.ConsensusIters
	}
	return consensus.RoundsFor(g, s.Consensus, disagreement)
}

// BlockAtoms is how many atoms are updated together.
func (s Settings) BlockAtoms() int {
	if s.Block == All {
		return s.Atoms
	}
	return min(s.Block, s.Atoms)
}

// Descends reports whether the update is the default one, which stores no residuals.
func (s Settings) Descends() bool {
	return s.Preset == "fast" && s.PowerIters == 1 && s.BlockAtoms() == s.Atoms
}
