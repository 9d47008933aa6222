package match

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/splitmix"
)

// ByChance is Compare with random atoms in place of each of the others, which have that one's mean and about its covariance.
// Atoms that the data crowds into a few directions find close partners whether or not they mean anything.
// A small dictionary is drawn many times, for a steady figure, so the result has only Cosines, and may have more.
func ByChance(ctx context.Context, first dense.Matrix, others []dense.Matrix, threads int) (all Recurrence, err error) {
	const leastAtoms = 1024
	sources, draws := make([]mixer, len(others)), (leastAtoms+first.Rows-1)/first.Rows
	for i, other := range others {
		sources[i] = newMixer(ctx, other, threads)
		draws = min(draws, 1+leastAtoms/other.Rows)
	}
	for draw := 0; draw < draws && err == nil; draw++ {
		random := make([]dense.Matrix, len(others))
		for i, source := range sources {
			random[i] = source.draw(others[i].Rows, int64(draw*len(others)+i))
		}
		var one Recurrence
		one, err = Compare(ctx, first, random, threads)
		all.Cosines = append(all.Cosines, one.Cosines...)
	}
	return all, err
}

// A mixer draws random atoms: a dictionary's mean plus a normal mixture of some of its atoms. That needs no matrix of dim × dim.
type mixer struct {
	D              dense.Matrix // at norm 1, and aligned
	mean, variance []float64    // the second has that of each atom's weight
	threads        int
}

// newMixer fits the variances. With equal ones, scaling the mixtures to norm 1 would leave them less crowded than the atoms are.
// So an atom gains weight while its mean cos² with the mixtures is below that with the atoms.
func newMixer(ctx context.Context, D dense.Matrix, threads int) mixer {
	const rounds, probes = 8, 512
	m := mixer{aligned(D), make([]float64, D.Cols), slices.Repeat([]float64{1}, D.Rows), threads}
	some := dense.New(min(probes, D.Rows), D.Cols)
	for k := range D.Rows {
		blas.Axpy(1/float64(D.Rows), m.D.Row(k), m.mean)
		copy(some.Row(k*some.Rows/D.Rows), m.D.Row(k))
	}
	wanted := m.crowding(some)
	for round := int64(0); round < rounds && ctx.Err() == nil; round++ {
		total := 0.0
		for k, reached := range m.crowding(m.draw(probes, ^round)) {
			if ratio := wanted[k] / reached; reached > 0 {
				m.variance[k] *= math.Pow(min(max(ratio, 0.5), 2), 2)
			}
			total += m.variance[k]
		}
		blas.Scale(float64(D.Rows)/total, m.variance, m.variance)
	}
	return m
}

// aligned gives the atoms at norm 1, each turned towards their main axis. Signs mean nothing, but random ones
// would cancel the mean of atoms that crowd about one direction, and the mixtures would crowd less than they do.
func aligned(D dense.Matrix) dense.Matrix {
	const steps = 16 // of the power method: an axis that they do not find is too weak to matter
	U, axis, draws := unit(D), dense.New(1, D.Cols), rand.New(rand.NewPCG(0, 0))
	for j := range axis.Data {
		axis.Data[j] = draws.NormFloat64()
	}
	for range steps {
		next := dense.New(1, D.Cols)
		for k := range U.Rows {
			blas.Axpy(blas.Dot(U.Row(k), axis.Data), U.Row(k), next.Data)
		}
		axis = unit(next)
	}
	for k := range U.Rows {
		blas.Scale(math.Copysign(1, blas.Dot(U.Row(k), axis.Data)), U.Row(k), U.Row(k))
	}
	return U
}

// crowding is each atom's mean cos² with some others, of norm 1.
func (m mixer) crowding(others dense.Matrix) []float64 {
	dim, result := m.D.Cols, make([]float64, m.D.Rows)
	narrow := func(v []float64) []float32 { return cast.Slice(make([]float32, len(v)), v) }
	probes := narrow(others.Data)
	parallel.Do(m.threads, (m.D.Rows+blockRows-1)/blockRows, func(_, block int) {
		first := block * blockRows
		rows := min(blockRows, m.D.Rows-first)
		cosines := make([]float32, rows*others.Rows)
		blas.Correlate(cosines, narrow(m.D.Data[first*dim:][:rows*dim]), probes, dim)
		for i := range rows {
			result[first+i] = blas.SumSquares(cosines[i*others.Rows:][:others.Rows]) / float64(others.Rows)
		}
	})
	return result
}

// draw gives so many atoms of norm 1.
func (m mixer) draw(atoms int, seed int64) dense.Matrix {
	const mixed = 128
	random := dense.New(atoms, m.D.Cols)
	parallel.Do(m.threads, atoms, func(_, k int) {
		draws, ofMean := rand.New(rand.NewPCG(splitmix.At(uint64(0), seed), splitmix.At(uint64(1), int64(k)))), 1.0
		for range mixed {
			j := draws.IntN(m.D.Rows)
			weight := draws.NormFloat64() * math.Sqrt(m.variance[j]/mixed)
			blas.Axpy(weight, m.D.Row(j), random.Row(k))
			ofMean -= weight
		}
		blas.Axpy(ofMean, m.mean, random.Row(k))
	})
	return unit(random)
}
