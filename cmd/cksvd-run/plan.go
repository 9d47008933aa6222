package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

// maxDim is the longest sample that a shard may have.
const maxDim = 1 << 16

type planCmd struct {
	Shards       []string `arg:"" optional:"" name:"shard" help:"Shards that give --dim and --samples."`
	Dim          positive `placeholder:"N" help:"Length of a sample."`
	Atoms        positive `required:"" placeholder:"K" help:"Atoms to learn."`
	Sparsity     float64  `required:"" aliases:"mean-sparsity" placeholder:"T0" help:"Non-zeros a sample that the learner allows."`
	TrueSparsity *float64 `placeholder:"T" help:"Non-zeros that really make a sample. Default: --sparsity."`
	Samples      positive `placeholder:"S" help:"Samples over all ranks."`
	seedFlag
	threadsFlag
	jsonFlag

	Ranks          positive `group:"Ranks" placeholder:"N" help:"Also plan for N ranks."`
	Topology       string   `group:"Ranks" placeholder:"GRAPH" help:"Their graph, as in train. Default: auto."`
	PowerIters     positive `group:"Ranks" placeholder:"TP" help:"Tp of the preset paper. Default: as in train."`
	ConsensusIters positive `group:"Ranks" placeholder:"TC" help:"Tc of the preset paper. Default: as in train."`
	shardFlags
}

func (*planCmd) Help() string {
	return `Says how many samples determine a dictionary, how long an iteration takes on this machine, how many
cores and how much memory the job can use and, with --ranks, what an iteration sends.

Examples:

  cksvd-run plan --dim 64 --atoms 128 --sparsity 4 --samples 20000 --ranks 16 --topology ring
  cksvd-run plan shards/ --atoms 256 --sparsity 8`
}

// runPlan is the command's result.
type runPlan struct {
	Dim     int   `json:"dim"`
	Atoms   int   `json:"atoms"`
	Samples int64 `json:"samples,omitempty"`
	theory.Forecast
	*resourcePlan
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

func (c *planCmd) Run(ctx context.Context) (err error) {
	problem := theory.Problem{Dim: int(c.Dim), Atoms: int(c.Atoms), Sparsity: c.Sparsity, Samples: int64(c.Samples)}
	switch {
	case c.Ranks == 0 && (c.Topology != "" || c.PowerIters != 0 || c.ConsensusIters != 0):
		return errors.New("--topology, --power-iters and --consensus-iters need --ranks")
	case c.Shards == nil && c.Dim == 0:
		return errors.New("--dim is needed, or shards that give it")
	case c.Dim > maxDim:
		return fmt.Errorf("--dim is %d, over the limit of %d", c.Dim, maxDim)
	case c.TrueSparsity != nil && *c.TrueSparsity == 0:
		return errors.New("--true-sparsity must be above 0")
	case c.TrueSparsity != nil:
		problem.TrueSparsity = *c.TrueSparsity
	}
	var largestShard int64
	if c.Shards != nil {
		if largestShard, err = c.measure(ctx, &problem); err != nil {
			return err
		}
	}
	result := runPlan{Dim: problem.Dim, Atoms: problem.Atoms, Samples: problem.Samples}
	if result.Forecast, err = problem.Forecast(); err != nil {
		return err
	}
	network, err := job.LoadGraph(cmp.Or(c.Topology, "auto"), max(1, int(c.Ranks)), c.Seed)
	if err != nil {
		return err
	}
	if c.Ranks != 0 {
		if result.sitesPlan, err = c.planSites(problem, network, largestShard); err != nil {
			return err
		}
	}
	if result.resourcePlan, err = c.planResources(ctx, problem, network); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(result)
	}
	result.print()
	return nil
}

// measure fills in what the shards say. If each rank has files of its own, it
// returns the most samples at any rank, and otherwise 0.
func (c *planCmd) measure(ctx context.Context, problem *theory.Problem) (largest int64, err error) {
	paths, own, err := ckio.List(c.Shards, 0)
	if err != nil {
		return 0, err
	}
	ranks := 1
	if own || len(paths) == int(c.Ranks) {
		ranks = max(1, int(c.Ranks))
	}
	options := c.options(c.threads())
	options.KeepMissing, options.Centered = true, true // only the shape matters
	sites, err := openSites(ctx, c.Shards, options, ranks)
	if err != nil {
		return 0, err
	}
	if c.Dim != 0 && int(c.Dim) != sites.sample.Dim {
		return 0, fmt.Errorf("--dim is %d, but %s has dim %d", c.Dim, sites.sample.File, sites.sample.Dim)
	}
	problem.Dim, problem.Samples = sites.sample.Dim, cmp.Or(problem.Samples, sites.total)
	if ranks > 1 && c.Samples == 0 {
		for _, site := range sites.corpora {
			largest = max(largest, site.Len())
		}
	}
	return largest, nil
}

func (c *planCmd) planSites(site theory.Problem, network *graph.Graph, largestShard int64) (*sitesPlan, error) {
	p := &sitesPlan{Ranks: int(c.Ranks), Topology: cmp.Or(c.Topology, "auto")}
	p.MixingTime, p.Lambda2, p.SpectralGap = network.MixingTime(), network.Lambda2(), 1-network.Lambda2()
	if site.Samples > 0 {
		site.Samples = cmp.Or(largestShard, (site.Samples-1)/int64(p.Ranks)+1)
	}
	alone, err := site.Forecast()
	if err != nil {
		return nil, err
	}
	p.SiteSamples, p.SiteRegime = site.Samples, alone.Regime
	p.Costs, err = site.Costs(network, int(c.PowerIters), int(c.ConsensusIters))
	return p, err
}
