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
	leads              []float32
	packedLeads        *kernel.Packed[float32]
	gram, correlations []float32
	pursuit            *kernel.Pursuit[float32]
	pruner             kernel.Pruner[float32]
	factor             []float64 // from the coefficient of a unit atom to that of a held one
	x, picked          []float32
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
	lead := d.whitening.width()
	if len(w.leads) != n*lead || w.packedLeads == nil {
		w.leads, w.packedLeads = dense.Aligned[float32](n*lead), kernel.NewPacked[float32](n, lead)
	}
	for first, cosines := 0, p.cosines; first < p.known; first += bytedot.Panel {
		kernel.Transpose(w.gram[first*width:], width, cosines, bytedot.Panel, first+bytedot.Panel, bytedot.Panel)
		cosines = cosines[(first+bytedot.Panel)*bytedot.Panel:]
	}
	// The products hide the wait for the next sample's atoms, if those are asked for a few at a time.
	const across, down = 3 * bytedot.Panel, 6
	for first := 0; first < n; first += bytedot.Panel {
		end := first + bytedot.Panel
		c.gather(w, p, first)
		for top := first; first >= p.known && top < end; top += down {
			for from := 0; from < end; from += across {
				c.fetch(down)
				w.atoms.Cosines(w.gram[top*width+from:], width, c.panel.Slice(top-first, min(top-first+down, bytedot.Panel)), from, min(from+across, end))
			}
		}
		if first >= p.known {
			w.packedLeads.Add(w.gram[first*width:], width, w.leads[first*lead:end*lead], 0, end)
		}
	}
	c.fetch(len(c.next))
	mirror(w.gram, width, n, bytedot.Panel)
	c.proposed = w
	return w
}

// gather fills c.panel, and that of w, with the atoms of p's list from first on.
func (c *shortlistCoder[T]) gather(w *proposer[T], p *pursued[T], first int) {
	d, width := c.dictionary, c.dictionary.whitening.width()
	for i := range bytedot.Panel {
		j := first + i
		switch lead := w.leads[j*width:][:width]; {
		case j >= len(p.list):
			clear(c.panel.Row(i))
			clear(lead)
		case len(p.missing) > 0:
			w.factor[j] = c.see(c.row, p, p.list[j])
			c.panel.Lengthen(i, d.split(c.panel, i, lead, c.row, 1, c.row, c.scratch))
		default:
			k := int(p.list[j])
			w.factor[j] = d.inverseNorm[k]
			copy(c.panel.Row(i), d.rounded.Row(k))
			copy(lead, d.leads[k*width:])
		}
	}
	w.atoms.PackFrom(first, c.panel)
	w.packedLeads.Set(first, w.leads[first*width:][:bytedot.Panel*width])
}

// fetch starts to bring so many of the next sample's atoms into the cache.
func (c *shortlistCoder[T]) fetch(count int) {
	count = min(count, len(c.next))
	for _, k := range c.next[:count] {
		c.dictionary.rounded.Prefetch(int(k))
		blas.Prefetch(c.dictionary.leadsOf(int(k), int(k)+1))
	}
	c.next = c.next[count:]
}

// keepCosines spares the next round those among the atoms that stay on p's list, in whole panels.
func (c *shortlistCoder[T]) keepCosines(p *pursued[T]) {
	w := c.proposed
	if p.known = 0; w == nil {
		return
	}
	p.known = len(p.list) / bytedot.Panel * bytedot.Panel
	p.cosines = dense.Sized(p.cosines, p.known*(p.known+bytedot.Panel)/2)
	// Rows are cheap to pick, so the columns are picked as the rows of a transposed panel.
	width, to := len(w.correlations), p.cosines
	w.picked = dense.Sized(w.picked, 2*bytedot.Panel*width)
	rows, columns := w.picked[:bytedot.Panel*width], w.picked[bytedot.Panel*width:]
	for first := 0; first < p.known; first += bytedot.Panel {
		for i, from := range p.origin[first:][:bytedot.Panel] {
			copy(rows[i*width:][:width], w.gram[int(from)*width:])
		}
		kernel.Transpose(columns, bytedot.Panel, rows, width, bytedot.Panel, len(w.keys))
		for _, from := range p.origin[:first+bytedot.Panel] {
			*(*[bytedot.Panel]float32)(to), to = [bytedot.Panel]float32(columns[from*bytedot.Panel:]), to[bytedot.Panel:]
		}
	}
}

// propose grows p's code within its shortlist, prunes it to kept atoms, and if ranked, puts the other atoms in the order of their promise.
// It fits the residual and not the sample, so that the rounding of the atoms spoils only the change.
func (c *shortlistCoder[T]) propose(p *pursued[T], row, grown, kept int, ranked bool) {
	w := c.proposer(p)
	q, width := w.pursuit, len(w.correlations)
	w.atoms.Cosines(w.correlations, 0, c.residuals.Slice(row, row+1), 0, len(w.keys))
	w.packedLeads.Add(w.correlations, 0, c.leadsOf(row, row+1), 0, len(w.keys))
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

	index, gain, loss := w.prune(p, kept)
	// Pruning is greedy too, and may end worse than the atoms that were taken first. Longer codes gain by it in later rounds all the same.
	if kept <= 2 && len(index) > kept && kept >= len(p.value) && float64(loss) > p.left*float64(sumOf(gain[kept:])) {
		q.Truncate(kept)
		index, _, _ = w.prune(p, kept)
	}
	w.moved = blas.SumSquares(w.x[len(p.value):])
	for j, v := range p.value {
		change := float64(w.x[j]) - float64(v)/w.factor[j]
		w.moved += change * change
	}

	w.value, w.order = w.value[:0], w.order[:0]
	for i, j := range index {
		if w.x[i] != 0 && len(w.value) < kept {
			w.order, w.value = append(w.order, j), append(w.value, T(float64(w.x[i])*w.factor[j]))
		}
	}
	if ranked {
		w.rank(len(p.list))
	}
	p.promote(w.order, w.value, &c.places)
}

// prune sets w.x to p's code after the pursuit, pruned to kept atoms. It returns the pursuit's atoms and gains, and what the pruning has lost.
func (w *proposer[T]) prune(p *pursued[T], kept int) (index []int32, gain []float32, loss float32) {
	index, change, gain := w.pursuit.Code()
	w.x = append(w.x[:0], change...)
	blas.Scale(float32(math.Sqrt(p.left)), w.x, w.x)
	for j, v := range p.value {
		w.x[j] += float32(float64(v) / w.factor[j])
	}
	return index, gain, w.pruner.Prune(w.pursuit, w.x, kept)
}

func sumOf(terms []float32) (sum float32) {
	for _, term := range terms {
		sum += term
	}
	return sum
}

// rank completes the order, which holds the code, with the atoms that have left it and then the rest of so many by their promise.
func (w *proposer[T]) rank(listed int) {
	// A key is the bits of a positive float32, with the place in the lowest, so that no two are equal.
	keys, places := w.keys[:listed], int32(1)<<bits.Len(uint(listed))-1
	for j := range keys {
		keys[j] = int32(math.Float32bits(min(w.pursuit.Promise(j), 1)))&^places | (places - int32(j))
	}
	for i, j := range w.pursuit.Atoms() {
		keys[j] = 1<<30 - int32(i)
	}
	for i, j := range w.order {
		keys[j] = math.MaxInt32 - int32(i)
	}
	kernel.Rank(w.ranks, keys)
	w.order = w.order[:listed]
	for j, rank := range w.ranks[:listed] {
		w.order[listed-1-int(rank)] = int32(j)
	}
}
