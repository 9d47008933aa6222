package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/words"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// Encoding is the Job that codes samples in a model's dictionary. It runs once.
type Encoding struct {
	Data  Samples
	Dict  string      // a model's path; {rank} means each rank's own
	Model *ckio.Model // the same in memory
	// Coding overrides the model's, which fills its gaps. Uncentered overrides a Center there.
	Coding     engine.Coding
	Uncentered bool

	Out         string // the codes to write, unless empty; with {rank} every rank writes its own
	Compression string
	Others      Others
	// Emit gets this rank's codes where there is no Out, as in engine.Encoder.Encode.
	Emit func(*engine.Codes) error
	// Progress is told how many of this rank's samples are coded. Its calls do not overlap.
	Progress func(done, total int64)

	Summary EncodeSummary // the result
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
	Ranks        int     `json:"ranks"`
	Threads      int     `json:"threads"`
	Seconds      float64 `json:"seconds"`
}

// Prepare reads the model and checks the paths.
func (e *Encoding) Prepare(task slurm.Task) (_ map[string]string, err error) {
	if task.Launcher == slurm.Peers && e.Out != "" && !HasRank(e.Out) {
		return nil, errors.New("codes stay at their site, so with --peers the path of --out needs {rank}")
	}
	path, ownDictionary := ckio.ForRank(e.Dict, task.Rank)
	if e.Model != nil {
		e.Dict = cmp.Or(e.Dict, "the model")
	} else if e.Model, err = ckio.ReadModel(path); err != nil {
		return nil, err
	}
	stored, err := storedCoding(e.Model, path)
	if err != nil {
		return nil, err
	}
	stored.Center = stored.Center && !e.Uncentered
	e.Coding = inherit(e.Coding, stored)
	if err := e.Data.list(task.Rank); err != nil {
		return nil, err
	}
	shared := identityOf(e.Coding).with(map[string]any{
		"the command": "encode", "the use of {rank} in shards": e.Data.Options.Own, "the use of {rank} in --out": HasRank(e.Out),
	})
	if task.Size > 1 && (!ownDictionary || !HasRank(e.Out)) { // one file of codes means one dictionary
		shared["--dict"] = fingerprint(e.Model.D)
	}
	return shared, CheckOutputs(task.Rank, slices.Concat(e.Data.paths, e.Others.Inputs, []string{path}), e.Out, e.Others.Output)
}

// Work codes the samples, and writes the codes.
func (e *Encoding) Work(ctx context.Context, r *Rank) error {
	if err := CheckGramFits(e.Coding, e.Model.Atoms, e.Model.Dim, r.Threads, r.Task.LocalRanks); err != nil {
		return err
	}
	encoder, err := engine.NewEncoder(DictionaryOf(e.Model), e.Coding, r.Threads)
	if err != nil {
		return fmt.Errorf("coding in %s: %w", e.Dict, err)
	}
	data, err := r.openCorpus(ctx, e.Data)
	if err != nil {
		return err
	}
	if err := data.checkFits(e.Model, e.Dict); err != nil {
		return err
	}
	r.announce(data)
	r.infof("coding %s of dim %d in %s, by %s", words.Counted(data.total, "sample"), data.Dim(),
		words.Counted(e.Model.Atoms, "atom"), describeCoding(encoder.Coding()))

	emit, commit := e.Emit, func(context.Context) error { return nil }
	if e.Out != "" {
		out, err := e.createOutput(r, encoder.Coding())
		if err != nil {
			return err
		}
		defer out.discard()
		emit, commit = out.append, out.commit
	}
	fit, err := e.code(ctx, r, encoder, data, emit)
	if err != nil {
		return err
	}
	// A rank's part must outlive this wait for rank 0, which may still be reading it.
	if err := r.Settle(commit(ctx)); err != nil || r.Stopped != nil {
		return err
	}
	return e.summarise(r, data, fit)
}

// code hands the codes of this rank's samples to emit, unless that is nil.
func (e *Encoding) code(ctx context.Context, r *Rank, encoder *engine.Encoder, data *corpus, emit func(*engine.Codes) error) (engine.Fit, error) {
	r.watch.begin(coding)
	if err := encoder.Calibrate(ctx, data, r.Group); err != nil {
		return engine.Fit{}, err
	}
	advance, end := func(int64) {}, func() {}
	if data.files != nil {
		advance, end = data.files.Sweep()
	}
	defer end()
	var done int64
	var writing time.Duration
	fit, err := encoder.Encode(ctx, data, func(codes *engine.Codes) error {
		samples := int64(len(codes.Start) - 1)
		advance(samples)
		if done += samples; e.Progress != nil {
			e.Progress(done, data.Len())
		}
		if emit == nil {
			return nil
		}
		defer func(began time.Time) { writing += time.Since(began) }(time.Now())
		return emit(codes)
	})
	r.watch.begin(inputOutput)
	// While one thread writes, the others go on coding.
	writing /= time.Duration(r.Threads)
	r.watch.spent[coding] -= writing
	r.watch.spent[inputOutput] += writing
	return fit, err
}

func (e *Encoding) summarise(r *Rank, data *corpus, mine engine.Fit) error {
	fit, err := r.sumFits(mine)
	if err != nil {
		return err
	}
	e.Summary = EncodeSummary{
		Out: e.Out, Samples: fit.Samples, Dim: data.Dim(), Atoms: e.Model.Atoms, NonZeros: fit.NonZeros,
		MeanSparsity: float64(fit.NonZeros) / float64(fit.Samples), RMSE: rmse(fit, data.Dim()),
		Ranks: r.Task.Size, Threads: r.Threads, Seconds: time.Since(r.watch.started).Seconds(),
	}
	times, err := r.gatherTimings(data.Len())
	if err != nil || !r.Reports() {
		return err
	}
	r.infof("rmse %.5g with %.4g non-zeros a sample", e.Summary.RMSE, e.Summary.MeanSparsity)
	r.infof("%s", times.table(fit.Samples))
	if e.Out != "" {
		r.infof("wrote %s", e.Out)
	}
	return nil
}
