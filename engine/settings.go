package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"example.com/cksvd/engine/internal/draw"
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

// maxAtoms bounds the Gram matrix, which every rank holds: 8 GiB in float64.
const maxAtoms = 1 << 15

// maxValues bounds atoms × dim.
const maxValues = 1 << 30

// Settings define a training run. A zero field takes the preset's default.
type Settings struct {
	Coding
	// Preset is "fast" (the default), "ksvd" or "paper".
	Preset string `json:"preset"`
	Atoms  int    `json:"atoms"`
	// Iters ends the run after that many iterations.
	Iters int `json:"iters,omitempty"`
	// Tol ends the run when the error falls by a smaller share than this: in one
	// iteration, or with "fast" or mini-batches in a doubling of the iterations. It has
	// a default only without Iters. A negative Tol never ends the run.
	Tol float64 `json:"tol,omitempty"`
	// Batch is the expected number of samples per iteration over all ranks, All or Growing.
	Batch int64 `json:"batch"`
	// Block is the number of atoms updated together, or All.
	Block int `json:"block"`
	// PowerIters is the number of power steps for each atom. Resolve gives -1 for "until converged".
	PowerIters int `json:"power_iters"`
	// Consensus is "exact", "chebyshev" or "plain".
	Consensus string `json:"consensus"`
	// ConsensusIters is the number of rounds of the last two; by default it follows from the graph.
	ConsensusIters int `json:"consensus_iters,omitempty"`
	// Init is "data", "random" or "dct". Site.Start overrides it.
	Init string `json:"init"`
	// Replace is "on" or "off": whether dead, twin and useless atoms are replaced.
	Replace string `json:"replace"`
	Seed    uint64 `json:"seed"`
	// PositiveAtoms keeps every number of every atom from being negative.
	PositiveAtoms bool `json:"positive_atoms,omitempty"`
	// KeepSamples lets nothing leave a rank that rests on only a few of its samples.
	KeepSamples bool `json:"keep_samples,omitempty"`
	// PatchShape is a sample's rows, columns and channels, if it is an image patch.
	PatchShape []int `json:"patch_shape,omitempty"`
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

// Resolve fills in the preset's defaults and checks the result. Resolving again changes nothing.
func (s Settings) Resolve() (Settings, error) {
	s.Preset = cmp.Or(s.Preset, "fast")
	if err := oneOf("preset", s.Preset, "fast", "ksvd", "paper"); err != nil {
		return s, err
	}
	if s.Atoms < 1 || s.Atoms > maxAtoms {
		return s, fmt.Errorf("atoms must be from 1 to %d, but is %d", maxAtoms, s.Atoms)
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
	if s.Coding, err = s.resolve(s.Atoms, preset.Coder, preset.Precision); err != nil {
		return s, err
	}
	return s, s.check()
}

func (s Settings) check() error {
	switch {
	case s.Batch < Growing || s.Batch > draw.MaxBatch:
		return fmt.Errorf("batch must be auto, all, or from 1 to %d, but is %d", draw.MaxBatch, s.Batch)
	case s.Block < All:
		return fmt.Errorf("block must be all or at least 1, but is %d", s.Block)
	case s.PowerIters < converge:
		return fmt.Errorf("power-iters must be at least 1, but is %d", s.PowerIters)
	case s.PositiveAtoms && s.Positive && s.Center:
		return errors.New("--positive both cannot go with --center, since a sample less its mean has negative values; drop one")
	case math.IsNaN(s.Tol) || math.IsInf(s.Tol, 0):
		return errors.New("tol must be finite")
	}
	return cmp.Or(
		notNegative("iters", float64(s.Iters)),
		notNegative("consensus-iters", float64(s.ConsensusIters)),
		oneOf("consensus", s.Consensus, "exact", "chebyshev", "plain"),
		oneOf("init", s.Init, "data", "random", "dct"),
		oneOf("replace", s.Replace, "on", "off"),
	)
}

func (s Settings) blockAtoms() int {
	if s.Block == All {
		return s.Atoms
	}
	return min(s.Block, s.Atoms)
}

// descends reports whether the update is the default one, which stores no residuals.
func (s Settings) descends() bool {
	return s.Preset == "fast" && s.PowerIters == 1 && s.blockAtoms() == s.Atoms
}
