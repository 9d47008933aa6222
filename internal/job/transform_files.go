package job

import (
	"context"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
)

// A FileTransform is the Job of a Transform whose samples are shards or images, which it reads as an Encoding does.
type FileTransform struct {
	Data Samples `embed:""`
	Seeded

	Model     *ckio.Model
	Overrides Overrides
	Emit      func(*engine.Codes) error // may be nil

	// These are the results.
	Fit    engine.Fit
	Coding engine.Coding

	dictionary *dictionary
}

// Prepare finds the files.
func (t *FileTransform) Prepare(s *Setup) (_ map[string]any, err error) {
	if t.dictionary, err = readDictionary("", t.Model, t.Overrides); err != nil {
		return nil, err
	}
	return nil, t.Data.listAsModels(s, imageInput{seed: t.Seed}, t.dictionary)
}

// Work codes their samples.
func (t *FileTransform) Work(ctx context.Context, r *Rank) (err error) {
	e := &Encoding{Overrides: t.Overrides, Data: t.Data, dictionary: t.dictionary}
	if e.encoder, err = t.dictionary.encoder(r.Threads, r.Task.LocalRanks); err != nil {
		return err
	}
	data, err := e.openData(ctx, r)
	if err != nil {
		return err
	}
	sweep, err := r.beginSweep(ctx, data, e.encoder)
	if err != nil {
		return err
	}
	defer sweep.end()
	var emit emitter
	if t.Emit != nil {
		emit = func(codes *engine.Codes, _ []images.Piece) error { return t.Emit(codes) }
	}
	if t.Fit, err = sweep.codeUpTo(ctx, data.Len(), emit); err != nil {
		return err
	}
	if t.Fit, err = r.confirmSweep(ctx, data, t.Fit, sweep.seen.Residue); err == nil {
		t.Coding = e.encoder.Coding()
		t.dictionary.comment(r, t.Fit)
	}
	return err
}

// A Glimpse is the Job that finds the length of the samples that a Training would read. Some of Python's defaults follow from it.
type Glimpse struct {
	Data Samples `embed:""`
	Dim  int
}

// Prepare finds the files.
func (g *Glimpse) Prepare(s *Setup) (map[string]any, error) {
	return nil, g.Data.listOrCut(s, "size", g.Data.Cut.Size.Cells() > 0, imageInput{inOrder: true})
}

// Work opens them.
func (g *Glimpse) Work(ctx context.Context, r *Rank) error {
	g.Data.Options.Centered, g.Data.Options.KeepMissing = true, true // the training will judge these
	data, err := r.openCorpus(ctx, g.Data)
	if err == nil {
		g.Dim = data.Dim()
	}
	return err
}
