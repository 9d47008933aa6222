// Package plan is the job that estimates whether a training can work, and what it costs.
package plan

import (
	"cmp"
	"context"

	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

// Job is a job.Command.
type Job struct {
	Shards []string `arg:"" optional:"" name:"shard" help:"Shards that give <dim> and <samples>."`
	theory.Problem
	job.Seeded

	Ranks          int    `group:"Ranks" above:"0" placeholder:"N" help:"Also plan for N ranks."`
	Topology       string `group:"Ranks" placeholder:"GRAPH" help:"Their graph, as in train. Default: auto."`
	PowerIters     int    `group:"Ranks" above:"0" placeholder:"TP" help:"Tp of the preset paper. Default: as in train."`
	ConsensusIters int    `group:"Ranks" above:"0" placeholder:"TC" help:"Tc of the preset paper. Default: as in train."`
	job.Reading

	Plan Plan `kong:"-"`

	threads int // of each rank, as given
}

// A Plan is the result.
type Plan struct {
	Dim     int   `json:"dim"`
	Atoms   int   `json:"atoms"`
	Samples int64 `json:"samples,omitempty"`
	theory.Forecast
	*Resources
	*sitesPlan // nil without --ranks
}

type sitesPlan struct {
	Ranks       int            `json:"ranks"`
	Topology    string         `json:"topology"`
	SiteSamples int64          `json:"site_samples,omitempty"` // of the largest site
	SiteRegime  *theory.Regime `json:"site_regime"`
	MixingTime  int            `json:"mixing_time"`
	Lambda2     float64        `json:"lambda2"`
	SpectralGap float64        `json:"spectral_gap"`
	Costs       []theory.Cost  `json:"costs"`
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline { return job.Outline{Result: &j.Plan} }

// Prepare checks the settings.
func (j *Job) Prepare(s *job.Setup) (_ map[string]any, err error) {
	switch j.threads = s.Threads; {
	case j.Ranks == 0 && (j.Topology != "" || j.PowerIters != 0 || j.ConsensusIters != 0):
		err = setting.Errorf("<topology>, <power-iters> and <consensus-iters> need <ranks>")
	case j.Shards == nil && j.Dim == 0:
		err = setting.Errorf("<dim> is needed, or shards that give it")
	}
	return nil, err
}

// Work makes the plan.
func (j *Job) Work(ctx context.Context, r *job.Rank) (err error) {
	var largestShard int64
	if j.Shards != nil {
		if largestShard, err = j.measure(ctx, r); err != nil {
			return err
		}
	}
	j.Plan = Plan{Dim: j.Dim, Atoms: j.Atoms, Samples: j.Samples}
	if j.Plan.Forecast, err = j.Forecast(); err != nil {
		return err
	}
	network, err := job.LoadGraph(cmp.Or(j.Topology, "auto"), max(1, j.Ranks), j.Seed)
	if err != nil {
		return err
	}
	if j.Ranks != 0 {
		if j.Plan.sitesPlan, err = j.planSites(network, largestShard); err != nil {
			return err
		}
	}
	j.Plan.Resources, err = j.planResources(ctx, r, network)
	return err
}

// measure fills in what the shards say. If each rank has files of its own, it
// returns the most samples at any rank, and otherwise 0.
func (j *Job) measure(ctx context.Context, r *job.Rank) (largest int64, err error) {
	paths, own, err := ckio.List(j.Shards, 0)
	if err != nil {
		return 0, err
	}
	ranks := 1
	if own || len(paths) == j.Ranks {
		ranks = max(1, j.Ranks)
	}
	options := j.ReadOptions()
	options.KeepMissing, options.Centered = true, true // only the shape matters
	sites, err := r.OpenSites(ctx, j.Shards, options, ranks)
	if err != nil {
		return 0, err
	}
	if j.Dim != 0 && j.Dim != sites.Sample.Dim {
		return 0, setting.Errorf("<dim> is %d, but %s has dim %d", j.Dim, sites.Sample.File, sites.Sample.Dim)
	}
	if ranks > 1 && j.Samples == 0 {
		for _, site := range sites.Corpora {
			largest = max(largest, site.Len())
		}
	}
	j.Dim, j.Samples = sites.Sample.Dim, cmp.Or(j.Samples, sites.Total)
	return largest, nil
}

func (j *Job) planSites(network *graph.Graph, largestShard int64) (*sitesPlan, error) {
	site, p := j.Problem, &sitesPlan{Ranks: j.Ranks, Topology: cmp.Or(j.Topology, "auto")}
	p.MixingTime, p.Lambda2, p.SpectralGap = network.MixingTime(), network.Lambda2(), 1-network.Lambda2()
	if site.Samples > 0 {
		site.Samples = cmp.Or(largestShard, (site.Samples-1)/int64(p.Ranks)+1)
	}
	alone, err := site.Forecast()
	if err != nil {
		return nil, err
	}
	p.SiteSamples, p.SiteRegime = site.Samples, alone.Regime
	p.Costs, err = site.Costs(network, j.PowerIters, j.ConsensusIters)
	return p, err
}
