package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/match"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/io/images"
)

// maxPairsDrawn keeps the page of large models within a browser's means.
const maxPairsDrawn = 1024

// pairsPart shows each atom of the first model above its partners, the most stable first.
type pairsPart struct {
	*gallery
	Columns            [][]drawing
	Recurring, Atoms   int
	Chance, Recurrence float64
}

// describePairs is nil for models of different dim.
func describePairs(ctx context.Context, entries []Entry, threads int) (*pairsPart, error) {
	var all []dense.Matrix
	for _, e := range entries {
		if all = append(all, dense.Matrix{Rows: e.Model.Atoms, Cols: e.Model.Dim, Data: e.Model.D}); e.Model.Dim != all[0].Cols {
			return nil, nil
		}
	}
	first, others := all[0], all[1:]
	found, err := match.Compare(ctx, first, others, threads)
	if err != nil {
		return nil, err
	}
	chance, err := match.ByChance(ctx, first, others, threads)
	if err != nil {
		return nil, err
	}
	p := &pairsPart{
		gallery: newGallery(entries[0].Model), Recurring: found.Count(match.Recurs), Atoms: first.Rows,
		Chance: chance.Matched() * float64(first.Rows), Recurrence: match.Recurs,
	}
	order := slices.Collect(parallel.Range(0, first.Rows, 1))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(found.Cosines[b], found.Cosines[a]) })
	p.Omitted = max(first.Rows-maxPairsDrawn, 0)
	draw := func(atom []float64, sign float64, caption string) {
		turned, largest := make([]float64, len(atom)), images.Magnitude(atom)
		for j, v := range atom {
			turned[j] = math.Copysign(1, sign) * v
		}
		p.add(turned, -largest, largest, caption)
	}
	for _, k := range order[:first.Rows-p.Omitted] {
		draw(first.Row(k), 1, fmt.Sprint(k))
		for i, m := range found.With {
			if m.Partner[k] < 0 {
				draw(make([]float64, first.Cols), 1, "none")
			} else {
				draw(others[i].Row(m.Partner[k]), m.Cosine[k], fmt.Sprintf("%d: %.2f", m.Partner[k], math.Abs(m.Cosine[k])))
			}
		}
		p.Columns, p.Drawings = append(p.Columns, p.Drawings), nil
	}
	return p, nil
}
