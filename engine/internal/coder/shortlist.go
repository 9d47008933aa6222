package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/blas/kernel/bytedot"
)

// A shortlistCoder takes a block of samples through a few rounds:
//
//  1. One product in bytes screens the residuals with all atoms, and each sample adds the best to its shortlist.
//  2. ORMP on the shortlist's rounded atoms grows the code, and the atoms that are missed least leave it again.
//  3. The true atoms give the residual.
//
// Rounded atoms only propose. A code is settled by ORMP on the true atoms of the proposal: in the
// last round, or in each one if the sample decides when to stop. Rough codes mostly do without.
type shortlistCoder[T blas.Float] struct {
	_ dense.Padding

	dictionary *shortlistDictionary[T]
	settings   Settings
	rounds     []round

	block     []pursued[T]
	active    []*pursued[T]
	residuals bytedot.Rows // of the active samples
	screen    bytedot.Screen
	listed    []bool // by atom, for the sample in hand
	row       []T

	proposers map[int]*proposer[T]  // by the length of the shortlist
	settlers  map[int]*gramCoder[T] // by that of the proposal
	proposed  *proposer[T]          // for the sample in hand, if it has had one in this round
	settled   Codes[T]
	places    []int32

	_ dense.Padding
}

// pursued is a sample between rounds.
type pursued[T blas.Float] struct {
	sample
	y       []T // scaled, with zeros in the cells that are missing
	missing []int32
	// The shortlist begins with the atoms of the code, whose values are for the atoms as they are held.
	list  []int32
	value []T
	left  float64 // the squared norm of its residual
	// origin is where each atom of the list lay in the last proposer, and cosines is the lower triangle of their Gram matrix there.
	origin  []int32
	cosines []float32
	known   int // how many atoms that covers
	// code is the best that has been settled.
	code struct {
		index []int32
		value []T
		gain  []float64
		left  float64
	}
}

func (d *shortlistDictionary[T]) NewCoder() Coder[T] {
	d.allocated.Do(d.allocate)
	return &shortlistCoder[T]{
		dictionary: d, settings: d.settings, block: make([]pursued[T], BlockRows), residuals: bytedot.NewRows(BlockRows, d.dim),
		listed: make([]bool, d.atoms), row: dense.Aligned[T](d.dim), proposers: map[int]*proposer[T]{}, settlers: map[int]*gramCoder[T]{},
	}
}

func (c *shortlistCoder[T]) Adjust(s Settings) { c.settings.adjust(s) }

func (c *shortlistCoder[T]) Code(Y []T, out *Codes[T]) {
	d := c.dictionary
	rows := len(Y) / d.dim
	if len(Y) != rows*d.dim {
		panic("coder: the samples have another dim")
	}
	out.reset(rows, c.settings.Errors)
	c.rounds = c.settings.planRounds(c.rounds[:0], d.atoms, max(1, min(c.settings.Sparsity, d.atoms, d.dim)))
	for first := 0; first < rows; first += BlockRows {
		block := c.block[:min(BlockRows, rows-first)]
		for i := range block {
			c.begin(&block[i], Y[(first+i)*d.dim:][:d.dim], first+i, out)
		}
		for n := 0; len(c.active) > 0; n++ {
			c.runRound(n)
		}
		for i := range block {
			c.emit(&block[i], out)
		}
	}
}

// begin gives p an empty code, and makes it active unless its norm alone shows that it keeps that.
func (c *shortlistCoder[T]) begin(p *pursued[T], given []T, row int, out *Codes[T]) {
	s, y, partial, unfit := examine(given, c.row, row, c.settings, out)
	p.sample, p.left, p.list, p.value, p.missing = s, s.energy, p.list[:0], p.value[:0], p.missing[:0]
	p.known, p.code.index, p.code.value, p.code.gain, p.code.left = 0, p.code.index[:0], p.code.value[:0], p.code.gain[:0], s.energy
	if bound := c.settings.MaxError * s.scale; unfit || c.settings.Sparsity <= 0 || s.energy <= bound*bound || s.energy < c.settings.MinGain*s.scale*s.scale {
		return
	}
	for i := 0; partial && i < len(given); i++ {
		if isNumber(given[i]) == 0 {
			p.missing = append(p.missing, int32(i))
		}
	}
	p.y = dense.Sized(p.y, len(y))
	blas.Scale(T(s.scale), y, p.y)
	c.activate(p, p.y)
}

func (c *shortlistCoder[T]) activate(p *pursued[T], residual []T) {
	c.dictionary.round(c.residuals, len(c.active), residual, p.left, c.row)
	c.active = append(c.active, p)
}

// runRound takes the active samples through round n. Codes that the planned rounds have left short go through more like the last.
func (c *shortlistCoder[T]) runRound(n int) {
	r, last := c.rounds[min(n, len(c.rounds)-1)], n >= len(c.rounds)-1
	if n >= len(c.rounds) {
		r.part, r.parts = 0, 1
	}
	active, adaptive := c.active, c.settings.adaptive()
	c.screen.Run(c.dictionary.rounded, c.residuals.Slice(0, len(active)), r.fresh, r.part, r.parts, c.settings.Positive)
	c.active = active[:0]
	for i, p := range active {
		rank := min(c.dictionary.atoms, c.dictionary.dim-len(p.missing))
		size, before := min(r.kept, rank), p.left
		c.extend(p, i, r.fresh)
		var proposed int
		c.proposed = nil
		switch {
		case last && size == 1: // which is the best of the list
			proposed = bytedot.Panel
		case adaptive: // settling will prune it
			proposed = roomFor(r.grown)
			c.propose(p, c.residuals.Slice(i, i+1), min(r.grown, rank), rank)
		default:
			c.propose(p, c.residuals.Slice(i, i+1), min(r.grown, rank), size)
			if proposed = len(p.value); n >= len(c.rounds) {
				// Settling has refused an atom that only its rounding sets apart from the others, so it needs more to choose from.
				proposed = roomFor(proposed + bytedot.Panel/2)
			}
		}
		if last && c.settings.Rough && !adaptive && size > 1 && c.accept(p, before) {
			continue
		}
		// Rounded atoms that are nearly dependent may fit worse than before.
		if adaptive || last || !(c.residual(p) < before) {
			goesOn := c.settle(p, min(proposed, len(p.list)), size, !last && !adaptive)
			if !goesOn || last && (len(p.value) == size || c.settings.Rough && !adaptive) {
				continue
			}
			c.residual(p)
		}
		if p.list = p.list[:min(len(p.list), len(p.value)+r.spare)]; p.left < exactFit {
			c.settle(p, len(p.value), size, false)
			continue
		}
		c.keepCosines(p)
		c.activate(p, c.row)
	}
}

// accept makes the proposal p's code, unsettled, if that is as good. The atoms' rounding spoils
// about a hundredth of the last change of the coefficients, which shows only if that is far larger than the residual.
func (c *shortlistCoder[T]) accept(p *pursued[T], before float64) bool {
	left, code := c.residual(p), &p.code
	if !(c.proposed.moved < 16*left && left < min(before, code.left)) || c.settings.Positive && len(p.value) > 0 && slices.Min(p.value) < 0 {
		return false
	}
	code.index, code.value, code.left = append(code.index[:0], p.list[:len(p.value)]...), append(code.value[:0], p.value...), left
	return true
}

// exactFit is a squared residual of a scaled sample that is all rounding in any precision.
const exactFit = 1e-32

// extend adds to p's shortlist about so many of the atoms that the screen has found for its row, as far as they are new.
func (c *shortlistCoder[T]) extend(p *pursued[T], row, fresh int) {
	had, room := len(p.list), roomFor(len(p.list)+fresh-bytedot.Panel/2)
	for _, k := range p.list {
		c.listed[k] = true
	}
	for _, k := range c.screen.Best(row, room) {
		if len(p.list) >= room {
			break
		} else if !c.listed[k] {
			p.list = append(p.list, k)
		}
	}
	p.origin, p.known = p.origin[:0], min(p.known, had)
	for j := range p.list {
		p.origin = append(p.origin, int32(j))
	}
	for _, k := range p.list[:had] {
		c.listed[k] = false
	}
}

// residual leaves that of p's code in c.row, and returns its squared norm.
func (c *shortlistCoder[T]) residual(p *pursued[T]) float64 {
	if p.left = blas.Residual(c.row, p.y, c.dictionary.held, p.list[:len(p.value)], p.value); len(p.missing) > 0 {
		p.left = p.cut(c.row)
	}
	return p.left
}

// cut zeroes the cells that p lacks, and returns the squared norm of the rest.
func (p *pursued[T]) cut(v []T) float64 {
	for _, i := range p.missing {
		v[i] = 0
	}
	return blas.SumSquares(v)
}

// see sets to atom k as p sees it: without the missing cells, and at norm 1. It returns the factor that has brought it there, or 0.
func (c *shortlistCoder[T]) see(to []T, p *pursued[T], k int32) float64 {
	factor := T(c.dictionary.inverseNorm[k])
	if blas.Scale(factor, c.dictionary.atom(int(k)), to); len(p.missing) == 0 {
		return float64(factor)
	}
	var more T
	if norm := math.Sqrt(p.cut(to)); norm > float64(kernel.Noise[T]()) {
		more = T(1 / norm)
	}
	blas.Scale(more, to, to)
	return float64(factor) * float64(more)
}

// settle finds p's code of at most size atoms by ORMP on the first proposed atoms of its list. It reports
// whether more atoms are wanted, and may be found: that is so if this code is the best yet, or if hopeful.
func (c *shortlistCoder[T]) settle(p *pursued[T], proposed, size int, hopeful bool) (goesOn bool) {
	exact, out, code := c.settler(p, p.list[:proposed]), &c.settled, &p.code
	s := exact.settings
	s.Sparsity, s.MaxError, s.Gains = size, c.settings.MaxError*p.scale, c.settings.adaptive()
	exact.Adjust(s)
	exact.Code(p.y, out)
	// The gains up to the length of an earlier round's code are that round's.
	had := min(len(code.gain), len(out.Gain))
	small := slices.IndexFunc(out.Gain[had:], func(gain float64) bool { return gain < c.settings.MinGain*p.scale*p.scale })
	if small >= 0 {
		s.Sparsity = had + small
		exact.Adjust(s)
		exact.Code(p.y, out)
	}
	better := out.Error[0] < code.left
	if p.promote(out.Index, out.Value, &c.places); better {
		code.index, code.value, code.left = append(code.index[:0], p.list[:len(p.value)]...), append(code.value[:0], p.value...), out.Error[0]
		had = min(had, len(out.Gain))
		code.gain = append(code.gain[:had], out.Gain[had:]...)
	}
	return (better || hopeful) && small < 0 && code.left > s.MaxError*s.MaxError
}

// promote makes p's code the atoms at those places of its list. The others follow in their order.
func (p *pursued[T]) promote(places []int32, value []T, scratch *[]int32) {
	p.value = append(p.value[:0], value...)
	for _, list := range [][]int32{p.list, p.origin} {
		old := append((*scratch)[:0], list...)
		list, *scratch = list[:0], old
		for _, j := range places {
			list, old[j] = append(list, old[j]), -1
		}
		for _, k := range old {
			if k >= 0 {
				list = append(list, k)
			}
		}
	}
}

// settler returns an exact coder whose dictionary is those atoms, as p sees them.
func (c *shortlistCoder[T]) settler(p *pursued[T], atoms []int32) *gramCoder[T] {
	n, dim := roomFor(len(atoms)), c.dictionary.dim
	if c.settlers[n] == nil {
		s := Settings{Method: ORMP, Sparsity: n, Positive: c.settings.Positive, Errors: true}
		c.settlers[n] = newGramDictionary[T](s, n, dim).NewCoder().(*gramCoder[T])
	}
	d, line := c.settlers[n].dictionary, kernel.Width[T](1)
	for j, k := range atoms {
		if j+1 < len(atoms) {
			blas.Prefetch(c.dictionary.atom(int(atoms[j+1])))
		}
		d.inverseNorm[j] = c.see(d.unit[j*dim:][:dim], p, k)
	}
	clear(d.unit[len(atoms)*dim : n*dim])
	for first := 0; first < n; first += line {
		d.packed.Set(first, d.unit[first*dim:][:line*dim])
		d.packed.Correlate(d.gram[first*d.width+first:], d.width, d.unit[first*dim:n*dim], first, first+line)
	}
	mirror(d.gram, d.width, n, line)
	return c.settlers[n]
}

// emit appends p's code, for the atoms and the sample as they were given.
func (c *shortlistCoder[T]) emit(p *pursued[T], out *Codes[T]) {
	code, first := &p.code, len(out.Index)
	c.places = dense.Sized(c.places, len(code.index)+kernel.RankSlack)
	for j := range code.index {
		c.places[j] = int32(j)
	}
	if c.settings.Sorted {
		kernel.Rank(c.places, code.index)
	}
	if out.Index, out.Value = resized(out.Index, first+len(code.index)), resized(out.Value, first+len(code.index)); c.settings.Gains {
		out.Gain = resized(out.Gain, len(out.Index))
	}
	for j, k := range code.index {
		at := first + int(c.places[j])
		if out.Index[at], out.Value[at] = k, T(float64(code.value[j])*c.dictionary.scale[k]/p.scale); c.settings.Gains {
			out.Gain[at] = p.unscaled(code.gain[j])
		}
	}
	out.dropZeros(first)
	if out.Start[p.row+1] = int32(len(out.Index)); c.settings.Errors {
		out.Error[p.row] = p.unscaled(code.left)
	}
}
