package main

import (
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// product writes the tiles of a product. Each sum has a lane to itself and takes its
// terms in order, so its bits depend neither on the tile's shape nor on the registers' size.
type product struct {
	*gen
	depth                      reg.Register
	aBytes, cBytes, panelBytes reg.Register // from one row or panel to the next
}

// multiply keeps a few rows of A in the first-level cache while the panels go by, so many at a time.
func multiply(g *gen) {
	panelsAtOnce := []int{1}
	if g.wide {
		panelsAtOnce = []int{4, 1}
	}
	g.begin("multiply", "(c []T, cStride int, a []T, aStride, rows int, b []T, panels, depth int, add bool)")
	p := product{g, g.word("depth"), g.bytes(g.word("aStride")), g.bytes(g.word("cStride")), g.GP64()}
	g.IMUL3Q(U8(lineBytes), p.depth, p.panelBytes)
	row := g.zero()
	for _, height := range []int{6, 4, 2, 1} {
		g.stride(row, g.parameter("rows"), height, func() {
			panel := g.zero()
			for _, panels := range panelsAtOnce {
				g.stride(panel, g.parameter("panels"), panels, func() { p.tile(row, height, panel, panels) })
			}
		})
	}
	g.end()
}

// offset is the address so many steps into a slice.
func (p product) offset(slice string, steps, stepBytes reg.Register) reg.GPVirtual {
	r := p.load(steps)
	p.IMULQ(stepBytes, r)
	p.ADDQ(p.base(slice), r)
	return r
}

// evenly addresses up to six rows with two registers, which move returns to advance.
func (p product) evenly(first, stepBytes reg.Register, count int) (at func(i int) Mem, move func(bytes int)) {
	bases := []reg.Register{first}
	if count > 3 {
		fourth := p.address(Mem{Base: first, Index: stepBytes, Scale: 2})
		p.ADDQ(stepBytes, fourth)
		bases = append(bases, fourth)
	}
	at = func(i int) Mem {
		if i%3 == 0 {
			return Mem{Base: bases[i/3]}
		}
		return Mem{Base: bases[i/3], Index: stepBytes, Scale: uint8(i % 3)}
	}
	return at, func(bytes int) {
		for _, base := range bases {
			p.ADDQ(U32(bytes), base)
		}
	}
}

func (p product) tile(row reg.Register, height int, panel reg.Register, panels int) {
	perPanel := lineBytes / p.registerBytes()
	across := panels * perPanel
	sums := make([]reg.VecVirtual, height*across)
	for i := range sums {
		sums[i] = p.zeros()
	}
	eachSum := func(body func(sum reg.VecVirtual, at Mem)) {
		corner, column := p.offset("c", row, p.cBytes), p.GP64()
		p.IMUL3Q(U8(lineBytes), panel, column)
		p.ADDQ(column, corner)
		c, _ := p.evenly(corner, p.cBytes, height)
		for i, sum := range sums {
			body(sum, c(i/across).Offset(i%across*p.registerBytes()))
		}
	}
	eachSum(func(_ reg.VecVirtual, at Mem) {
		if at.Disp%lineBytes == 0 {
			p.PREFETCHT0(at)
		}
	})

	a, moveA := p.evenly(p.offset("a", row, p.aBytes), p.aBytes, height)
	b, moveB := p.evenly(p.offset("b", panel, p.panelBytes), p.panelBytes, panels)
	left := p.load(p.depth)
	for _, terms := range []int{2, 1} {
		again, test := p.label("terms"), p.label("more")
		p.JMP(test)
		p.place(again)
		for t := range terms {
			columns := make([]reg.VecVirtual, across)
			for j := range columns {
				columns[j] = p.vector(b(j / perPanel).Offset(t*lineBytes + j%perPanel*p.registerBytes()))
			}
			for i := range height {
				factor := p.broadcast(a(i).Offset(t * p.size))
				for j, column := range columns {
					p.op("VFMADD231P?", column, factor, sums[i*across+j])
				}
			}
		}
		moveA(terms * p.size)
		moveB(terms * lineBytes)
		p.SUBQ(U8(terms), left)
		p.place(test)
		p.CMPQ(left, U8(terms))
		p.JGE(again)
	}

	store := p.label("store")
	p.CMPB(p.parameter("add"), U8(0))
	p.JEQ(store)
	eachSum(func(sum reg.VecVirtual, at Mem) { p.op("VADDP?", at, sum, sum) })
	p.place(store)
	eachSum(func(sum reg.VecVirtual, at Mem) { p.VMOVUPS(sum, at) })
}

// transpose works on squares as wide as a vector, and takes whole ones.
func transpose(g *gen) {
	g.begin("transpose", "(to []T, toStride int, from []T, fromStride, rows, columns int)")
	toBytes, fromBytes, row := g.bytes(g.word("toStride")), g.bytes(g.word("fromStride")), g.zero()
	corner := func(slice string, i, rowBytes, j reg.Register) reg.Register {
		return g.address(g.element(product{gen: g}.offset(slice, i, rowBytes), j))
	}
	g.stride(row, g.parameter("rows"), g.lanes(), func() {
		column := g.zero()
		g.stride(column, g.parameter("columns"), g.lanes(), func() {
			from, square := corner("from", row, fromBytes, column), make([]reg.VecVirtual, g.lanes())
			for i := range square {
				square[i] = g.vector(Mem{Base: from})
				g.ADDQ(fromBytes, from)
			}
			to := corner("to", column, toBytes, row)
			for _, v := range g.transposed(square) {
				g.VMOVUPS(v, Mem{Base: to})
				g.ADDQ(toBytes, to)
			}
		})
	})
	g.end()
}

// transposed transposes each quarter by interleaving its rows, then swaps two of the quarters.
func (g *gen) transposed(rows []reg.VecVirtual) []reg.VecVirtual {
	half := len(rows) / 2
	for size := 1; size < half; size *= 2 {
		var mixed []reg.VecVirtual
		for _, group := range [][]reg.VecVirtual{rows[:half], rows[half:]} {
			for i := range half / 2 {
				low, high := g.YMM(), g.YMM()
				g.op("VUNPCKLP?", group[i+half/2], group[i], low)
				g.op("VUNPCKHP?", group[i+half/2], group[i], high)
				mixed = append(mixed, low, high)
			}
		}
		rows = mixed
	}
	columns := make([]reg.VecVirtual, len(rows))
	for i := range half {
		columns[i], columns[half+i] = g.YMM(), g.YMM()
		g.VPERM2F128(U8(0x20), rows[half+i], rows[i], columns[i])
		g.VPERM2F128(U8(0x31), rows[half+i], rows[i], columns[half+i])
	}
	return columns
}
