package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/draw"
)

// Join opens this rank's part of the corpus that is made of the ranks' data, and returns the corpus's length.
func (p *Pass[T]) Join(data dense.Source, group *consensus.Group) (int64, error) {
	dims := []float64{float64(data.Dim()), -float64(data.Dim())}
	if err := group.Max(dims); err != nil {
		return 0, err
	}
	if dims[0] != -dims[1] {
		return 0, fmt.Errorf("samples have dim %.0f on one rank but %.0f on another", -dims[1], dims[0])
	}
	first, total, err := group.Place(data.Len())
	if err == nil && (total == 0 || data.Dim() == 0) {
		err = errors.New("the corpus has no samples")
	}
	p.Open(data, first)
	return total, err
}

// Peaks returns the largest squared norm in each range, and refuses unusable samples there.
func (p *Pass[T]) Peaks(ctx context.Context, ranges []draw.Range) ([]float64, error) {
	peaks := make([]float64, len(ranges))
	return peaks, p.Scan(ctx, ranges, func(i int, _ int64, squares []float64) { peaks[i] = max(peaks[i], slices.Max(squares)) })
}
