package main

import . "github.com/mmcloughlin/avo/operand"

func scaleEach(g *gen) {
	g.begin("scaleEach", "(to, x, scale []T, factor T)")
	to, x, scale, factor, at := g.base("to"), g.base("x"), g.base("scale"), g.broadcast(g.parameter("factor")), g.zero()
	g.stride(at, g.length("to"), 2*g.lanes(), func() {
		for _, ahead := range []int{0, vectorBytes} {
			v := g.vector(g.element(x, at).Offset(ahead))
			g.op("VMULP?", g.element(scale, at).Offset(ahead), v, v)
			g.op("VMULP?", factor, v, v)
			g.VMOVUPS(v, g.element(to, at).Offset(ahead))
		}
	})
	g.end()
}

func inverseRoots(g *gen) {
	g.begin("inverseRoots", "(x []T, least T) T")
	x, least, one, largest, at := g.base("x"), g.broadcast(g.parameter("least")), g.allOnes(), g.zeros(), g.zero()
	// 1.0 has every bit of the exponent but the first.
	g.op("VPSLL#", U8(map[precision]int{single: 25, double: 54}[g.precision]), one, one)
	g.op("VPSRL#", U8(2), one, one)
	g.stride(at, g.length("x"), g.lanes(), func() {
		v, above := g.vector(g.element(x, at)), g.YMM()
		g.op("VCMPP?", U8(greaterThan), least, v, above)
		g.op("VMAXP?", least, v, v)
		g.op("VSQRTP?", v, v)
		g.op("VDIVP?", v, one, v)
		g.op("VMAXP?", v, largest, largest)
		g.VANDPS(above, v, v)
		g.VMOVUPS(v, g.element(x, at))
	})
	g.fold(largest, g.precision, "VMAXP?")
	g.result(largest, g.precision)
	g.end()
}

// firstStrong looks at whole vectors only, and returns their end if it finds nothing.
func firstStrong(g *gen) {
	g.begin("firstStrong", "(c []T, bar, signs T) int")
	c, bar, signs, at := g.base("c"), g.broadcast(g.parameter("bar")), g.broadcast(g.parameter("signs")), g.zero()
	lanes, found, done := g.GP64(), g.label("found"), g.label("done")
	g.stride(at, g.length("c"), g.lanes(), func() {
		v := g.YMM()
		g.VANDNPS(g.element(c, at), signs, v)
		g.op("VCMPP?", U8(atLeast), bar, v, v)
		g.op("VMOVMSKP?", v, lanes.As32())
		g.TESTL(lanes.As32(), lanes.As32())
		g.JNZ(found)
	})
	g.JMP(done)
	g.place(found)
	g.BSFL(lanes.As32(), lanes.As32())
	g.ADDQ(lanes, at)
	g.place(done)
	g.Store(at, g.ReturnIndex(0))
	g.end()
}
