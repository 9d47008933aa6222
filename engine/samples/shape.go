package samples

import (
	"cmp"
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
)

// A Shape says how the energy of the samples that are not wild lies among directions.
type Shape struct {
	MeanShare float64 // of the energy, that the mean vector holds
	// OffAxis is the share that lies off the direction of one large sample, and OffLevel the share that
	// would be left without each sample's own mean.
	OffAxis, OffLevel float64
	// Features lists those whose variances are wild, or lie above a wide gap. FeatureShare is their share
	// of all variance, and FeatureRatio the largest one's deviation over that of an average other one.
	Features                   []int
	FeatureShare, FeatureRatio float64
}

// leastShapeRows is the fewest samples that say more of a shape than chance does.
const leastShapeRows = 20

// shapeOf reads the given rows of each rank. It is collective.
func shapeOf(source dense.Source, steps Steps, rows []Row, group *consensus.Group) (s Shape, err error) {
	dim := source.Dim()
	sums := make([]float64, 3*dim+3)
	sum, count, variance, totals := sums[:dim], sums[dim:2*dim], sums[2*dim:3*dim], sums[3*dim:]
	y, axis, mean, room := make([]float64, dim), make([]float64, dim), make([]float64, dim), make([]float64, dim)
	if len(rows) > 0 {
		largest := slices.MaxFunc(rows, func(a, b Row) int { return cmp.Compare(a.Square, b.Square) })
		blas.Scale(1/math.Sqrt(largest.Square), Read(steps, source, largest.Row, 1, y, room, nil), axis)
	}
	// A sample's own mean would spread one large feature over all.
	uncentred := Steps{FeatureMean: steps.FeatureMean, Normalize: steps.Normalize}
	for _, row := range rows {
		for j, v := range Read(uncentred, source, row.Row, 1, y, room, nil) {
			if change := v - mean[j]; v == v { // Welford's update, which a large mean does not spoil
				count[j]++
				mean[j] += change / count[j]
				variance[j] += change * (v - mean[j])
			}
		}
		copy(y, Read(steps, source, row.Row, 1, y, room, nil))
		var along, length float64
		for j, v := range y {
			if v == v {
				sum[j] += v
			}
			if product := v * axis[j]; product == product {
				along, length = along+product, length+axis[j]*axis[j]
			}
		}
		Center(room, y)
		offLevel, _ := Present(room)
		blas.Axpy(-along/cmp.Or(length, 1), axis, y)
		offAxis, _ := Present(y)
		totals[0], totals[1], totals[2] = totals[0]+row.Square, totals[1]+offAxis, totals[2]+offLevel
	}
	if err := group.Sum(sums); err != nil || slices.Max(count) < leastShapeRows {
		return Shape{OffAxis: 1, OffLevel: 1}, err
	}
	s.OffAxis, s.OffLevel = totals[1]/totals[0], totals[2]/totals[0]
	for j := range dim {
		s.MeanShare += sum[j] / max(count[j], 1) * sum[j] / totals[0]
		variance[j] /= max(count[j], 1)
	}
	s.findFeatures(variance)
	return s, nil
}

func (s *Shape) findFeatures(variances []float64) {
	var census Census
	for _, variance := range variances {
		census.Add(variance)
	}
	var wild, others, varying float64
	bound := min(census.Wild().Bound, aboveGap(variances))
	for j, variance := range variances {
		if variance >= bound {
			s.Features, wild = append(s.Features, j), wild+variance
		} else if variance > 0 {
			others, varying = others+variance, varying+1
		}
	}
	if s.Features != nil {
		s.FeatureShare, s.FeatureRatio = wild/(wild+others), math.Sqrt(slices.Max(variances)/others*varying)
	}
}

// unitGap, between one variance and the next, is a sign of other units.
const unitGap = 1e4

// aboveGap finds features in other units that are too many to be wild. It returns the variance above
// the highest gap that has a quarter of the varying features below it, or +Inf.
func aboveGap(variances []float64) float64 {
	sorted := slices.DeleteFunc(slices.Sorted(slices.Values(variances)), func(v float64) bool { return v == 0 })
	for i := len(sorted) - 1; i > 0 && 4*i >= len(sorted); i-- {
		if sorted[i] >= unitGap*sorted[i-1] {
			return sorted[i]
		}
	}
	return math.Inf(1)
}
