package main

import (
	"github.com/mmcloughlin/avo/attr"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// rank works on int32, whose lanes are those of float32.
func rank(g *gen) {
	g.begin("rank", "(ranks, index []int32)")
	lanes := g.StaticGlobal("lanes")
	g.DataAttributes(attr.RODATA | attr.NOPTR)
	for i := range g.lanes() {
		g.AppendDatum(U32(i))
	}
	ranks, index, n, at := g.base("ranks"), g.base("index"), g.length("index"), g.zero()
	g.stride(at, g.address(Mem{Base: n, Disp: g.lanes() - 1}), g.lanes(), func() {
		left, mine, below := g.load(n), g.YMM(), g.zeros()
		g.SUBQ(at, left)
		g.VMOVD(left.As32(), mine.AsX())
		g.VPBROADCASTD(mine.AsX(), mine)
		g.VPCMPGTD(lanes, mine, mine)
		g.VMASKMOVPS(g.element(index, at), mine, mine)
		g.repeat(n, func(j reg.Register) {
			other := g.broadcast(g.element(index, j))
			g.VPCMPGTD(other, mine, other)
			g.VPSUBD(other, below, below)
		})
		g.VMOVUPS(below, g.element(ranks, at))
	})
	g.end()
}
