package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/draw"
)

// scanRows is the length of the ranges that a scan of all of a rank's rows is cut into.
const scanRows = 1 << 12

// placeInCorpus returns this rank's rows of the corpus, and the corpus's length.
func placeInCorpus(data Source, group *consensus.Group) (draw.Range, int64, error) {
	shapes := make([]float64, 2*group.Size())
	shapes[2*group.Rank()], shapes[2*group.Rank()+1] = float64(data.Len()), float64(data.Dim())
	if err := group.Sum(shapes); err != nil {
		return draw.Range{}, 0, err
	}
	mine, samples := draw.Range{Len: data.Len()}, int64(0)
	for rank := range group.Size() {
		if dim := shapes[2*rank+1]; dim != shapes[1] {
			return mine, 0, fmt.Errorf("samples have dim %.0f on rank 0 but %.0f on rank %d", shapes[1], dim, rank)
		}
		if rank == group.Rank() {
			mine.First = samples
		}
		samples += int64(shapes[2*rank])
	}
	if samples == 0 || data.Dim() == 0 {
		return mine, 0, errors.New("the corpus has no samples")
	}
	return mine, samples, nil
}

func cutForScan(rows draw.Range) []draw.Range {
	var ranges []draw.Range
	for at := int64(0); at < rows.Len; at += scanRows {
		ranges = append(ranges, draw.Range{First: rows.First + at, Len: min(scanRows, rows.Len-at)})
	}
	return ranges
}

// peakOf returns the largest squared norm in the ranks' ranges, and refuses unusable samples there.
func peakOf(ctx context.Context, rows draw.Rows, ranges []draw.Range, group *consensus.Group) (float64, error) {
	var lock sync.Mutex
	peak := []float64{0}
	err := rows.Scan(ctx, ranges, func(_ int, _ int64, squares []float64) {
		largest := slices.Max(squares)
		lock.Lock()
		defer lock.Unlock()
		peak[0] = max(peak[0], largest)
	})
	if err != nil {
		return 0, err
	}
	err = group.Max(peak)
	return peak[0], err
}

// checkedValues is the size up to which a corpus is checked whole before training.
// Of a larger one, rows are checked as they are first read.
const checkedValues = 1 << 28

// survey finds the scale of the corpus.
func (t *Trainer) survey(ctx context.Context) (err error) {
	if t.samples*int64(t.atoms.Cols) > checkedValues {
		if t.peak, err = peakOf(ctx, t.learner, t.window.Opening(), t.site.Group); err != nil {
			return err
		}
	}
	if t.peak == 0 {
		if t.peak, err = peakOf(ctx, t.learner, cutForScan(t.mine), t.site.Group); err != nil {
			return err
		}
	}
	single := t.settings.Precision == "f32"
	switch {
	case t.peak == 0 && t.settings.Center:
		return errors.New("the samples are all zero once their means are removed: there is nothing to learn")
	case t.peak == 0 && single:
		return errors.New("the samples are all zero, or too small for precision f32: there is nothing to learn")
	case t.peak == 0:
		return errors.New("the samples are all zero: there is nothing to learn")
	case t.peak < 1e-62 && single:
		return errors.New("the samples' norms are all below 1e-31, too small for precision f32; use f64")
	case t.peak < 1e-260:
		return errors.New("the samples' norms are all below 1e-130; rescale the data")
	}
	return nil
}
