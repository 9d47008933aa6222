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

	block  []pursued[T]
	active []*pursued[T]
	// The active samples' residuals at norm 1, split as the atoms are, and what the screen is to see of them.
	residuals, screened bytedot.Rows
	leads, length       []float32
	screen              bytedot.Screen
	row, scratch        []T
	panel               bytedot.Rows

	proposers map[int]*proposer[T]  // by the length of the shortlist
	settlers  map[int]*gramCoder[T] // by that of the proposal
	proposed  *proposer[T]          // for the sample in hand, if it has had one in this round
	settled   Codes[T]
	places    []int32
	next      []int32 // atoms of the next sample that have yet to be fetched

	_ dense.Padding
}

// pursued is a sample between rounds.
type pursued[T blas.Float] struct {
	sample
	y       []T // scaled, with zeros in the cells that are missing
	missing []int32
	// subtracted says that its code is final, and y the residual.
	subtracted bool
	// Its last settling left it short of atoms, or stalled with no better code. A plain screen goes by the true cosines.
	short, stalled, plain bool
	// The shortlist begins with the atoms of the code, whose values are for the atoms as they are held.
	list   []int32
	value  []T
	left   float64 // the squared norm of its residual
	lowest float64 // the least that a settled proposal has left
	// It has had so many of the planned rounds in full. Each atom of its last round has left the share fall of that norm, as far as that counts.
	rounds int
	fall   float64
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
		screened: bytedot.NewRows(BlockRows, d.dim), length: make([]float32, BlockRows), panel: bytedot.NewRows(bytedot.Panel, d.dim), scratch: dense.Aligned[T](d.dim), row: dense.Aligned[T](d.dim), proposers: map[int]*proposer[T]{}, settlers: map[int]*gramCoder[T]{},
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
	c.leads = dense.Sized(c.leads, BlockRows*d.whitening.width())
	c.rounds = c.settings.planRounds(c.rounds[:0], d.atoms, d.dim, max(1, min(c.settings.Sparsity, d.atoms, d.dim)))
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
	p.rounds, p.fall, p.lowest = 0, 1, s.energy
	// A code that may end with its first atom needs the one that fits best.
	p.subtracted, p.short, p.stalled, p.plain = false, false, false, c.settings.adaptive() || c.rounds[len(c.rounds)-1].kept == 1
	p.known, p.code.index, p.code.value, p.code.gain, p.code.left = 0, p.code.index[:0], p.code.value[:0], p.code.gain[:0], s.energy
	if bound := c.settings.MaxError * s.scale; unfit || c.settings.Sparsity <= 0 || s.energy <= bound*bound || s.energy < c.settings.MinGain*s.scale*s.scale {
		return
	}
	for i := 0; partial && i < len(given); i++ {
		if isNumber(given[i]) == 0 {
			p.missing = append(p.missing, int32(i))
		}
	}
	if p.y == nil {
		p.y = dense.Aligned[T](len(y))
	}
	blas.Scale(T(s.scale), y, p.y)
	c.activate(p, p.y, 0)
}

// runRound takes the active samples through round n. Codes that the planned rounds have left short go through more like the last.
func (c *shortlistCoder[T]) runRound(n int) {
	last, active := len(c.rounds)-1, c.active
	// Shortened rounds pay only if the atoms have few more directions than a code has atoms.
	cramped := !c.settings.Rough && !c.settings.adaptive() && c.dictionary.whitening.room < float64(min(c.rounds[last].kept, usualSize))
	c.extend(c.rounds[min(n, last)])
	c.active = active[:0]
	for i, p := range active {
		if c.next = nil; i+1 < len(active) {
			c.next = active[i+1].list
		}
		had, before, planned := len(p.value), p.left, c.rounds[min(p.rounds, last)]
		r := planned.shortened(had, p.fall)
		if r == planned {
			p.rounds++
		}
		if !c.advance(p, i, r, p.rounds > last && r == planned) {
			continue
		}
		// The first round fits the lead, whose fall says nothing of the rest.
		if p.fall = 1; cramped && n > 0 && len(p.value) > had {
			p.fall = math.Pow(p.left/before, 1/float64(len(p.value)-had))
		}
		p.list = p.list[:min(len(p.list), len(p.value)+r.spare)]
		c.keepCosines(p)
		c.activate(p, c.row, n+1)
	}
}

// advance takes the active sample of that row through the rest of a round. If it goes on, its residual is in c.row.
func (c *shortlistCoder[T]) advance(p *pursued[T], row int, r round, last bool) (goesOn bool) {
	rank, adaptive := min(c.dictionary.atoms, c.dictionary.dim-len(p.missing)), c.settings.adaptive()
	size, before, rough := min(r.kept, rank), p.left, last && c.settings.Rough && !adaptive
	proposed := min(len(p.list), bytedot.Panel) // which hold the best single atom
	if adaptive && size > 1 && p.rounds == 1 && !c.settleOne(p) {
		return false
	}
	if c.proposed = nil; !last || size > 1 {
		c.propose(p, row, min(r.grown, rank), size, !last && len(p.list) > size+r.spare)
		if rough && c.accept(p, before) {
			return false
		}
		proposed = len(p.value)
	}
	// An atom has been refused as too near the span of the others. Settling sees that more finely, and needs more to choose from.
	if p.short = p.short || proposed < size; p.short {
		proposed = len(p.list)
	}
	// Rounded atoms that are nearly dependent may fit worse than before.
	if p.plain = false; adaptive || last || p.short || !(c.residual(p) < before) {
		wanted, better := c.settle(p, proposed, size)
		// Whitening may have hidden what is left of a sample, so it has one plain screen before it gives up.
		stuck := !better && p.stalled
		p.short, p.stalled, p.plain = len(p.value) < size, !better, !better
		if !wanted || stuck && (last || adaptive) || !p.short && (last || adaptive && size == rank) || rough && len(p.code.value) > 0 {
			return false
		}
		c.residual(p)
	}
	if p.left < exactFit {
		c.settle(p, len(p.value), size)
		return false
	}
	return true
}

// accept makes the proposal p's code, unsettled, if that is as good. The atoms' rounding spoils
// about a hundredth of the last change of the coefficients, which shows only if that is far larger than the residual.
func (c *shortlistCoder[T]) accept(p *pursued[T], before float64) bool {
	left := c.residual(p)
	if !(c.proposed.moved < 16*left && left < min(before, p.code.left)) || c.settings.Positive && len(p.value) > 0 && slices.Min(p.value) < 0 {
		return false
	}
	p.keep(left)
	p.y, c.row, p.subtracted = c.row, p.y, true
	return true
}

// keep makes p's present code, which leaves so much, the one to emit.
func (p *pursued[T]) keep(left float64) {
	p.code.index, p.code.value, p.code.left = append(p.code.index[:0], p.list[:len(p.value)]...), append(p.code.value[:0], p.value...), left
}

// exactFit is a squared residual of a scaled sample that is all rounding in any precision.
const exactFit = 1e-32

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
	if p.subtracted && out.Residuals != nil && len(p.missing) == 0 && !out.Extreme {
		blas.Scale(T(1/p.scale), p.y, out.Residuals[p.row*len(p.y):][:len(p.y)])
		out.Subtracted = append(out.Subtracted, int32(p.row))
	}
	if out.Start[p.row+1] = int32(len(out.Index)); c.settings.Errors {
		out.Error[p.row] = p.unscaled(code.left)
	}
}
