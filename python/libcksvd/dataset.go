package main

import (
	"context"
	"runtime/cgo"

	ckio "example.com/cksvd/io"
)

// openDataset opens an HDF5 dataset as the command does, so that its attributes are applied alike.
// It returns a handle, which closeDataset must get in the end, and the shape of the samples.
type openDataset struct{ Path, Dataset string }

func (o *openDataset) run(ctx context.Context, tell func(any)) (any, error) {
	setup := setupFor(0, tell)
	listing, err := ckio.NewListing([]string{o.Path}, 0)
	if err != nil {
		return nil, err
	}
	options := ckio.Options{Dataset: o.Dataset, KeepMissing: true, Ranks: 1, Threads: setup.Threads}
	corpus, err := listing.Open(ctx, options, ckio.Team{Warn: setup.Listener.Warn})
	if err != nil {
		return nil, err
	}
	return []any{cgo.NewHandle(corpus), corpus.Len(), corpus.Dim()}, nil
}

// readDataset fills Rows with the samples from First on.
type readDataset struct {
	Dataset cgo.Handle
	First   int64
	Rows    *array
}

func (r *readDataset) run(context.Context, func(any)) (any, error) {
	corpus, rows := r.Dataset.Value().(*ckio.Corpus), values[float64](r.Rows)
	copy(rows, corpus.Rows64(r.First, r.Rows.Shape[0], rows))
	return nil, corpus.Err()
}

type closeDataset struct{ Dataset cgo.Handle }

func (c *closeDataset) run(context.Context, func(any)) (any, error) {
	c.Dataset.Value().(*ckio.Corpus).Close()
	c.Dataset.Delete()
	return nil, nil
}
