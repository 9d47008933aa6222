package engine

import (
	"context"
	"slices"

	"example.com/cksvd/engine/internal/eigen"
)

// mostReplaced is the most atoms that one iteration replaces.
func (t *Trainer) mostReplaced() int { return max(4, t.atoms.Rows/8) }

// replace gives atoms that no sample uses the residuals of badly fit samples.
func (t *Trainer) replace(ctx context.Context, whole bool) (int, error) {
	var dead []int
	for k, uses := range t.sums.uses {
		if t.idle[k] += *t.sums.samples; uses > 0 {
			t.idle[k] = 0
		} else if (whole || t.idle[k] >= float64(t.leastBatch())/2) && len(dead) < t.mostReplaced() {
			dead = append(dead, k)
		}
	}
	if len(dead) == 0 {
		return 0, nil
	}
	rows, err := t.sums.badlyFit.Agree(t.site.Group.Reduce)
	if err != nil {
		return 0, err
	}
	rows = rows[:min(len(rows), len(dead))]
	fresh := newMatrix(len(rows), t.atoms.Cols)
	mine := slices.DeleteFunc(slices.Clone(rows), func(row int64) bool { return !t.mine.Has(row) })
	if err := t.learner.residuals(ctx, mine, func(row int64, residual []float64) {
		copy(fresh.row(slices.Index(rows, row)), residual)
	}); err != nil {
		return 0, err
	}
	if err := t.site.Group.Sum(fresh.Data); err != nil {
		return 0, err
	}
	replaced := 0
	for i := range rows {
		if eigen.Normalize(fresh.row(i)) {
			copy(t.atoms.row(dead[i]), fresh.row(i))
			t.idle[dead[i]] = 0
			replaced++
		}
	}
	return replaced, nil
}
