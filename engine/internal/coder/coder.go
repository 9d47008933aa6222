package coder

import (
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/coder/span"
)

// BlockRows is the most samples that share one CBLAS product. Code is fastest
// on a multiple of it.
const BlockRows = 256

// Codes is a sparse matrix in CSR form, a row for each sample. A row's atoms are
// in no particular order, and no value is zero.
type Codes[T blas.Float] struct {
	Start []int32 // row i is Start[i] up to Start[i+1]
	Index []int32
	Value []T
	// Gain, with Settings.Gains, is how far each atom lowered ‖residual‖². A row
	// is then in the order of selection.
	Gain []float64
}

// Coder codes samples on one thread, in scratch memory of its own.
type Coder[T blas.Float] struct {
	dictionary *Dictionary[T]
	settings   Settings

	block        []sample
	scaled       []T // the block's samples
	correlations []T // a row for each, cleared after use while it is still in cache
	residual     []T

	pursuits [2]*span.Pursuit[T]

	path    *span.Path[T]
	support *support[T]
	drafts  []draft[T]
}

// sample is a row that needs at least one atom.
type sample struct {
	row    int
	scale  float64
	energy float64 // the squared norm after scaling
}

// New returns a Coder that uses whatever atoms d has at the time of each call.
func New[T blas.Float](d *Dictionary[T], s Settings) *Coder[T] {
	c := &Coder[T]{
		dictionary: d, settings: s,
		block: make([]sample, 0, BlockRows), scaled: span.Aligned[T](BlockRows * d.dim),
		correlations: span.Aligned[T](BlockRows * d.width), residual: make([]T, d.dim),
	}
	capacity := min(s.Sparsity, d.rank())
	switch s.Method {
	case OMP, ORMP:
		for i := range c.pursuits {
			c.pursuits[i] = span.NewPursuit(d.gram, d.width, capacity, s.Method == ORMP)
		}
	case LARS:
		c.path, c.drafts = span.NewPath(d.gram, d.penalty, capacity), newDrafts[T](BlockRows, capacity)
	case Lasso:
		c.path, c.support = span.NewPath(d.gram, d.penalty, d.rank()), newSupport(d)
		c.drafts = newDrafts[T](BlockRows, c.support.capacity)
	}
	return c
}

// Adjust changes the settings. The Method must be the one that New was given,
// and Sparsity no higher than it was then.
func (c *Coder[T]) Adjust(s Settings) {
	if s.Method != c.settings.Method {
		panic("coder: the method cannot change")
	}
	c.settings = s
}

// Code overwrites out, reusing its storage, with the codes of the rows of Y,
// which must be finite. The same call always gives the same bits.
func (c *Coder[T]) Code(Y []T, out *Codes[T]) {
	d := c.dictionary
	rows := len(Y) / d.dim
	if len(Y) != rows*d.dim {
		panic("coder: the samples have another dim")
	}
	out.Start = slices.Grow(out.Start[:0], rows+1)[:rows+1]
	out.Index, out.Value, out.Gain = out.Index[:0], out.Value[:0], out.Gain[:0]
	clear(out.Start)
	if c.settings.Method != Lasso && c.settings.Sparsity <= 0 {
		return
	}
	for next := 0; next < rows; {
		next = c.gather(Y, next)
		blas.AddCorrelations(c.correlations[:len(c.block)*d.width], c.scaled[:len(c.block)*d.dim], d.unit, d.dim)
		if c.path == nil {
			c.pursue(out)
		} else {
			c.shrink(out)
		}
	}
	// Rows that were passed over end where they start.
	for i := range rows {
		out.Start[i+1] = max(out.Start[i+1], out.Start[i])
	}
}

// gather fills the block from row next on, passing over samples whose norm alone
// shows that their code is empty. It returns the first row not looked at.
func (c *Coder[T]) gather(Y []T, next int) int {
	dim := c.dictionary.dim
	c.block = c.block[:0]
	for ; next*dim < len(Y) && len(c.block) < cap(c.block); next++ {
		y := Y[next*dim:][:dim]
		scale, energy := measure(y)
		s := sample{next, scale, energy}
		if lambda := c.lambda(s); energy <= max(c.maxEnergy(s), lambda*lambda) || energy < c.minGain(s) {
			continue
		}
		blas.Scale(T(scale), y, c.scaledRow(len(c.block)))
		c.block = append(c.block, s)
	}
	return next
}

// maxEnergy, minGain and lambda are the settings in the units of a scaled sample.
func (c *Coder[T]) maxEnergy(s sample) float64 {
	e := c.settings.MaxError * s.scale
	return e * e
}

func (c *Coder[T]) minGain(s sample) float64 {
	if c.path != nil {
		return 0
	}
	return c.settings.MinGain * s.scale * s.scale
}

func (c *Coder[T]) lambda(s sample) float64 {
	if c.settings.Method != Lasso {
		return 0
	}
	return c.settings.Lambda * s.scale / c.dictionary.longest
}

func (c *Coder[T]) scaledRow(i int) []T { return c.scaled[i*c.dictionary.dim:][:c.dictionary.dim] }

func (c *Coder[T]) correlationRow(i int) []T {
	return c.correlations[i*c.dictionary.width:][:c.dictionary.width]
}

// emit appends the code of s, found for unit atoms and the scaled sample. gain
// may be nil.
func (c *Coder[T]) emit(out *Codes[T], s sample, index []int32, value, gain []T) {
	n, unscale, shrink := len(out.Index), 1/s.scale, c.dictionary.shrink
	indices := slices.Grow(out.Index, len(index))[:n+len(index)]
	values := slices.Grow(out.Value, len(index))[:n+len(index)]
	var gained float64 // an atom that ends at zero hands its gain to the next
	for j, k := range index {
		v := T(float64(value[j]) * shrink[k] * unscale)
		if gain != nil {
			gained += float64(gain[j])
		}
		if v == 0 {
			continue
		}
		indices[n], values[n] = k, v
		n++
		if gain != nil {
			out.Gain, gained = append(out.Gain, gained*unscale*unscale), 0
		}
	}
	out.Index, out.Value, out.Start[s.row+1] = indices[:n], values[:n], int32(n)
}
