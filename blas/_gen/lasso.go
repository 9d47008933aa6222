package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func advance(g *gen) {
	g.begin("advance", "(p *byte, base []T, s int, scale, offsetStep, slopeStep T) int")
	field := g.fields("path", g.word("p"))
	count, rowBytes, weight := g.word("s"), g.bytes(field("stride")), g.load(field("weight"))
	row, offsets, slopes := g.load(rowBytes), g.load(field("offset")), g.load(field("slope"))
	g.IMULQ(count, row)
	g.ADDQ(field("rows"), row)
	store := g.constants(7)
	scale := store(g.broadcast(g.parameter("scale")))
	offsetStep, slopeStep := g.broadcast(g.parameter("offsetStep")), g.broadcast(g.parameter("slopeStep"))

	// move stores one vector of the new row, and returns the new offset and slope.
	move := func(s strip, i int, q reg.VecVirtual) (offset, slope reg.VecVirtual) {
		g.op("VMULP?", scale, q, q)
		g.VMOVUPS(q, s.in(row, i))
		offset, slope = g.vector(s.in(offsets, i)), q
		g.op("VFNMADD231P?", q, offsetStep, offset)
		g.VMOVUPS(offset, s.in(offsets, i))
		g.op("VFMADD213P?", s.in(slopes, i), slopeStep, slope)
		g.VMOVUPS(slope, s.in(slopes, i))
		return offset, slope
	}

	g.Comment("The magnitudes come first, so that they are ready when the next atom is.")
	at, end := g.bytes(field("width")), g.bytes(count)
	g.LEAQ(Mem{Base: end, Index: at, Scale: 1, Disp: lineBytes}, end)
	g.stride(at, end, lineBytes, func() {
		s := g.strip(at, 1)
		for i, q := range g.subtractRows(s, row, field("rows"), rowBytes, weight, count) {
			move(s, i, q)
		}
	})

	g.Comment("Each atom's score is the lambda at which it enters, as (|offset| - noise) / gap.")
	base, bounds, signs := g.base("base"), g.load(field("bound")), g.broadcast(field("signs"))
	noise, minGap := g.broadcast(field("noise")), g.broadcast(field("minGap"))
	noiseAt, minGapAt := store(noise), store(minGap)
	top := g.argmax(field("tagMask"), nil, store)
	g.strips(g.bytes(field("width")), func(s strip) {
		q := g.subtractRows(s, base, field("rows"), rowBytes, weight, count)
		top.offer(s, func(i int) reg.VecVirtual {
			offset, gap := move(s, i, q[i])
			sign := g.register()
			g.VANDPS(signs, offset, sign)
			g.VXORPS(sign, gap, gap)
			g.op("VSUBP?", gap, g.vector(s.in(bounds, i)), gap)
			g.op("VMAXP?", minGapAt, gap, gap)
			g.VXORPS(sign, offset, offset)
			g.op("VSUBP?", noiseAt, offset, offset)
			g.op("VDIVP?", gap, offset, gap)
			return gap
		})
	})
	g.Store(top.winner(field("width")), g.ReturnIndex(0))
	g.end()
}

func descend(g *gen) {
	g.begin("descend", "(c, row, penalty []T, tagMask int, step, lambda, signs T) int")
	c, row, penalty, width := g.base("c"), g.base("row"), g.base("penalty"), g.length("c")
	step, lambda, signs := g.broadcast(g.parameter("step")), g.broadcast(g.parameter("lambda")), g.broadcast(g.parameter("signs"))
	top := g.argmax(Mem{Base: g.address(g.parameter("tagMask"))}, nil, inRegister)
	g.strips(g.bytes(width), func(s strip) {
		top.offer(s, func(i int) reg.VecVirtual {
			v := g.vector(s.in(c, i))
			g.op("VFNMADD231P?", s.in(row, i), step, v)
			g.VMOVUPS(v, s.in(c, i))
			g.VANDNPS(v, signs, v)
			g.op("VFNMADD231P?", s.in(penalty, i), lambda, v)
			return v
		})
	})
	g.Store(top.winner(width), g.ReturnIndex(0))
	g.end()
}
