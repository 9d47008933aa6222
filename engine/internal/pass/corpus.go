package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/internal/place"
)

// Join opens this rank's part of the corpus that is made of the ranks' data, and returns the corpus's length.
func (p *Pass[T]) Join(data Source, center bool, group *consensus.Group) (int64, error) {
	dims := []float64{float64(data.Dim()), -float64(data.Dim())}
	if err := group.Max(dims); err != nil {
		return 0, err
	}
	if dims[0] != -dims[1] {
		return 0, fmt.Errorf("samples have dim %.0f on one rank but %.0f on another", -dims[1], dims[0])
	}
	first, samples, err := place.Rows(group, data.Len())
	if err == nil && (samples == 0 || data.Dim() == 0) {
		err = errors.New("the corpus has no samples")
	}
	p.Open(data, first, center)
	return samples, err
}

// Runs cuts all of this rank's rows into ranges to scan.
func (p *Pass[T]) Runs() (ranges []draw.Range) {
	for length := draw.RunRows(p.dim); int64(len(ranges))*length < p.data.Len(); {
		ranges = append(ranges, p.Mine().Part(int64(len(ranges)), length))
	}
	return ranges
}

// Peak returns the largest squared norm in the ranks' ranges, and refuses unusable samples there.
func (p *Pass[T]) Peak(ctx context.Context, ranges []draw.Range, group *consensus.Group) (float64, error) {
	var lock sync.Mutex
	peak := []float64{0}
	err := p.Scan(ctx, ranges, func(_ int, _ int64, squares []float64) {
		largest := slices.Max(squares)
		lock.Lock()
		defer lock.Unlock()
		peak[0] = max(peak[0], largest)
	})
	if err == nil {
		err = group.Max(peak)
	}
	return peak[0], err
}
