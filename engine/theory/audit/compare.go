package audit

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/theory"
)

// A Perturbation is an iteration's largest B = Ê_R − E_R of Theorem 3, over sites and atoms.
type Perturbation struct {
	Norm       float64       `json:"norm"`
	Atom       int           `json:"atom"` // counted from 1
	Log10Bound theory.Figure `json:"log10_bound"`
	// SupportsDiffer counts the pairs of site and atom whose samples are not those of
	// the centralized run. The theorem assumes none; a missing row of B counts as zeros.
	SupportsDiffer int `json:"supports_differ"`
}

// restricted is one site's E_R, and the samples that its rows belong to.
type restricted struct {
	rows []int64
	E    engine.Matrix
}

// compare runs centralized K-SVD and the engine side by side. It fills the
// report's measurements, and x.
func (a *Audit) compare(ctx context.Context, r *Report, x *extremes) error {
	sites := newSites(a.Sites, a.start.D)
	cloud := slices.Repeat([]engine.Matrix{a.start.D}, len(sites))
	for range a.Settings.Iters {
		if _, err := a.code(ctx, sites, r.Lambda); err != nil {
			return err
		}
		x.includeCodes(sites)
		central := make([][]restricted, len(sites))
		err := a.updateCentrally(ctx, sites, func(k int, E []engine.Matrix, eigen spectrum) {
			for i, s := range sites {
				central[i] = append(central[i], restricted{s.users[k].rows, E[i]})
			}
			a.includeAtom(x, sites, E, eigen)
		})
		if err != nil {
			return err
		}
		perturbation, err := a.stepCloud(ctx, cloud, central, r.Lambda)
		if err != nil {
			return err
		}
		r.Deviation = 0
		for _, D := range cloud {
			r.Deviation = max(r.Deviation, deviation(D, sites[0].D))
		}
		r.Deviations, r.Perturbations = append(r.Deviations, r.Deviation), append(r.Perturbations, perturbation)
		a.Progress()
	}
	r.Centralized = sites[0].D
	return nil
}

// stepCloud moves each site's dictionary on by one iteration of the engine. A
// trainer lasts one iteration, so that only one iteration's E_R is ever kept.
func (a *Audit) stepCloud(ctx context.Context, cloud []engine.Matrix, central [][]restricted, tau float64) (Perturbation, error) {
	bySite := make([]Perturbation, len(cloud))
	err := consensus.Simulate(ctx, a.Graph, func(ctx context.Context, group *consensus.Group) error {
		i, start := group.Rank(), a.start
		start.D = cloud[i]
		observe := func(k int, rows []int64, E engine.Matrix) { bySite[i].include(k, restricted{rows, E}, central[i][k]) }
		trainer, err := engine.NewTrainer(ctx, a.Sites[i], a.paper(tau), engine.Site{Group: group, Threads: 1, Start: &start, Observe: observe})
		if err != nil {
			return err
		}
		if _, err := trainer.Step(ctx); err != nil {
			return err
		}
		cloud[i] = trainer.Dictionary()
		return nil
	})
	all := Perturbation{Atom: 1}
	for _, p := range bySite {
		all.SupportsDiffer += p.SupportsDiffer
		if p.Norm > all.Norm {
			all.Norm, all.Atom = p.Norm, p.Atom
		}
	}
	return all, err
}

func (p *Perturbation) include(k int, cloud, central restricted) {
	if !slices.Equal(cloud.rows, central.rows) {
		p.SupportsDiffer++
	}
	B := clone(central.E)
	for j, sample := range cloud.rows {
		if at, shared := slices.BinarySearch(central.rows, sample); shared {
			floats.Sub(B.Row(at), cloud.E.Row(j))
		} else {
			B.Rows, B.Data = B.Rows+1, append(B.Data, cloud.E.Row(j)...)
		}
	}
	if norm := spectralNorm(B); norm > p.Norm {
		p.Norm, p.Atom = norm, k+1
	}
}
