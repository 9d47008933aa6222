package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// quantise takes a multiple of eight numbers.
func quantise(g *gen) {
	g.begin("quantise", "(to []int16, from []T, scale T)")
	to, from, scale, at := g.base("to"), g.base("from"), g.broadcast(g.parameter("scale")), g.zero()
	g.stride(at, g.length("to"), 8, func() {
		low, high := g.YMM(), g.YMM()
		g.op("VMULP?", g.element(from, at), scale, low)
		if g.precision == single {
			g.VCVTPS2DQ(low, low)
			g.VEXTRACTI128(U8(1), low, high.AsX())
		} else {
			g.VMULPD(g.element(from, at).Offset(vectorBytes), scale, high)
			g.VCVTPD2DQY(low, low.AsX())
			g.VCVTPD2DQY(high, high.AsX())
		}
		g.VPACKSSDW(high.AsX(), low.AsX(), low.AsX())
		g.VMOVDQU(low.AsX(), Mem{Base: to, Index: at, Scale: 2})
	})
	g.end()
}

// shortlist works on int16, in either precision, and on rows of whole pairs of cache lines.
func shortlist(g *gen) {
	g.open("shortlist16", "(found []int32, scores, base, rows []int16, index []int32, weight []int16, window int16, next *int16) int")
	scores, rowBytes := g.base("scores"), g.length("base")
	g.ADDQ(rowBytes, rowBytes)
	least := coarseScores(g, scores, rowBytes)
	g.VPSUBW(g.broadcastWord(g.parameter("window")), least, least)

	g.Comment("List the atoms that score no less.")
	found, room, n, at, full := g.base("found"), g.length("found"), g.zero(), g.zero(), g.label("full")
	const group = 4 // vectors, of which few have any
	below, mask, k := g.YMM(), g.GP32(), g.GP64()
	reaching := func(score Op) {
		g.VPCMPGTW(score, least, below)
		g.VPMOVMSKB(below, mask)
		g.XORL(I32(-1), mask)
	}
	search, vector, next, none := g.label("search"), g.label("vector"), g.label("next"), g.label("none")
	g.place(search)
	g.CMPQ(at, rowBytes)
	g.JGE(full)
	top := g.vector(g.strip(at, group/2).in(scores, 0))
	for i := 1; i < group; i++ {
		g.VPMAXSW(g.strip(at, group/2).in(scores, i), top, top)
	}
	g.ADDQ(U32(group*vectorBytes), at)
	reaching(top)
	g.JEQ(search)

	g.SUBQ(U32(group*vectorBytes), at)
	g.place(vector)
	reaching(Mem{Base: scores, Index: at, Scale: 1})
	g.JEQ(none)
	g.place(next)
	g.CMPQ(n, room)
	g.JEQ(full)
	g.TZCNTL(mask, k.As32())
	g.ADDQ(at, k)
	g.SHRQ(U8(1), k)
	g.MOVL(k.As32(), Mem{Base: found, Index: n, Scale: 4})
	g.INCQ(n)
	g.BLSRL(mask, mask) // a score has two bits
	g.BLSRL(mask, mask)
	g.JNE(next)
	g.place(none)
	g.ADDQ(U8(vectorBytes), at)
	g.TESTQ(U32(group*vectorBytes-1), at)
	g.JNE(vector)
	g.JMP(search)
	g.place(full)
	g.Store(n, g.ReturnIndex(0))
	g.end()
}

// coarseScores fills scores, and returns the best in every lane.
func coarseScores(g *gen, scores, rowBytes reg.Register) reg.VecVirtual {
	base, rows, index, count, weight := g.base("base"), g.base("rows"), g.base("index"), g.length("index"), g.base("weight")
	next, best := g.word("next"), g.zeros()
	g.strips(rowBytes, func(s strip) {
		sums, first := make([]reg.VecVirtual, s.count), g.address(s.in(rows, 0))
		for i := range sums {
			sums[i] = g.vector(s.in(base, i))
		}
		g.repeat(count, func(j reg.Register) {
			row, w := g.indexedRow(first, index, j, rowBytes), g.broadcastWord(Mem{Base: weight, Index: j, Scale: 2})
			for i, sum := range sums {
				term := g.YMM()
				g.VPMULHRSW(Mem{Base: row, Disp: i * vectorBytes}, w, term)
				g.VPSUBW(term, sum, sum)
			}
		})
		for i, sum := range sums {
			if i%2 == 0 {
				g.PREFETCHT1(s.in(next, i))
			}
			g.VPABSW(sum, sum)
			g.VMOVDQU(sum, s.in(scores, i))
			g.VPMAXSW(sum, best, best)
		}
	})
	g.fold(best, single, "VPMAXSW")
	swapped := g.YMM()
	g.VPSRLD(U8(16), best, swapped)
	g.VPMAXSW(swapped, best, best)
	return g.broadcastWord(best.AsX())
}

func (g *gen) broadcastWord(from Op) reg.VecVirtual {
	v := g.YMM()
	g.VPBROADCASTW(from, v)
	return v
}

// fetch asks for some numbers of a row.
func fetch(g *gen) {
	g.begin("fetch", "(row []T, index []int32)")
	row, index, k := g.base("row"), g.base("index"), g.GP64()
	g.repeat(g.length("index"), func(j reg.Register) {
		g.MOVLQSX(Mem{Base: index, Index: j, Scale: 4}, k)
		g.PREFETCHT0(g.element(row, k))
	})
	g.RET()
}

func strongest(g *gen) {
	g.begin("strongest", "(c []T, tagMask int, signs T) int")
	c, width, signs := g.base("c"), g.length("c"), g.broadcast(g.parameter("signs"))
	top := g.argmax(Mem{Base: g.address(g.parameter("tagMask"))}, nil, inRegister)
	g.strips(g.bytes(width), func(s strip) {
		top.offer(s, func(i int) reg.VecVirtual {
			v := g.vector(s.in(c, i))
			g.VANDNPS(v, signs, v)
			return v
		})
	})
	g.Store(top.winner(width), g.ReturnIndex(0))
	g.end()
}
