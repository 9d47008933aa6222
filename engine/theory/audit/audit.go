// Package audit holds Cloud K-SVD to the theorems of Raja and Bajwa, "A
// Convergence Analysis of Distributed Dictionary Learning Based on the K-SVD
// Algorithm", on given samples.
//
// It runs a slow, obvious centralized K-SVD beside the engine's preset "paper",
// both with the lasso and from one start. The paper's n, K, N, T0 and Td are
// dim, atoms, sites, sparsity and iterations; Tp and Tc are the power steps for
// an atom and the consensus rounds for a power step.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
)

// An Audit says what to measure, and on what.
type Audit struct {
	Sites []engine.Matrix // the samples at each site of Graph
	Graph *graph.Graph
	// Settings are read for Atoms, Iters, PowerIters, Consensus, ConsensusIters, Init,
	// Seed, PatchShape, Lambda and Sparsity. Without Lambda, τ is chosen from Sparsity.
	Settings engine.Settings
	Start    *engine.Start // overrides Settings.Init
	Target   float64       // the deviation to stay within
	Threads  int
	Progress func() // called after each iteration of the comparison and each trial of the search

	start engine.Start
}

// A Report is the outcome of an audit.
type Report struct {
	Lambda         float64 `json:"lambda"`
	Sparsity       int     `json:"sparsity"` // T0: the one asked for, or the largest code if that is larger
	PowerIters     int     `json:"power_iters"`
	Consensus      string  `json:"consensus"`
	ConsensusIters int     `json:"consensus_iters"`

	Deviations    []float64      `json:"deviations"` // equation (5) after each iteration
	Deviation     float64        `json:"deviation"`
	Perturbations []Perturbation `json:"perturbations"`
	Theorem
	Least *Trial  `json:"least"` // nil if no Tp and Tc met the target
	Tried []Trial `json:"tried"`

	Start       engine.Start  `json:"-"`
	Centralized engine.Matrix `json:"-"` // the dictionary that deviations are measured from
}

// Run carries out the audit.
func (a *Audit) Run(ctx context.Context) (*Report, error) {
	settings, err := a.prepare(ctx)
	if err != nil {
		return nil, err
	}
	tau, most, err := a.chooseTau(ctx)
	if err != nil {
		return nil, err
	}
	if most == 0 {
		return nil, fmt.Errorf("every code is empty at lambda %g, so nothing is learned; give a smaller lambda or a larger sparsity", tau)
	}
	r := &Report{
		Lambda: tau, Sparsity: max(most, a.Settings.Sparsity), Start: a.start,
		PowerIters: settings.PowerIters, Consensus: settings.Consensus, ConsensusIters: settings.ConsensusIters,
	}
	x := a.newExtremes(tau, r.Sparsity)
	if err := a.compare(ctx, r, x); err != nil {
		return nil, err
	}
	r.Theorem = newTheorem(x, a.Graph.MixingTime(), a.Target)
	for t := range r.Perturbations {
		p := &r.Perturbations[t]
		p.Log10Bound = r.log10BoundOnB(x, r.PowerIters, t+1, p.Atom)
	}
	r.Least, r.Tried, err = a.search(ctx, r.Centralized, tau)
	return r, err
}

// prepare checks the task, and takes the start and the defaults from the engine, as train would.
func (a *Audit) prepare(ctx context.Context) (settings engine.Settings, err error) {
	switch s := a.Settings; {
	case !(a.Target > 0 && a.Target < 1):
		return settings, fmt.Errorf("the target deviation must lie between 0 and 1, but is %g", a.Target)
	case s.Iters < 1:
		return settings, fmt.Errorf("iters must be at least 1, but is %d", s.Iters)
	case s.Lambda == 0 && s.Sparsity == 0:
		return settings, errors.New("the audit needs a lambda, or a sparsity to choose one from")
	}
	err = consensus.Simulate(ctx, a.Graph, func(ctx context.Context, group *consensus.Group) error {
		s := a.paper(cmp.Or(a.Settings.Lambda, 1))
		s.Sparsity = a.Settings.Sparsity // only to have it checked
		trainer, err := engine.NewTrainer(ctx, a.Sites[group.Rank()], s, engine.Site{Group: group, Threads: 1, Start: a.Start})
		if err == nil && group.Rank() == 0 {
			state := trainer.State()
			settings, a.start = trainer.Settings(), engine.Start{D: trainer.Dictionary(), QInit: state["q_init"], DRef: state["d_ref"]}
		}
		return err
	})
	return settings, err
}

// paper is Algorithm 1 with the lasso.
func (a *Audit) paper(tau float64) engine.Settings {
	s := a.Settings
	return engine.Settings{
		Coding: engine.Coding{Coder: "lasso", Lambda: tau}, Preset: "paper", Atoms: s.Atoms, Iters: s.Iters,
		PowerIters: s.PowerIters, Consensus: s.Consensus, ConsensusIters: s.ConsensusIters,
		Init: s.Init, Seed: s.Seed, PatchShape: s.PatchShape,
	}
}
