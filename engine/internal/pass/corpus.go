package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/samples"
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

// Peaks returns the largest squared norm in each range over all ranks, and finds Wild among those
// samples. It refuses unusable ones, and is collective.
func (p *Pass[T]) Peaks(ctx context.Context, ranges []draw.Range, group *consensus.Group) ([]float64, error) {
	censuses, peaks := make([]samples.Census, len(p.coders)), make([]float64, len(ranges))
	if err := p.scan(ctx, ranges, false, func(thread, i int, _ int64, squares []float64) {
		peaks[i] = max(peaks[i], slices.Max(squares))
		for _, square := range squares {
			censuses[thread].Add(square)
		}
	}); err != nil {
		return nil, err
	}
	var census samples.Census
	for i := range censuses {
		floats.Add(census[:], censuses[i][:])
	}
	if err := group.Sum(census[:]); err != nil {
		return nil, err
	}
	p.Wild = census.Wild()
	return peaks, group.Max(peaks)
}
