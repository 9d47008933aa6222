package job

import (
	"cmp"
	"context"
	"maps"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/slurm"
)

// Encoding is the Job that codes samples in a model's dictionary.
type Encoding struct {
	Dict        string         `scope:"rank" required:"" placeholder:"MODEL" help:"A model, or any file with a matrix /D of atoms."`
	Out         string         `scope:"rank" required:"" placeholder:"CODES" help:"The codes to write, or the features of <pool>. With {rank}, every rank writes its own."`
	Compression string         `scope:"rank" enum:"none,gzip,zstd" default:"none" help:"none, gzip or zstd."`
	Overrides   `scope:"rank"` // the ranks compare what the model makes of them
	ErrorMaps   string         `scope:"rank" group:"Images" placeholder:"DIR" help:"Also write a float32 picture of each image's error: at each pixel, the mean root mean square residual of the patches over it."`
	Pooling     `group:"Images"`
	Checkpointing
	Data Samples `embed:"" scope:"rank"`
	Seeded

	Summary EncodeSummary `kong:"-"`

	dictionary *dictionary
	encoder    *engine.Encoder
	maps       *errorMaps // nil without ErrorMaps
	identity   identity   // what a resumed run must share with this one
}

// EncodeSummary sums up the codes of all ranks.
type EncodeSummary struct {
	Out          string  `json:"out"`
	Samples      int64   `json:"samples"`
	Dim          int     `json:"dim"`
	Atoms        int     `json:"atoms"`
	NonZeros     int64   `json:"non_zeros"`
	MeanSparsity float64 `json:"mean_sparsity"`
	RMSE         float64 `json:"rmse"`
	Incomplete   int64   `json:"incomplete"` // samples with a missing cell
	Ranks        int     `json:"ranks"`
	Threads      int     `json:"threads"`
	Seconds      float64 `json:"seconds"`
	*images.Counts
}

// Outline implements Command.
func (e *Encoding) Outline() Outline { return Outline{Output: e.Out, Seed: e.Seed, Result: &e.Summary} }

// Prepare reads the model and checks the paths.
func (e *Encoding) Prepare(s *Setup) (_ map[string]any, err error) {
	if s.Task.Launcher == slurm.Peers && !HasRank(e.Out) {
		return nil, setting.Errorf("codes stay at their site, so with <peers> the path of <out> needs {rank}")
	}
	if err := e.resolve(); err != nil {
		return nil, err
	}
	if e.Checkpoint != "" && HasRank(e.Checkpoint) && !HasRank(e.Out) {
		return nil, setting.Errorf("rank 0 joins all codes from the checkpoint into <out>, so give {rank} in both, or not in <checkpoint>")
	}
	path, ownDictionary := ckio.ForRank(e.Dict, s.Task.Rank)
	if err := s.Read(e.Dict); err != nil {
		return nil, err
	}
	if e.dictionary, err = readDictionary(path, nil, e.Overrides); err != nil {
		return nil, err
	}
	if err := cmp.Or(e.listData(s), ckio.CheckName(e.Out, ".h5")); err != nil {
		return nil, err
	}
	shared := map[string]any{
		"the command": "encode", "the use of {rank} in shards": e.Data.Options.Own, "the use of --checkpoint": e.Checkpoint != "",
		"the use of --error-maps": e.ErrorMaps != "",
	}
	e.identity = e.dictionary.identity().with(map[string]any{"the use of {rank} in --out": HasRank(e.Out)})
	if e.Data.withCut(e.identity); e.Pool != "" {
		maps.Copy(e.identity, identityOf(&e.Pooling, setting.Result))
	}
	for name, value := range e.identity {
		shared[name] = value
	}
	if ownDictionary && HasRank(e.Out) { // one file of codes means one dictionary
		shared["--dict"] = nil
	}
	return shared, cmp.Or(s.claimResult(e.Out), e.claim(s))
}

// listData finds the shards or the images, and checks what is asked of those.
func (e *Encoding) listData(s *Setup) (err error) {
	in := imageInput{wholeFiles: e.Pool != "" && HasRank(e.Out)}
	if e.ErrorMaps != "" {
		in.except = isMapIn(s, e.ErrorMaps)
	}
	if err := e.Data.listAsModels(s, in, e.dictionary); err != nil {
		return err
	}
	grid := cmp.Or(e.Grid, geometry.Size{1, 1, 1})
	switch {
	case e.Data.Cut.Selects():
		return setting.Errorf("encode codes every patch, so it takes neither <count> nor <min-std>; patches cuts shards of a sample")
	case e.Data.images == nil && e.Pool+e.ErrorMaps != "":
		return setting.Errorf("<pool> and <error-maps> are for images, and <stride> says that the inputs are those")
	case e.Pool == "" && e.Grid == grid:
		return setting.Errorf("<grid> needs <pool>")
	case float64(grid[0])*float64(grid[1])*float64(grid[2])*float64(e.dictionary.model.Atoms) > mostFeatures:
		return setting.Errorf("a <grid> of %s with %d atoms is over the limit of %d features an image", grid, e.dictionary.model.Atoms, mostFeatures)
	}
	if e.Grid = grid; e.ErrorMaps != "" {
		e.maps, err = claimMaps(s, e.ErrorMaps, &e.Data)
	}
	return err
}

// Work codes the samples, and writes the codes.
func (e *Encoding) Work(ctx context.Context, r *Rank) (err error) {
	if e.encoder, err = e.dictionary.encoder(r.Threads, r.Task.LocalRanks); err != nil {
		return err
	}
	return e.write(ctx, r)
}

// openData opens the samples, and makes the encoder treat them as the model's own were.
func (e *Encoding) openData(ctx context.Context, r *Rank) (*corpus, error) {
	d := e.dictionary
	e.Data.Options.Centered, e.Data.Options.KeepMissing = d.Center, takesMissing(d.Coding)
	data, err := r.openCorpus(ctx, e.Data)
	if err == nil {
		err = r.matchModel(data, d.model, d.name, &d.Center, e.Given["center"])
	}
	if err == nil && d.Center != e.Data.Options.Centered {
		e.encoder, err = d.encoder(r.Threads, r.Task.LocalRanks)
	}
	if err != nil {
		return nil, err
	}
	r.announce(data)
	d.begin(r, data)
	return data, nil
}

func (e *Encoding) summarise(r *Rank, data *corpus, mine engine.Fit) error {
	fit, err := r.sumFits(mine)
	if err != nil {
		return err
	}
	e.Summary = EncodeSummary{
		Out: e.Out, Samples: fit.Samples, Dim: data.Dim(), Atoms: e.dictionary.model.Atoms, NonZeros: fit.NonZeros,
		MeanSparsity: meanSparsity(fit), RMSE: rmse(fit), Incomplete: fit.Incomplete,
		Ranks: r.Task.Size, Threads: r.Threads, Seconds: r.Seconds(), Counts: data.counts,
	}
	e.dictionary.comment(r, fit)
	times, err := r.gatherTimings(data.Len())
	if err != nil || !r.Reports() {
		return err
	}
	r.Infof("rmse %.5g with %.4g non-zeros a sample", e.Summary.RMSE, e.Summary.MeanSparsity)
	r.Infof("%s", times.table(fit.Samples))
	r.Infof("wrote %s", e.Out)
	return nil
}
