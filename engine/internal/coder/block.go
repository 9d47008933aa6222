package coder

import (
	"math"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
)

// blockRows is how many samples share one product: few where the atoms and their Gram matrix fit in the second-level cache,
// from which a full block's correlations would push them.
func blockRows(atoms, dim, numberBytes int) int {
	if atoms*(atoms+dim)*numberBytes <= 1<<20 {
		return 24
	}
	return BlockRows
}

// A gramCoder is the Coder of a gramDictionary.
type gramCoder[T blas.Float] struct {
	_ dense.Padding

	dictionary *gramDictionary[T]
	view       *view[T] // of the sample in hand
	settings   Settings

	block         []sample
	partial       [][]T // each of them as given if it has missing cells, or else nil
	scaled        []T   // the block's samples
	correlations  []T   // a row for each
	residual      []T
	coming        []T     // samples of the next block that have yet to be asked for
	places, ranks []int32 // where a code's atoms go: 0, 1, 2, …, or in ascending order

	pursuits [2]*kernel.Pursuit[T]
	stepwise *stepwise[T]

	path     *kernel.Path[T]
	support  *support[T]
	iterates []iterate[T]

	_ dense.Padding
}

// sample is a row that needs at least one atom.
type sample struct {
	row    int
	scale  float64
	energy float64 // the squared norm after scaling
}

// unscaled is a squared norm in the units of the sample as it was given.
func (s sample) unscaled(energy float64) float64 { return energy / s.scale / s.scale }

func (d *gramDictionary[T]) NewCoder() Coder[T] {
	d.allocated.Do(d.allocate)
	return newCoder(d, d.settings)
}

func newCoder[T blas.Float](d *gramDictionary[T], s Settings) *gramCoder[T] {
	number := int(unsafe.Sizeof(T(0)))
	rows := blockRows(d.atoms, d.dim, number)
	c := &gramCoder[T]{
		dictionary: d, settings: s, view: newView(d, s.Masked), partial: make([][]T, rows),
		block: make([]sample, 0, rows), scaled: dense.Aligned[T](rows * d.dim),
		correlations: dense.Aligned[T](rows * d.width), residual: dense.Aligned[T](d.dim),
		places: counting(d.atoms), ranks: dense.Aligned[int32](d.atoms + kernel.RankSlack),
	}
	capacity := min(s.Sparsity, d.rank())
	switch s.Method {
	case OMP, ORMP:
		if !s.Positive {
			c.makePursuits(capacity, s.Method == OMP && kernel.ScreeningPays(d.atoms*number, capacity))
		}
		if s.Positive || s.Masked {
			c.stepwise = newStepwise(c.view, s, capacity)
		}
	case LARS:
		c.path, c.iterates = kernel.NewPath[T](d.width, s.Positive), newIterates[T](rows, capacity)
	case Lasso:
		c.path = kernel.NewPath[T](d.width, s.Positive)
		c.support = newSupport(c.view, c.ridge, rows, min(d.atoms, max(c.rank(), d.dim+d.dim/4+8)))
		c.iterates = newIterates[T](rows, c.support.capacity)
	}
	return c
}

func (c *gramCoder[T]) Adjust(s Settings) { c.settings.adjust(s) }

func (c *gramCoder[T]) Code(Y []T, out *Codes[T]) {
	d := c.dictionary
	rows := len(Y) / d.dim
	if len(Y) != rows*d.dim {
		panic("coder: the samples have another dim")
	}
	out.reset(rows, c.settings.Errors)
	for next := 0; next < rows; {
		next = c.fillBlock(Y, next, out)
		d.correlate(c.correlations, c.scaled[:len(c.block)*d.dim])
		if c.path == nil {
			c.pursue(out)
		} else {
			c.solveLasso(out)
		}
	}
	// Rows that were passed over end where they start.
	for i := range rows {
		out.Start[i+1] = max(out.Start[i+1], out.Start[i])
	}
	if c.coming = nil; c.settings.Masked {
		clear(c.partial) // Y is the caller's
	}
}

// fillBlock takes samples from row next on, passing over samples whose norm alone
// shows that their code is empty. It returns the first row not looked at.
func (c *gramCoder[T]) fillBlock(Y []T, next int, out *Codes[T]) int {
	dim, noAtoms := c.dictionary.dim, c.settings.Method != Lasso && c.settings.Sparsity <= 0
	c.block = c.block[:0]
	for ; next*dim < len(Y) && len(c.block) < cap(c.block); next++ {
		s, y, partial, unfit := examine(Y[next*dim:][:dim], c.residual, next, c.settings, out)
		if c.partial[len(c.block)] = nil; partial {
			c.partial[len(c.block)] = Y[next*dim:][:dim]
		}
		if lambda := c.lambda(s); noAtoms || unfit || s.energy <= max(c.maxEnergy(s), lambda*lambda) || s.energy < c.minGain(s) {
			if c.settings.Errors {
				out.Error[next] = s.unscaled(s.energy)
			}
			continue
		}
		blas.Scale(T(s.scale), y, c.scaledRow(len(c.block)))
		c.block = append(c.block, s)
	}
	c.coming = Y[next*dim : min(len(Y), (next+len(c.block))*dim)]
	return next
}

// examine measures a row, and notes in out what is wrong with it. It returns the row to fit, which is in scratch if cells are
// missing. The row is partial if those are masked, and unfit if it is not finite.
func examine[T blas.Float](y, scratch []T, row int, settings Settings, out *Codes[T]) (s sample, fitted []T, partial, unfit bool) {
	scale, energy := measure(y)
	if math.IsNaN(energy) && (settings.Masked || settings.Skips) {
		present := 0
		if partial = settings.Masked; partial {
			present = fillMissing(scratch, y)
		} else {
			clear(scratch)
		}
		out.Incomplete, out.Unfitted = append(out.Incomplete, int32(row)), append(out.Unfitted, int32(len(y)-present))
		y = scratch
		scale, energy = measure(y)
	}
	if scale < 0x1p-100 {
		out.Extreme, unfit = true, !(energy <= math.MaxFloat64)
	}
	return sample{row, scale, energy}, y, partial, unfit
}

// maxEnergy, minGain and lambda are the settings in the units of a scaled sample.
func (c *gramCoder[T]) maxEnergy(s sample) float64 {
	e := c.settings.MaxError * s.scale
	return e * e
}

func (c *gramCoder[T]) minGain(s sample) float64 {
	if c.path != nil {
		return 0
	}
	return c.settings.MinGain * s.scale * s.scale
}

func (c *gramCoder[T]) lambda(s sample) float64 {
	if c.settings.Method != Lasso {
		return 0
	}
	return c.settings.Lambda * s.scale / c.dictionary.longest
}

// ridge is Lambda2 for the view's atom k, which has norm 1.
func (c *gramCoder[T]) ridge(k int32) T {
	if c.settings.Lambda2 == 0 {
		return 0
	}
	inverseNorm := c.view.inverseNorm(k)
	return T(min(c.settings.Lambda2*inverseNorm*inverseNorm, 1e30))
}

// rank is the most atoms that the sample in hand can use. A ridge makes all independent.
func (c *gramCoder[T]) rank() int {
	if c.settings.Lambda2 > 0 {
		return c.dictionary.atoms
	}
	return c.view.rank()
}

// fetchOne asks for a sample of the next block, which arrives while this one is coded.
func (c *gramCoder[T]) fetchOne() {
	if dim := c.dictionary.dim; len(c.coming) >= dim {
		blas.Prefetch(c.coming[:dim])
		c.coming = c.coming[dim:]
	}
}

// see takes the block's sample i in hand.
func (c *gramCoder[T]) see(i int) { c.view.see(c.partial[i]) }

// trueEnergy is the squared norm of what a code leaves of the block's sample i.
func (c *gramCoder[T]) trueEnergy(i int, index []int32, value []T) float64 {
	return c.view.residual(c.residual, c.scaledRow(i), index, value)
}

func (c *gramCoder[T]) scaledRow(i int) []T { return c.scaled[i*c.dictionary.dim:][:c.dictionary.dim] }

func (c *gramCoder[T]) correlationRow(i int) []T {
	return c.correlations[i*c.dictionary.width:][:c.dictionary.width]
}

// counting is 0, 1, …, n−1.
func counting(n int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}
