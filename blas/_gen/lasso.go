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

func dots(g *gen) {
	g.begin("dots", "(sums, a []T, aStride int, b []T, start []int, n int)")
	stride, start := g.word("aStride"), g.base("start")
	left := []reg.Register{g.base("a")}
	for i := range 2 {
		left = append(left, g.address(g.element(left[i], stride)))
	}
	var right [4]reg.Register
	var sums [3][4]reg.VecVirtual
	for j := range right {
		right[j] = g.address(g.element(g.base("b"), g.load(Mem{Base: start, Disp: 8 * j})))
		for i := range left {
			sums[i][j] = g.zeros()
		}
	}
	x, y := []reg.VecVirtual{g.zeros(), g.zeros(), g.zeros()}, g.zeros() // the last four registers
	g.cover(g.word("n"), g.lanes(), 2, func(pieces []piece) {
		for _, p := range pieces {
			for i := range x {
				p.readInto(x[i], left[i], g.precision)
			}
			for j := range right {
				p.readInto(y, right[j], g.precision)
				for i := range x {
					g.op("VFMADD231P?", y, x[i], sums[i][j])
				}
			}
		}
	})
	out := g.base("sums")
	for i, s := range sums {
		g.op("VHADDP?", s[1], s[0], s[0])
		g.op("VHADDP?", s[3], s[2], s[2])
		pairs := []reg.VecVirtual{s[0], s[2]}
		if g.precision == single {
			g.VHADDPS(s[2], s[0], s[0])
			pairs = pairs[:1]
		}
		for j, v := range pairs {
			g.VEXTRACTF128(U8(1), v, s[1].AsX())
			g.op("VADDP?", s[1].AsX(), v.AsX(), v.AsX())
			g.VMOVUPS(v.AsX(), Mem{Base: out, Disp: 4*i*g.size + 16*j})
		}
	}
	g.end()
}
