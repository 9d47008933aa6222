package main

import (
	"math"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// byteCosines has the shape of multiply, with a word of four bytes in place of each number. Its wide form needs VNNI.
func byteCosines(g *gen) {
	name, heights, panelsAtOnce := "cosinesAVX2", []int{4, 2, 1}, []int{1}
	if g.wide {
		name, heights, panelsAtOnce = "cosinesVNNI", []int{6, 4, 2, 1}, []int{3, 2, 1}
	}
	g.open(name, "(c []float32, cStride int, a []int32, stride, rows int, b []int32, panels, depth int)")
	p := product{g, g.word("depth"), g.bytes(g.word("stride")), g.bytes(g.word("cStride")), g.GP64()}
	g.IMUL3Q(U8(lineBytes), g.word("stride"), p.panelBytes)
	row := g.zero()
	for _, height := range heights {
		g.stride(row, g.parameter("rows"), height, func() {
			panel := g.zero()
			for _, panels := range panelsAtOnce {
				g.stride(panel, g.parameter("panels"), panels, func() { p.byteTile(row, height, panel, panels) })
			}
		})
	}
	g.end()
}

// byteTile keeps two sums of 16 bits for each pair of vectors, and adds them at the end. VNNI keeps one of 32, whose lower half counts.
func (p product) byteTile(row reg.Register, height int, panel reg.Register, panels int) {
	const word = 4
	perPanel := lineBytes / p.registerBytes()
	across := panels * perPanel
	a, moveA := p.evenly(p.offset("a", row, p.aBytes), p.aBytes, height)
	b, moveB := p.evenly(p.offset("b", panel, p.panelBytes), p.panelBytes, panels)
	column := func(j, t int) Mem { return b(j / perPanel).Offset(t*lineBytes + j%perPanel*p.registerBytes()) }
	sums := make([]reg.VecVirtual, height*across)
	for i := range sums {
		sums[i] = p.broadcast(a(i / across))
		p.VPADDW(column(i%across, 0), sums[i], sums[i])
	}
	moveA(word)
	moveB(lineBytes)

	left := p.load(p.depth)
	for _, terms := range []int{4, 2} {
		again, test := p.label("terms"), p.label("more")
		p.JMP(test)
		p.place(again)
		for t := 0; t < terms; t += 2 {
			columns := make([]reg.VecVirtual, 2*across)
			for j := range columns {
				columns[j] = p.vector(column(j%across, t+j/across))
			}
			for i := range height {
				first, second := p.broadcast(a(i).Offset(t*word)), p.broadcast(a(i).Offset((t+1)*word))
				for j, sum := range sums[i*across:][:across] {
					x, y := p.register(), p.register()
					p.VPADDB(columns[across+j], first, x)
					if p.VPADDB(columns[j], second, y); p.wide {
						p.VPDPBUSD(x, y, sum)
					} else {
						p.VPMADDUBSW(x, y, x)
						p.VPADDW(x, sum, sum)
					}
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

	corner, ahead := p.offset("c", row, p.cBytes), p.GP64()
	p.IMUL3Q(U8(lineBytes), panel, ahead)
	p.ADDQ(ahead, corner)
	for i, sum := range sums {
		high := p.register()
		if p.VPSLLD(U8(16), sum, high); !p.wide {
			p.VPADDW(high, sum, high)
		}
		p.VPSRAD(U8(16), high, sum)
		p.VCVTDQ2PS(sum, sum)
		p.VMULPS(column(i%across, 0), sum, sum)
		p.VMULPS(p.broadcast(a(i/across)), sum, sum)
		if p.VMOVUPS(sum, Mem{Base: corner, Disp: i % across * p.registerBytes()}); i%across == across-1 {
			p.ADDQ(p.cBytes, corner)
		}
	}
}

func largest(g *gen) {
	g.begin("largest", "(v []T) T")
	v, tops, magnitude := g.base("v"), g.sums(), g.YMM()
	g.VPCMPEQD(tops[0], tops[0], magnitude)
	g.op("VPSRL#", U8(1), magnitude, magnitude)
	g.cover(g.length("v"), g.lanes(), len(tops), func(pieces []piece) {
		for i, p := range pieces {
			x := p.read(v, g.precision)
			g.VANDPS(magnitude, x, x)
			g.op("VMAXP?", x, tops[i], tops[i])
		}
	})
	for _, top := range tops[1:] {
		g.op("VMAXP?", top, tops[0], tops[0])
	}
	g.fold(tops[0], g.precision, "VMAXP"+g.float)
	g.result(tops[0], g.precision)
	g.end()
}

// roundEntries takes two words at a time.
func roundEntries(g *gen) {
	g.begin("roundEntries", "(entries []byte, v []T, scale T) (sum, squares, own int)")
	entries, v, at := g.base("entries"), g.base("v"), g.zero()
	const biasAndHalf = 32.5
	scale, offset, sums := g.broadcast(g.parameter("scale")), g.YMM(), g.sums()[:3]
	bits := map[precision]uint64{single: uint64(math.Float32bits(biasAndHalf)), double: math.Float64bits(biasAndHalf)}
	g.VMOVQ(g.load(U64(bits[g.precision])), offset.AsX())
	g.op("VBROADCASTS?", offset.AsX(), offset)
	g.stride(at, g.length("v"), 8, func() {
		var words [2]reg.Register
		for i := range words {
			x := g.YMM()
			if words[i] = x.AsX(); g.precision == single {
				g.VMULPS(g.element(v, at).Offset(16*i), scale.AsX(), words[i])
				g.VADDPS(offset.AsX(), words[i], words[i])
				g.VCVTTPS2DQ(words[i], words[i])
			} else {
				g.VMULPD(g.element(v, at).Offset(32*i), scale, x)
				g.VADDPD(offset, x, x)
				g.VCVTTPD2DQY(x, words[i])
			}
			g.VPADDD(words[i], sums[0].AsX(), sums[0].AsX())
		}
		both, squares := g.XMM(), g.XMM()
		g.VPACKSSDW(words[1], words[0], both)
		g.VPMADDWD(both, both, squares)
		g.VPADDD(squares, sums[1].AsX(), sums[1].AsX())
		g.VPMADDWD(words[0], words[1], words[0])
		g.VPADDD(words[0], sums[2].AsX(), sums[2].AsX())
		g.VPACKUSWB(both, both, both)
		g.VMOVQ(both, Mem{Base: entries, Index: at, Scale: 1})
	})
	for i, sum := range sums {
		total := g.GP64()
		g.VPHADDD(sum.AsX(), sum.AsX(), sum.AsX())
		g.VPHADDD(sum.AsX(), sum.AsX(), sum.AsX())
		g.VMOVD(sum.AsX(), total.As32())
		g.Store(total, g.ReturnIndex(i))
	}
	g.end()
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
