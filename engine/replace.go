package engine

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/cksvd/engine/internal/eigen"
)

const (
	// remembered is the weight of the past in an atom's memory, after a fair batch.
	remembered = 0.8
	// twinOverlap is the squared cosine above which two atoms are one.
	twinOverlap = 0.9999
	// worthKeeping is the least that an atom must explain, as a multiple of an
	// even share of the error, not to be tried elsewhere.
	worthKeeping = 2
	// atomsPerTrial keeps the atoms that are being tried elsewhere too few to hurt the fit.
	atomsPerTrial = 128
	// A settled dictionary is reviewed this many times less often, which lets a new atom
	// mature, and gives up only atoms worth less than this share of the median one.
	settledPatience, settledShare = 8, 0.1
)

// An atomMemory is what recent batches say of each atom.
type atomMemory struct {
	// energy is the sum of its squared coefficients: 0 until it is first used.
	energy []float64
	// lump is the part of that which a single sample typically accounts for.
	lump []float64
}

// add takes in a batch that is so many times the size of a fair one.
func (m *atomMemory) add(sums *tally, fairBatches float64) {
	past := math.Pow(remembered, min(1, fairBatches))
	for k, energy := range sums.energy {
		lump, keep := 0.0, past
		if energy > 0 {
			lump = sums.energySquares[k] / energy
		}
		if m.energy[k] == 0 {
			keep = 0
		}
		m.energy[k], m.lump[k] = keep*m.energy[k]+(1-keep)*energy, keep*m.lump[k]+(1-keep)*lump
	}
}

// settled reports that the time of small batches, and of free trials, is over.
// On a small corpus it never is.
func (t *Trainer) settled() bool {
	return t.iteration >= growth && t.growingBatch(t.work) > t.fairBatch()
}

// reviewDue reports whether the coming iteration ends by replacing atoms. A new
// atom gets two fair batches to prove itself.
func (t *Trainer) reviewDue(size int64) bool {
	period := max(2, 2*t.fairBatch()/size)
	if t.settled() {
		period *= settledPatience
	}
	return t.settings.Replace == "on" && (int64(t.iteration)+2)%period == 0
}

func (t *Trainer) mostReplaced() int { return max(8, t.atoms.Rows/8) }

// useless lists the atoms to replace: those never used, twins, and the few that
// explain least, if that is little.
//
// An atom's worth is its energy, less what a stronger atom nearby could take over, and
// less one sample's part: an atom that has learned one sample by heart is worth nothing.
func (t *Trainer) useless() ([]int, error) {
	energy := t.memory.energy
	overlap := overlaps(t.atoms, func(j, k int) bool { return energy[j] > energy[k] || energy[j] == energy[k] && j < k })
	if !t.settings.exact() {
		// The sites' dictionaries differ, but their decisions must not.
		if err := t.site.Group.Max(overlap); err != nil {
			return nil, err
		}
	}
	worth := make([]float64, len(energy))
	for k := range worth {
		// The floor keeps rounding from ranking the atoms that have one sample each.
		worth[k] = max(energy[k]-t.memory.lump[k], 1e-6*energy[k]) * (1 - overlap[k])
	}
	enough := worthKeeping * *t.sums.squares / float64(len(worth))
	if t.settled() {
		enough = min(enough, settledShare*slices.Sorted(slices.Values(worth))[len(worth)/2])
	}
	var spent, weak []int
	for k := range worth {
		switch {
		case energy[k] == 0 || overlap[k] > twinOverlap:
			spent = append(spent, k)
		case worth[k] < enough:
			weak = append(weak, k)
		}
	}
	slices.SortStableFunc(weak, func(a, b int) int { return cmp.Compare(worth[a], worth[b]) })
	return append(spent, weak[:min(len(weak), max(1, len(worth)/atomsPerTrial))]...), nil
}

// replace gives useless atoms the residuals of badly fit samples, one sample each,
// and returns their number. Only those residuals leave their ranks.
func (t *Trainer) replace(ctx context.Context) (int, error) {
	useless, err := t.useless()
	if err != nil || len(useless) == 0 {
		return 0, err
	}
	rows, err := t.sums.badlyFit.Agree(t.site.Group.Reduce)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	rows = rows[:min(len(rows), len(useless))]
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
	for i, k := range useless[:len(rows)] {
		if eigen.Normalize(fresh.row(i)) {
			copy(t.atoms.row(k), fresh.row(i))
			t.memory.energy[k] = 0
			t.descent.restart(k, fresh.row(i))
			replaced++
		}
	}
	return replaced, nil
}
