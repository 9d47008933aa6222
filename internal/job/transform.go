package job

import (
	"cmp"
	"context"
	"sync"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/sizing"
	ckio "example.com/cksvd/io"
)

// A Transform is an Encoding of samples in memory. It takes the same steps, but on one rank and without
// the frame of a Job, whose mesh and clock would cost a short call several times its coding.
type Transform struct {
	Model *ckio.Model
	Overrides
	Samples engine.Source
	Emit    func(*engine.Codes) error // as in engine.Encoder.Encode
}

var alone = sync.OnceValue(func() *graph.Graph {
	g, _ := graph.New("auto", 1, 0) // it has one for any number of ranks
	return g
})

// open settles how the samples are coded.
func (t Transform) open(s Setup) (*dictionary, *Rank, error) {
	d, err := readDictionary("", t.Model, t.Overrides)
	if err != nil {
		return nil, nil, err
	}
	r := &Rank{Group: consensus.NewGroup(alone(), 0, nil), Threads: max(s.Threads, 1), listener: s.Listener}
	data := &corpus{Part: samples.Part{Source: t.Samples, Total: t.Samples.Len()}, sample: ckio.SampleKind{File: "the array", Dim: t.Samples.Dim()}}
	if t.Model.Patch.MeanRemoved {
		err = data.glance(r)
	}
	return d, r, cmp.Or(err, r.matchModel(data, d.model, d.name, &d.Center, t.Given["center"]))
}

// Judge scores the model as select does, and emits nothing.
func (t Transform) Judge(ctx context.Context, s Setup) (sizing.Score, error) {
	d, r, err := t.open(s)
	if err == nil {
		err = d.checkFits(r.Threads, 1)
	}
	if err != nil {
		return sizing.Score{}, err
	}
	return sizing.Judge(ctx, sizing.Model{D: DictionaryOf(d.model), Coding: d.Coding, FeatureMean: d.model.FeatureMean, Normalize: d.Normalize}, t.Samples, r.Threads)
}

// Run takes its threads and its listener from s.
func (t Transform) Run(ctx context.Context, s Setup) (fit engine.Fit, err error) {
	d, r, err := t.open(s)
	if err != nil {
		return fit, err
	}
	encoder, err := idle.take(d, t.Samples.Len(), r.Threads)
	if err != nil {
		return fit, err
	}
	d.Coding = encoder.Coding()
	r.WarnOnce(ignoredIn(d.given, d.Coder)...)
	// A budget of atoms is for these samples, whatever the encoder coded before.
	if err := encoder.Calibrate(ctx, t.Samples, r.Group); err != nil {
		return fit, err
	}
	if fit, err = encoder.Encode(ctx, t.Samples, t.Emit); err == nil {
		idle.put(encoder)
		d.comment(r, fit)
	}
	return fit, err
}
