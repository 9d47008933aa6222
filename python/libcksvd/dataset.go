package main

import (
	"context"

	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/input"
)

// readDataset fills Rows with the samples of the dataset /Y, as the command reads them, and says what its attributes did.
type readDataset struct {
	Path string
	Rows *array
}

func (r *readDataset) run(ctx context.Context, _ func(any)) (any, error) {
	stored, err := input.Open(r.Path, "/Y")
	if err != nil {
		return nil, err
	}
	listing, err := ckio.NewListing([]string{r.Path}, 0)
	if err != nil {
		return nil, err
	}
	// Its warnings would judge a block as if it were the corpus.
	corpus, err := listing.Open(ctx, ckio.Options{KeepMissing: true, Ranks: 1, Threads: 1}, ckio.Team{Warn: func(error) {}})
	if err != nil {
		return nil, err
	}
	defer corpus.Close()
	if corpus.Len() != int64(r.Rows.Shape[0]) {
		return nil, setting.Errorf("the dataset's attributes put its samples along another axis than the first")
	}
	rows := values[float64](r.Rows)
	copy(rows, corpus.Rows64(0, r.Rows.Shape[0], rows))
	var doubts []string
	for _, doubt := range stored.Doubts {
		doubts = append(doubts, setting.Spell(doubt, spell))
	}
	return map[string]any{"alters": stored.Meaning.Alters(), "packed": stored.Meaning.Packed(), "doubts": doubts}, corpus.Err()
}
