package coder

import (
	"math"
	"math/bits"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/blas/kernel/bytedot"
)

// A proposer pursues on the rounded atoms of a shortlist.
type proposer[T blas.Float] struct {
	atoms              bytedot.Table
	gram, correlations []float32
	pursuit            *kernel.Pursuit[float32]
	pruner             kernel.Pruner[float32]
	factor             []float64 // from the coefficient of a unit atom to that of a held one
	x                  []float32
	value              []T
	keys, ranks, order []int32
	moved              float64 // the squared norm of the last change of the coefficients
}

// roomFor rounds a number of atoms up to whole panels, and to one of few sizes.
func roomFor(atoms int) int {
	step := max(bytedot.Panel, 1<<bits.Len(uint(atoms))/8)
	return (max(atoms, 1) + step - 1) / step * step
}

// mirror completes a Gram matrix of n unit atoms from its lower triangle, which is of squares of that side.
func mirror[T blas.Float](gram []T, width, n, line int) {
	for first := 0; first < n; first += line {
		corner := gram[first*width+first:]
		if first+line < n {
			kernel.Transpose(corner[line:], width, corner[line*width:], width, n-first-line, line)
		}
		for j := range line {
			corner[j*width+j] = 1
		}
	}
}

// proposer returns one that holds p's shortlist.
func (c *shortlistCoder[T]) proposer(p *pursued[T]) *proposer[T] {
	d, n := c.dictionary, roomFor(len(p.list))
	w, width := c.proposers[n], kernel.Stride[float32](n)
	if w == nil {
		w = &proposer[T]{
			atoms: bytedot.NewTable(n, d.dim), gram: dense.Aligned[float32](n * width), correlations: dense.Aligned[float32](width),
			factor: make([]float64, n), keys: make([]int32, n), ranks: make([]int32, n+kernel.RankSlack), order: make([]int32, n),
		}
		if w.pursuit, c.proposers[n] = kernel.NewPursuit(w.gram, n, n, true), w; c.settings.Positive {
			w.pursuit.OnlyPositive()
		}
	}
	const ahead = 6
	for j, k := range p.list {
		if len(p.missing) > 0 {
			w.factor[j] = c.see(c.row, p, k)
			d.round(w.atoms.Rows, j, c.row, blas.SumSquares(c.row), c.row)
			continue
		}
		d.rounded.Prefetch(int(p.list[min(j+ahead, len(p.list)-1)]))
		w.factor[j] = d.inverseNorm[k]
		copy(w.atoms.Row(j), d.rounded.Row(int(k)))
	}
	for j := len(p.list); j < n; j++ {
		clear(w.atoms.Row(j))
	}
	for j, cosines := 0, p.cosines; j < p.known; j++ {
		cosines = cosines[copy(w.gram[j*width:], cosines[:j|(bytedot.Panel-1)+1]):]
	}
	for first := 0; first < n; first += bytedot.Panel {
		if w.atoms.Pack(first); first >= p.known {
			w.atoms.Cosines(w.gram[first*width:], width, w.atoms.Slice(first, first+bytedot.Panel), 0, first+bytedot.Panel)
		}
	}
	mirror(w.gram, width, n, bytedot.Panel)
	c.proposed = w
	return w
}

// keepCosines spares the next round those among the atoms that stay on p's list, in whole panels.
func (c *shortlistCoder[T]) keepCosines(p *pursued[T]) {
	w := c.proposed
	if p.known = 0; w == nil {
		return
	}
	p.known = len(p.list) / bytedot.Panel * bytedot.Panel
	p.cosines = dense.Sized(p.cosines, p.known*(p.known+bytedot.Panel)/2)
	to := p.cosines
	for j, from := range p.origin[:p.known] {
		row, places := w.gram[int(from)*len(w.correlations):], p.origin[:j|(bytedot.Panel-1)+1]
		for i, place := range places {
			to[i] = row[place]
		}
		to = to[len(places):]
	}
}

// propose grows p's code within its shortlist, prunes it to kept atoms, and puts the other atoms in the order of their promise.
// It fits the residual and not the sample, so that the rounding of the atoms spoils only the change.
func (c *shortlistCoder[T]) propose(p *pursued[T], residual bytedot.Rows, grown, kept int) {
	w := c.proposer(p)
	q, width := w.pursuit, len(w.correlations)
	w.atoms.Cosines(w.correlations, 0, residual, 0, len(w.keys))
	q.Start(w.correlations, 1)
	q.Limit, q.Target = min(grown, len(p.list)), float32(math.Inf(-1))
	choose := func() int {
		if atoms := q.Atoms(); len(atoms) > 0 {
			return q.Choose(w.gram[int(atoms[len(atoms)-1])*width:][:width])
		}
		return q.Choose(nil)
	}
	for j := range p.value {
		choose()
		q.Retake(j)
	}
	if len(p.value) < q.Limit && !c.settings.Positive {
		q.Run(nil)
	}
	for c.settings.Positive && len(q.Atoms()) < q.Limit && q.Take(choose()) {
	}

	index, change, _ := q.Code()
	w.x = append(w.x[:0], change...)
	blas.Scale(float32(math.Sqrt(p.left)), w.x, w.x)
	for j, v := range p.value {
		w.x[j] += float32(float64(v) / w.factor[j])
	}
	w.pruner.Prune(q, w.x, kept)
	w.moved = blas.SumSquares(w.x[len(p.value):])
	for j, v := range p.value {
		change := float64(w.x[j]) - float64(v)/w.factor[j]
		w.moved += change * change
	}

	// A key is the bits of a positive float32, with the place in the lowest, so that no two are equal.
	keys, places := w.keys[:len(p.list)], int32(1)<<bits.Len(uint(len(p.list)))-1
	for j := range keys {
		keys[j] = int32(math.Float32bits(min(q.Promise(j), 1)))&^places | (places - int32(j))
	}
	w.value = w.value[:0]
	for i, j := range index {
		keys[j] = 1<<30 - int32(i) // dropped, and next in line
		if w.x[i] != 0 && len(w.value) < kept {
			keys[j], w.value = math.MaxInt32-int32(i), append(w.value, T(float64(w.x[i])*w.factor[j]))
		}
	}
	kernel.Rank(w.ranks, keys)
	for j, rank := range w.ranks[:len(keys)] {
		w.order[len(keys)-1-int(rank)] = int32(j)
	}
	p.promote(w.order[:len(keys)], w.value, &c.places)
}
