package coder

import (
	"cmp"
	"math"
	"unsafe"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
)

// blockRows is how many samples share one product: few where the atoms and their Gram matrix fit in the second-level cache,
// from which a full block's correlations would push them.
func (d *gramDictionary[T]) blockRows() int {
	if d.settings.Brief || d.atoms*(d.atoms+d.dim)*int(unsafe.Sizeof(T(0))) <= 1<<20 {
		return FewRows
	}
	return BlockRows
}

// An intake brings a block of samples to a norm near 1, and their codes back to the samples and atoms as given.
type intake[T blas.Float] struct {
	atoms    *unitAtoms[T]
	settings Settings

	block         []sample
	partial       [][]T // each of them as given if it has missing cells, or else nil
	scaled        []T   // the block's samples
	residual      []T
	coming        []T     // samples of the next block that have yet to be asked for
	places, ranks []int32 // where a code's atoms go: 0, 1, 2, …, or in ascending order
	rescaled      []T     // if the code in hand is not of the unit atoms, the factor on each
}

func newIntake[T blas.Float](d *unitAtoms[T], s Settings, rows int) intake[T] {
	return intake[T]{
		atoms: d, settings: s, block: make([]sample, 0, rows), partial: make([][]T, rows), scaled: dense.Aligned[T](rows * d.dim),
		residual: dense.Aligned[T](d.dim), places: counting(d.atoms), ranks: dense.Aligned[int32](d.atoms + kernel.RankSlack),
	}
}

// A gramCoder is the Coder of a gramDictionary.
type gramCoder[T blas.Float] struct {
	_ dense.Padding

	intake[T]
	dictionary   *gramDictionary[T]
	view         *view[T] // of the sample in hand
	correlations []T      // a row for each sample of the block

	pursuits [2]*kernel.Pursuit[T]
	stepwise *stepwise[T]

	path   *kernel.Path[T]
	sweeps *sweeps[T] // whose iterates also hold the paths' codes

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
	rows := d.blockRows()
	c := &gramCoder[T]{intake: newIntake(&d.unitAtoms, s, rows), dictionary: d, view: newView(d, s.Masked), correlations: dense.Aligned[T](rows * d.width)}
	capacity := min(s.Sparsity, d.rank())
	switch s.Method {
	case OMP, ORMP:
		if !s.Positive {
			c.makePursuits(capacity, s.Method == OMP && kernel.ScreeningPays(d.atoms*number, capacity))
		}
		if s.Positive || s.Masked {
			c.stepwise = newStepwise(c.view, s, capacity)
		}
	case LARS, Lasso:
		c.path, c.sweeps = kernel.NewPath[T](d.width, s.Positive), newSweeps(&d.unitAtoms, s, rows)
	}
	return c
}

func (c *intake[T]) Adjust(s Settings) { c.settings.adjust(s) }

// usualRows is a guess at how many atoms a code takes if its Sparsity does not stop it first.
const usualRows = 16

func (c *gramCoder[T]) Code(Y []T, out *Codes[T]) {
	c.inBlocks(Y, out, func() {
		c.dictionary.correlate(c.correlations, c.scaled[:len(c.block)*c.atoms.dim])
		c.dictionary.withRows(len(c.block)*min(cmp.Or(c.settings.Sparsity, usualRows), usualRows), func() {
			if c.path == nil {
				c.pursue(out)
			} else {
				c.followPaths(out)
			}
		})
	})
}

// inBlocks is Code, given the way to emit the codes of a block.
func (c *intake[T]) inBlocks(Y []T, out *Codes[T], code func()) {
	d := c.atoms
	rows := len(Y) / d.dim
	if len(Y) != rows*d.dim {
		panic("coder: the samples have another dim")
	}
	out.reset(rows, c.settings.Errors)
	for next := 0; next < rows; {
		next = c.fillBlock(Y, next, out)
		code()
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
func (c *intake[T]) fillBlock(Y []T, next int, out *Codes[T]) int {
	dim, noAtoms := c.atoms.dim, c.settings.Method != Lasso && c.settings.Sparsity <= 0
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
func (c *intake[T]) maxEnergy(s sample) float64 {
	e := c.settings.MaxError * s.scale
	return e * e
}

func (c *intake[T]) minGain(s sample) float64 {
	if c.settings.Method == LARS || c.settings.Method == Lasso {
		return 0
	}
	return c.settings.MinGain * s.scale * s.scale
}

func (c *intake[T]) lambda(s sample) float64 {
	if c.settings.Method != Lasso {
		return 0
	}
	return c.settings.Lambda * s.scale / c.atoms.longest
}

// inverseNorm turns a coefficient of the code in hand into that of the given atom.
func (c *intake[T]) inverseNorm(k int32) float64 {
	if c.rescaled != nil {
		return c.atoms.inverseNorm[k] * float64(c.rescaled[k])
	}
	return c.atoms.inverseNorm[k]
}

// rank is the most atoms that the sample in hand can use. A ridge makes all independent.
func (c *gramCoder[T]) rank() int {
	if c.settings.Lambda2 > 0 {
		return c.dictionary.atoms
	}
	return c.view.rank()
}

// fetchOne asks for a sample of the next block, which arrives while this one is coded.
func (c *intake[T]) fetchOne() {
	if dim := c.atoms.dim; len(c.coming) >= dim {
		blas.Prefetch(c.coming[:dim])
		c.coming = c.coming[dim:]
	}
}

// see takes the block's sample i in hand.
func (c *gramCoder[T]) see(i int) {
	c.view.see(c.partial[i])
	if c.rescaled = nil; c.view.partial {
		c.rescaled = c.view.scale
	}
}

// trueEnergy is the squared norm of what a code leaves of the block's sample i.
func (c *gramCoder[T]) trueEnergy(i int, index []int32, value []T) float64 {
	return c.view.residual(c.residual, c.scaledRow(i), index, value)
}

func (c *intake[T]) scaledRow(i int) []T { return c.scaled[i*c.atoms.dim:][:c.atoms.dim] }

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
