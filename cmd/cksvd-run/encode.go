package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

type encodeCmd struct {
	Shards      []string `arg:"" name:"shard" help:"Files, folders or globs. {rank} in a path means each rank's own."`
	Dict        string   `required:"" placeholder:"MODEL" help:"A model, or any file with a matrix /D of atoms."`
	Out         string   `required:"" placeholder:"CODES" help:"The codes to write. With {rank}, every rank writes its own."`
	Compression string   `enum:"none,gzip,zstd" default:"none" help:"none, gzip or zstd."`

	codingFlags
	shardFlags
	rankFlags
	threadsFlag
	seedFlag
	profileFlag
	jsonFlag
}

func (*encodeCmd) Help() string {
	return `The coder, its settings and the precision default to those stored with the dictionary.

Examples:

  cksvd-run encode shards/ --dict model.h5 --out codes.h5
  cksvd-run encode shards/ --dict model.h5 --out codes.h5 --coder lasso --lambda 0.1`
}

// encoding is one rank's run of encode.
type encoding struct {
	flags      *encodeCmd
	shards     shardList
	dictionary engine.Matrix
	coding     engine.Coding
}

func (c *encodeCmd) Run(ctx context.Context) error {
	switch {
	case c.Out == "":
		return errors.New("--out is empty")
	case c.Peers != "" && !hasRank(c.Out):
		return errors.New("codes stay at their site, so with --peers the path of --out needs {rank}")
	}
	e := &encoding{flags: c}
	return c.run(ctx, jobSpec{
		threads: c.threadsFlag, seed: c.Seed, rendezvous: filepath.Dir(outputOf(c.Out, 0)),
		prepare: e.prepare, work: c.profiled(e.work),
	})
}

func (e *encoding) prepare(task slurm.Task) (map[string]string, error) {
	c := e.flags
	path, ownDictionary := ckio.ForRank(c.Dict, task.Rank)
	model, err := ckio.ReadModel(path)
	if err != nil {
		return nil, err
	}
	var stored engine.Coding
	if model.Config != nil {
		if err := json.Unmarshal(model.Config, &stored); err != nil {
			return nil, fmt.Errorf("%s: its attribute config: %w", path, err)
		}
	}
	e.dictionary, e.coding = dictionaryOf(model), c.over(stored)
	if e.shards, err = listShards(c.Shards, task.Rank); err != nil {
		return nil, err
	}
	if err := checkOutputs(task.Rank, slices.Concat(e.shards.paths, c.files(), []string{path}), c.Out, c.CPUProfile); err != nil {
		return nil, err
	}
	shared := codingIdentity(e.coding)
	maps.Copy(shared, spell(map[string]any{
		"the command": "encode", "the use of {rank} in shards": e.shards.own, "the use of {rank} in --out": hasRank(c.Out),
	}))
	if task.Size > 1 && (!ownDictionary || !hasRank(c.Out)) { // one file of codes means one dictionary
		shared["--dict"] = fingerprint(model.D)
	}
	return shared, nil
}

// over returns the coding that the flags ask for, with the stored one filling the gaps.
func (f codingFlags) over(stored engine.Coding) engine.Coding {
	c := f.coding()
	countsAtoms := c.Sparsity != 0 || c.MeanSparsity != 0
	switch {
	case c.Coder != "":
	case c.Lambda != 0:
		c.Coder = "lasso"
	case countsAtoms && stored.Coder == "lasso", c.MeanSparsity != 0 && stored.Coder == "lars":
		c.Coder = "omp"
	default:
		c.Coder = stored.Coder
	}
	if !countsAtoms && c.Lambda == 0 {
		c.MaxError = cmp.Or(c.MaxError, stored.MaxError)
	}
	if c.Coder == "lasso" {
		c.Lambda, c.Solver = cmp.Or(c.Lambda, stored.Lambda), cmp.Or(c.Solver, stored.Solver)
	} else if !countsAtoms {
		c.Sparsity, c.MeanSparsity = stored.Sparsity, stored.MeanSparsity
	}
	if f.Center == nil {
		c.Center = stored.Center
	}
	c.Precision = cmp.Or(c.Precision, stored.Precision)
	return c
}

func (e *encoding) work(ctx context.Context, j *job) error {
	c := e.flags
	if err := checkGramFits(e.coding, e.dictionary.Rows, e.dictionary.Cols, j.threads, j.task.LocalRanks); err != nil {
		return err
	}
	encoder, err := engine.NewEncoder(e.dictionary, e.coding, j.threads)
	if err != nil {
		return fmt.Errorf("coding in %s: %w", c.Dict, err)
	}
	data, err := j.openCorpus(ctx, e.shards, c.shardFlags)
	if err != nil {
		return err
	}
	if err := data.checkFits(e.dictionary, c.Dict); err != nil {
		return err
	}
	j.announce(data)
	infof("coding %s of dim %d in %s, by %s", counted(data.total, "sample"), data.Dim(),
		counted(e.dictionary.Rows, "atom"), describeCoding(encoder.Coding()))
	c.launchAdvice(j)

	out, err := e.createOutput(j, encoder.Coding())
	if err != nil {
		return err
	}
	defer out.discard()
	j.watch.begin(coding)
	if err := encoder.Calibrate(ctx, data, j.group); err != nil {
		return err
	}
	fit, err := out.fill(ctx, encoder, data)
	if err != nil {
		return err
	}
	if err := out.commit(ctx); err != nil {
		return err
	}
	// A rank's part must outlive this wait for rank 0, which may still be reading it.
	if err := j.settle(nil); err != nil || j.stopped != nil {
		return err
	}
	return e.summarise(j, data, fit)
}

func (e *encoding) summarise(j *job, data *corpus, mine engine.Fit) error {
	fit, err := j.sumFits(mine)
	if err != nil {
		return err
	}
	times, err := j.gatherTimings(data.Len())
	if err != nil || !j.reports() {
		return err
	}
	meanSparsity := float64(fit.NonZeros) / float64(fit.Samples)
	infof("rmse %.5g with %.4g non-zeros a sample", rmse(fit, data.Dim()), meanSparsity)
	times.log(fit.Samples)
	infof("wrote %s", e.flags.Out)
	if !e.flags.JSON {
		return nil
	}
	return printJSON(map[string]any{
		"out": e.flags.Out, "samples": fit.Samples, "dim": data.Dim(), "atoms": e.dictionary.Rows,
		"non_zeros": fit.NonZeros, "mean_sparsity": meanSparsity, "rmse": rmse(fit, data.Dim()),
		"ranks": j.task.Size, "threads": j.threads, "seconds": time.Since(processStart).Seconds(),
	})
}
