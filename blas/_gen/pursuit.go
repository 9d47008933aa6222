package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func pursueOMP(g *gen)  { pursue(g, "omp", false) }
func pursueORMP(g *gen) { pursue(g, "ormp", true) }
func chooseOMP(g *gen)  { choose(g, "chooseOMP", false) }
func chooseORMP(g *gen) { choose(g, "chooseORMP", true) }

// pursuit writes the steps of kernel.Pursuit.
type pursuit struct {
	*gen
	field     func(string) Mem
	recursive bool
	stepwise  bool // the last atom's row is a parameter, and the atom may have to be positive
	rowBytes  reg.Register
}

// pursue gives two samples a step each in turn. Choosing and taking an atom is one
// long chain of dependent instructions, which the other sample's pass then hides.
func pursue(g *gen, name string, recursive bool) {
	g.begin(name, "(p, other *byte)")
	current, other := g.word("p"), g.parameter("other")
	field := g.fields("pursuit", current)
	p := pursuit{g, field, recursive, false, g.bytes(field("width"))}
	step, stopped := g.label("step"), g.label("stopped")

	g.place(step)
	p.take(p.choose(), stopped)

	waiting := g.load(other)
	g.TESTQ(waiting, waiting)
	g.JEQ(step)
	g.MOVQ(current, other)
	g.MOVQ(waiting, current)
	g.JMP(step)

	g.place(stopped)
	g.MOVQ(other, current)
	g.MOVQ(U32(0), other)
	g.TESTQ(current, current)
	g.JNE(step)
	g.end()
}

func choose(g *gen, name string, recursive bool) {
	g.begin(name, "(p *byte, row []T) int")
	field := g.fields("pursuit", g.word("p"))
	g.Store(pursuit{g, field, recursive, true, g.bytes(field("width"))}.choose(), g.ReturnIndex(0))
	g.end()
}

func (p pursuit) choose() reg.GPVirtual {
	k, first, chosen := p.GP64(), p.label("first"), p.label("chosen")
	p.CMPQ(p.field("size"), U8(0))
	p.JEQ(first)
	p.MOVQ(p.update(), k)
	p.JMP(chosen)
	p.place(first)
	p.MOVQ(p.scan(), k)
	p.place(chosen)
	return k
}

// scan returns the first atom, for which both rules agree.
func (p pursuit) scan() reg.Register {
	p.Comment("Find the largest correlation.")
	c, top := p.load(p.field("c")), p.argmax(p.field("tagMask"), p.broadcast(p.field("signs")), inRegister)
	p.strips(p.field("passBytes"), func(s strip) {
		p.prefetch(s, c, p.rowBytes)
		top.offer(s, func(i int) reg.VecVirtual { return p.vector(s.in(c, i)) })
	})
	return top.winner(p.field("atoms"))
}

// rowOf is the address of row i of the matrix in a field.
func (p pursuit) rowOf(field string, i reg.Register, rowBytes Op) reg.Register {
	row := p.load(rowBytes)
	p.IMULQ(i, row)
	p.ADDQ(p.field(field), row)
	return row
}

// at is element i of the slice in a field.
func (p pursuit) at(field string, i reg.Register) Mem { return p.element(p.load(p.field(field)), i) }

func (p pursuit) gramRow(last reg.Register) reg.Register {
	if p.stepwise {
		return p.base("row")
	}
	atom := p.GP64()
	p.MOVLQSX(Mem{Base: p.load(p.field("index")), Index: last, Scale: 4}, atom)
	return p.rowOf("gram", atom, p.rowBytes)
}

// update builds the row of the last atom taken, and returns the next atom.
func (p pursuit) update() reg.Register {
	p.Comment("Orthogonalise the last atom, update the correlations and find the best.")
	last := p.load(p.field("size"))
	p.DECQ(last)
	gram, row := p.gramRow(last), p.rowOf("rows", last, p.rowBytes)
	lower := p.rowOf("lower", last, p.bytes(p.field("stride")))
	step, c := p.broadcast(p.at("step", last)), p.load(p.field("c"))

	store, score := inRegister, func(_ strip, _ int, _, c reg.VecVirtual) reg.VecVirtual { return c }
	var signs Op
	if p.recursive {
		store = p.constants(6)
		score = p.gains(last, store)
	} else {
		signs = p.broadcast(p.field("signs"))
	}
	top := p.argmax(p.field("tagMask"), signs, store)
	p.strips(p.field("passBytes"), func(s strip) {
		q := p.subtractRows(s, gram, p.field("rows"), p.rowBytes, lower, last)
		top.offer(s, func(i int) reg.VecVirtual {
			p.VMOVUPS(q[i], s.in(row, i))
			v := p.vector(s.in(c, i))
			p.op("VFNMADD231P?", q[i], step, v)
			p.VMOVUPS(v, s.in(c, i))
			return score(s, i, q[i], v)
		})
	})
	return top.winner(p.field("atoms"))
}

// gains returns ORMP's score, which brings distance up to date on the way.
func (p pursuit) gains(last reg.Register, store func(reg.VecVirtual) Op) func(strip, int, reg.VecVirtual, reg.VecVirtual) reg.VecVirtual {
	inverse, least := p.broadcast(p.at("inverse", last)), p.broadcast(p.field("minPivot"))
	noise := p.broadcast(p.field("noise"))
	p.op("VMULP?", noise, noise, noise)
	floor := Op(noise)
	var factorBits Op // without the sign, c² becomes c·|c|
	if p.stepwise {
		floor = store(noise)
		bits := p.broadcast(p.field("signs"))
		p.VXORPS(p.signBits(), bits, bits)
		p.VXORPS(p.allOnes(), bits, bits)
		factorBits = store(bits)
	}
	from, to := p.load(p.field("distance")), p.load(p.field("distance"))
	p.TESTQ(last, last)
	p.CMOVQEQ(p.field("ones"), from)
	return func(s strip, i int, q, c reg.VecVirtual) reg.VecVirtual {
		distance := q
		p.op("VMULP?", q, q, distance)
		p.op("VFNMADD213P?", s.in(from, i), inverse, distance)
		p.VMOVUPS(distance, s.in(to, i))
		factor := c
		if p.stepwise {
			factor = p.register()
			p.VANDPS(factorBits, c, factor)
		}
		p.op("VFMSUB213P?", floor, factor, c)
		if p.wide {
			apart := p.K()
			p.op("VCMPP?", U8(greaterThan), least, distance, apart)
			p.op("VDIVP?_Z", distance, c, apart, c)
			return c
		}
		p.op("VDIVP?", distance, c, c)
		p.op("VCMPP?", U8(greaterThan), least, distance, distance)
		p.VANDPS(distance, c, c)
		return c
	}
}

// take adds atom k, and jumps to stopped if the sample is finished.
func (p pursuit) take(k reg.GPVirtual, stopped LabelRef) {
	p.Comment("Extend the factors by the chosen atom.")
	size, one := p.load(p.field("size")), p.scalar(Mem{Base: p.load(p.field("ones"))})
	column, inverses := p.address(p.at("rows", k)), p.load(p.field("inverse"))
	lower, pivot := p.rowOf("lower", size, p.bytes(p.field("stride"))), p.XMM()
	p.VMOVAPS(one, pivot)
	p.repeat(size, func(j reg.Register) {
		q, l := p.scalar(Mem{Base: column}), p.XMM()
		p.op("VMULS?", p.element(inverses, j), q, l)
		p.op("VMOVS?", l, p.element(lower, j))
		p.op("VFNMADD231S?", l, q, pivot)
		p.ADDQ(p.rowBytes, column)
	})

	c, sign := p.scalar(p.at("c", k)), p.signBits().AsX()
	magnitude, step, gain := p.XMM(), p.XMM(), p.XMM()
	p.VANDNPS(c, sign, magnitude)
	p.op("VUCOMIS?", p.field("noise"), magnitude)
	p.JLS(stopped)
	p.op("VUCOMIS?", p.field("minPivot"), pivot)
	p.JLS(stopped)
	p.op("VDIVS?", pivot, c, step)
	p.op("VMULS?", step, c, gain)
	p.op("VUCOMIS?", p.field("MinGain"), gain)
	p.JCS(stopped)

	p.MOVL(k.As32(), Mem{Base: p.load(p.field("index")), Index: size, Scale: 4})
	p.op("VMOVS?", step, p.at("step", size))
	p.op("VMOVS?", gain, p.at("gain", size))
	p.op("VDIVS?", pivot, one, pivot)
	p.op("VMOVS?", pivot, p.element(inverses, size))
	noise, energy := p.scalar(p.field("noise")), p.scalar(p.field("Energy"))
	p.VANDNPS(step, sign, magnitude)
	p.op("VFMADD231S?", p.field("roundoff"), magnitude, noise)
	p.op("VMOVS?", noise, p.field("noise"))
	p.op("VSUBS?", gain, energy, energy)
	p.op("VMOVS?", energy, p.field("Energy"))
	p.INCQ(size)
	p.MOVQ(size, p.field("size"))

	p.CMPQ(size, p.field("Limit"))
	p.JGE(stopped)
	p.op("VUCOMIS?", p.field("Target"), energy)
	p.JLS(stopped)

	// The block's product has pushed much of the Gram matrix out of the nearer caches.
	next := p.rowOf("gram", k, p.rowBytes)
	for line := range 16 {
		p.PREFETCHT0(Mem{Base: next, Disp: line * lineBytes})
	}
}

// substitute works on whole vectors, since L is stored as zero from its diagonal on.
func substitute(g *gen) {
	g.begin("substitute", "(p *byte)")
	p := pursuit{gen: g, field: g.fields("pursuit", g.word("p"))}
	s, value := g.load(p.field("size")), g.load(p.field("value"))
	eachVector := func(body func(at reg.Register)) {
		at, again := g.zero(), g.label("vector")
		g.place(again)
		body(at)
		g.ADDQ(U8(g.lanes()), at)
		g.CMPQ(at, s)
		g.JLT(again)
	}
	eachVector(func(at reg.Register) { g.VMOVUPS(g.vector(p.at("step", at)), g.element(value, at)) })

	rowBytes, row, done := g.bytes(p.field("stride")), g.label("row"), g.label("done")
	g.place(row)
	g.DECQ(s)
	g.JLE(done)
	known, lower := g.broadcast(g.element(value, s)), p.rowOf("lower", s, rowBytes)
	eachVector(func(at reg.Register) {
		v := g.vector(g.element(value, at))
		g.op("VFNMADD231P?", g.element(lower, at), known, v)
		g.VMOVUPS(v, g.element(value, at))
	})
	g.JMP(row)
	g.place(done)
	g.end()
}
