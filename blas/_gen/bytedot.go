package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// byteCosines has the shape of multiply, with a word of four bytes in place of each number.
func byteCosines(g *gen) {
	g.open("cosinesAVX2", "(c []float32, cStride int, a []int32, stride, rows int, b []int32, panels, depth int)")
	p := product{g, g.word("depth"), g.bytes(g.word("stride")), g.bytes(g.word("cStride")), g.GP64()}
	g.IMUL3Q(U8(lineBytes), g.word("stride"), p.panelBytes)
	row := g.zero()
	for _, height := range []int{4, 2, 1} {
		g.stride(row, g.parameter("rows"), height, func() {
			panel := g.zero()
			g.stride(panel, g.parameter("panels"), 1, func() { p.byteTile(row, height, panel) })
		})
	}
	g.end()
}

// byteTile keeps two sums of 16 bits for each pair of vectors, and adds them at the end.
func (p product) byteTile(row reg.Register, height int, panel reg.Register) {
	const across, word = lineBytes / vectorBytes, 4
	a, moveA := p.evenly(p.offset("a", row, p.aBytes), p.aBytes, height)
	b, moveB := p.evenly(p.offset("b", panel, p.panelBytes), p.panelBytes, 1)
	sums := make([]reg.VecVirtual, height*across)
	for i := range sums {
		sums[i] = p.broadcast(a(i / across))
		p.VPADDW(b(0).Offset(i%across*vectorBytes), sums[i], sums[i])
	}
	moveA(word)
	moveB(lineBytes)

	left := p.load(p.depth)
	for _, terms := range []int{4, 2} {
		again, test := p.label("terms"), p.label("more")
		p.JMP(test)
		p.place(again)
		for t := 0; t < terms; t += 2 {
			var columns [2 * across]reg.VecVirtual
			for j := range columns {
				columns[j] = p.vector(b(0).Offset(t*lineBytes + j*vectorBytes))
			}
			for i := range height {
				first, second := p.broadcast(a(i).Offset(t*word)), p.broadcast(a(i).Offset((t+1)*word))
				for j := range across {
					x, y := p.YMM(), p.YMM()
					p.VPADDB(columns[across+j], first, x)
					p.VPADDB(columns[j], second, y)
					p.VPMADDUBSW(x, y, x)
					p.VPADDW(x, sums[i*across+j], sums[i*across+j])
				}
			}
		}
		moveA(terms * word)
		moveB(terms * lineBytes)
		p.SUBQ(U8(terms), left)
		p.place(test)
		p.CMPQ(left, U8(terms))
		p.JGE(again)
	}

	corner, column := p.offset("c", row, p.cBytes), p.GP64()
	p.IMUL3Q(U8(lineBytes), panel, column)
	p.ADDQ(column, corner)
	for i, sum := range sums {
		low := p.YMM()
		p.VPSLLD(U8(16), sum, low)
		p.VPADDW(low, sum, sum)
		p.VPSRAD(U8(16), sum, sum)
		p.VCVTDQ2PS(sum, sum)
		p.VMULPS(b(0).Offset(i%across*vectorBytes), sum, sum)
		p.VMULPS(p.broadcast(a(i/across)), sum, sum)
		if p.VMOVUPS(sum, Mem{Base: corner, Disp: i % across * vectorBytes}); i%across == across-1 {
			p.ADDQ(p.cBytes, corner)
		}
	}
}

// keepBest takes whole vectors.
func keepBest(g *gen) {
	const atomBits = 18
	g.open("keepBestAVX2", "(best, tags []int32, cosines []float32, mask uint32, scale float32)")
	best, tags, cosines, at := g.base("best"), g.base("tags"), g.base("cosines"), g.zero()
	mask, scale := g.broadcast(g.parameter("mask")), g.broadcast(g.parameter("scale"))
	g.stride(at, g.length("cosines"), g.lanes(), func() {
		key := g.YMM()
		g.VANDPS(g.element(cosines, at), mask, key)
		g.VMULPS(scale, key, key)
		g.VCVTTPS2DQ(key, key)
		g.VPSLLD(U8(atomBits), key, key)
		g.VPOR(g.element(tags, at), key, key)
		g.VPMAXSD(g.element(best, at), key, key)
		g.VMOVDQU(key, g.element(best, at))
	})
	g.end()
}
