package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/cksvd/engine/internal/dense"
	"example.com/cksvd/engine/internal/pass"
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
	// single is the part of that which a single sample typically accounts for.
	single []float64
}

// add takes in a batch that is so many times the size of a fair one.
func (m *atomMemory) add(sums *pass.Sums, fairBatches float64) {
	past := math.Pow(remembered, min(1, fairBatches))
	for k, energy := range sums.Energy {
		single, keep := 0.0, past
		if energy > 0 {
			single = sums.EnergySquares[k] / energy
		}
		if m.energy[k] == 0 {
			keep = 0
		}
		m.energy[k], m.single[k] = keep*m.energy[k]+(1-keep)*energy, keep*m.single[k]+(1-keep)*single
	}
}

// settled reports that the time of small batches, and of free trials, is over.
// On a small corpus it never is.
func (r *Run[T]) settled() bool {
	return r.iteration >= growth && r.growingBatch(r.work) > r.fairBatch()
}

// reviewDue reports whether the coming iteration ends by replacing atoms. A new
// atom gets two fair batches to prove itself.
func (r *Run[T]) reviewDue(size int64) bool {
	period := max(2, 2*r.fairBatch()/size)
	if r.settled() {
		period *= settledPatience
	}
	return r.Replace && (int64(r.iteration)+2)%period == 0
}

func (r *Run[T]) mostReplaced() int { return max(8, r.atoms.Rows/8) }

// useless lists the atoms to replace: those never used, twins, and the few that
// explain least, if that is little.
//
// An atom's worth is its energy, less what a stronger atom nearby could take over, and
// less one sample's part: an atom that has learned one sample by heart is worth nothing.
func (r *Run[T]) useless() ([]int, error) {
	energy := r.memory.energy
	overlap := overlaps(r.atoms, func(j, k int) bool { return energy[j] > energy[k] || energy[j] == energy[k] && j < k })
	if !r.exact() {
		// The sites' dictionaries differ, but their decisions must not.
		if err := r.Group.Max(overlap); err != nil {
			return nil, err
		}
	}
	worth := make([]float64, len(energy))
	for k := range worth {
		// The floor keeps rounding from ranking the atoms that have one sample each.
		worth[k] = max(energy[k]-r.memory.single[k], 1e-6*energy[k]) * (1 - overlap[k])
	}
	enough := worthKeeping * *r.sums.Squares / float64(len(worth))
	if r.settled() {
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
func (r *Run[T]) replace(ctx context.Context) (int, error) {
	useless, err := r.useless()
	if err != nil || len(useless) == 0 {
		return 0, err
	}
	rows, err := r.sums.BadlyFit.Agree(r.Group.Reduce)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	rows = rows[:min(len(rows), len(useless))]
	fresh := dense.New(len(rows), r.atoms.Cols)
	mine := pass.ListedRows(slices.DeleteFunc(slices.Clone(rows), func(row int64) bool { return !r.pass.Mine().Has(row) }))
	if err := r.pass.Run(ctx, &mine, pass.Consumer[T]{Parts: 1, Take: func(_ int, p *pass.Piece[T]) error {
		for i, row := range p.Rows {
			dense.Convert(fresh.Row(slices.Index(rows, row)), p.Residuals[i*fresh.Cols:(i+1)*fresh.Cols])
		}
		return nil
	}}); err != nil {
		return 0, err
	}
	if err := r.Group.Sum(fresh.Data); err != nil {
		return 0, err
	}
	replaced := 0
	for i, k := range useless[:len(rows)] {
		if r.project(fresh.Row(i)) {
			copy(r.atoms.Row(k), fresh.Row(i))
			r.memory.energy[k] = 0
			r.rule.restart(k)
			r.average.restart(k, fresh.Row(i))
			replaced++
		}
	}
	return replaced, nil
}
