package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/pass"
)

const (
	// remembered is the weight of the past in an atom's memory, after a fair batch.
	remembered = 0.8
	// twinOverlap is the squared cosine above which two atoms are one.
	twinOverlap = 0.9999
	// atomsPerTrial keeps the atoms that are being tried elsewhere too few to hurt the fit.
	atomsPerTrial = 128
	// A settled dictionary is reviewed this many times less often, which lets a new atom
	// mature, and gives up only atoms worth less than this share of the median one.
	settledPatience, settledShare = 4, 0.1
	// settledUses is the work after which a dictionary is settled.
	settledUses = 4000
)

// overlapQuantum turns a squared cosine into an integer, to travel with the sums.
const overlapQuantum = 0x1p-52

// An atomMemory is what recent batches say of each atom, as shares of the corpus's energy.
type atomMemory struct {
	// energy is the sum of its squared coefficients: 0 until it is first used.
	energy []float64
	// single is the part of that which a single sample typically accounts for.
	single []float64
}

// add takes in a batch that is so many times the size of a fair one.
func (m *atomMemory) add(sums *pass.Sums, fairBatches float64) {
	past := math.Pow(remembered, min(4, fairBatches))
	for k := range m.energy {
		keep := past
		if m.energy[k] == 0 {
			keep = 0
		}
		m.energy[k], m.single[k] = keep*m.energy[k]+(1-keep)*sums.AtomEnergy(k), keep*m.single[k]+(1-keep)*sums.Single(k)
	}
}

// settled reports that the time of free trials is over. On a small corpus it never is, unless the start was good.
func (r *Run[T]) settled() bool {
	return r.age > youth || r.uses(r.work) >= settledUses && r.iteration >= leastIterations && !r.smallCorpus()
}

// beginReview readies the sums for endReview, if this iteration is to replace atoms. A new
// atom gets two fair batches to prove itself.
func (r *Run[T]) beginReview(size int64) {
	period := max(2, 2*r.fairBatch()/size)
	if r.settled() {
		period *= settledPatience
	}
	if r.sums.BadlyFit = nil; !r.Replace || (int64(r.iteration)+2)%period != 0 {
		return
	}
	r.sums.BadlyFit = draw.NewShortlist(r.key(forBadlyFit).With(int64(r.iteration)), max(8, r.Atoms/8))
	r.findOverlaps(r.sums.Overlap, r.memory.energy)
}

// findOverlaps sets, for this rank's share of the atoms, the largest squared cosine with a stronger one, or with an earlier one as strong.
func (r *Run[T]) findOverlaps(overlap []int64, strength []float64) {
	lo, hi := r.Group.Share(r.Atoms)
	found := make([]T, r.Atoms)
	r.pass.Dictionary.Cosines(lo, hi, r.Threads, func(k, first int, cosines []T) T {
		largest := found[k]
		for i, cosine := range cosines {
			if j := first + i; cosine*cosine > largest && (cosine > 0 || !r.Coder.Positive) && (strength[j] > strength[k] || strength[j] == strength[k] && j < k) {
				largest = cosine * cosine
			}
		}
		found[k], overlap[k] = largest, int64(min(float64(largest), 1)/overlapQuantum)
		return largest
	})
}

// useless lists the atoms to replace: those never used, twins, and the few that
// explain least, if that is little.
//
// An atom's worth is its energy, less what a stronger atom nearby could take over, and
// less one sample's part: an atom that has learned one sample by heart is worth nothing.
func (r *Run[T]) useless() []int {
	energy, worth := r.memory.energy, make([]float64, r.Atoms)
	overlap := func(k int) float64 { return float64(r.sums.Overlap[k]) * overlapQuantum }
	for k := range worth {
		// The floor keeps rounding from ranking the atoms that have one sample each.
		worth[k] = max(energy[k]-r.memory.single[k], 1e-6*energy[k]) * (1 - overlap(k))
	}
	// An atom must explain an even share of the error.
	enough := r.sums.Total(pass.Loss) / float64(len(worth))
	if r.settled() {
		enough = min(enough, settledShare*slices.Sorted(slices.Values(worth))[len(worth)/2])
	}
	var spent, weak []int
	for k := range worth {
		switch {
		case energy[k] == 0 && r.usage[k] == 0 || overlap(k) > twinOverlap:
			spent = append(spent, k)
		case worth[k] < enough:
			weak = append(weak, k)
		}
	}
	slices.SortStableFunc(weak, func(a, b int) int { return cmp.Compare(worth[a], worth[b]) })
	return append(spent, weak[:min(len(weak), max(1, len(worth)/atomsPerTrial))]...)
}

// endReview returns the useless atoms, and new ones for as many of them as it can.
func (r *Run[T]) endReview(ctx context.Context) (useless []int, fresh dense.Matrix, err error) {
	// An exact fit needs no new atom, and those that seem useless serve its rarest samples.
	if r.sums.BadlyFit != nil && r.objectives[len(r.objectives)-1] != 0 {
		useless = r.useless()
	}
	switch {
	case len(useless) == 0:
	case r.KeepSamples:
		fresh = r.splitAtoms(len(useless))
	case r.Coder.Sparsity == 1:
		// A code with no room for a residual beside its atom would never take it up.
		fresh, err = r.gatherSamples(r.sums.BadlyFit, len(useless), nil)
	default:
		fresh, err = r.badResiduals(ctx, len(useless))
	}
	return useless, fresh, err
}

// replace returns the number of atoms that it replaced.
func (r *Run[T]) replace(useless []int, fresh dense.Matrix) (replaced int) {
	for i, k := range useless[:fresh.Rows] {
		if r.project(fresh.Row(i)) {
			copy(r.atoms.Row(k), fresh.Row(i))
			if r.Fast {
				copy(r.average.Row(k), fresh.Row(i))
			}
			r.memory.energy[k] = 0
			r.rule.restart(k)
			replaced++
		}
	}
	return replaced
}

// badResiduals returns the residuals of at most so many badly fit samples. Only those leave their ranks.
func (r *Run[T]) badResiduals(ctx context.Context, most int) (dense.Matrix, error) {
	rows, err := r.sums.BadlyFit.Agree(r.Group.Reduce)
	if err != nil || len(rows) == 0 {
		return dense.Matrix{}, err
	}
	rows = rows[:min(len(rows), most)]
	fresh := dense.New(len(rows), r.atoms.Cols)
	mine := pass.ListedRows(slices.DeleteFunc(slices.Clone(rows), func(row int64) bool { return !r.pass.Mine().Has(row) }))
	if err := r.pass.Run(ctx, &mine, pass.Consumer[T]{Parts: 1, Take: func(_ int, p *pass.Piece[T]) error {
		for i, row := range p.Rows {
			// Adding to zeros, as other ranks will, leaves no negative zero.
			blas.Scatter(fresh.Data, p.Residuals[i*fresh.Cols:(i+1)*fresh.Cols], []int32{int32(slices.Index(rows, row))}, []float64{1})
		}
		return nil
	}}); err != nil {
		return fresh, err
	}
	return fresh, r.Group.Sum(fresh.Data)
}

// splitAtoms returns variants of the atoms whose samples are fit worst, each leaning towards a random other atom.
// They need no sample.
func (r *Run[T]) splitAtoms(most int) dense.Matrix {
	key := r.key(forSplits).With(int64(r.iteration))
	list := draw.NewShortlist(key, most)
	for k := range r.Atoms {
		list.Offer(int64(k), r.sums.Noise(k)*r.sums.Noise(k))
	}
	parents := list.Best()
	fresh := dense.New(len(parents), r.atoms.Cols)
	for i, k := range parents {
		copy(fresh.Row(i), r.atoms.Row(int(k)))
		blas.Axpy(0.5, r.atoms.Row(int(uint64(key.With(^k))%uint64(r.Atoms))), fresh.Row(i))
	}
	return fresh
}
