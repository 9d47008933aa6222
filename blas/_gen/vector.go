package main

import (
	"math"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// piece is what one instruction works on: a whole vector, or one number of a tail.
type piece struct {
	*gen
	whole bool
	at    reg.Register
	ahead int // numbers past at
}

// cover emits body over n numbers of any length and alignment: in strips of the
// given number of vectors, then vector by vector, then one by one.
func (g *gen) cover(n Op, lanes, strip int, body func(pieces []piece)) {
	at := g.zero()
	for _, run := range []struct{ count, lanes int }{{strip, lanes}, {1, lanes}, {1, 1}} {
		g.stride(at, n, run.count*run.lanes, func() {
			pieces := make([]piece, run.count)
			for i := range pieces {
				pieces[i] = piece{g, run.lanes > 1, at, i * run.lanes}
			}
			body(pieces)
		})
	}
}

// of is the piece's place in an array of the given precision.
func (p piece) of(base reg.Register, kind precision) Mem {
	return Mem{Base: base, Index: p.at, Scale: uint8(kind.size), Disp: p.ahead * kind.size}
}

// read loads the piece. The lanes beyond one number are zero.
func (p piece) read(base reg.Register, kind precision) reg.VecVirtual {
	return p.readInto(p.YMM(), base, kind)
}

func (p piece) readInto(v reg.VecVirtual, base reg.Register, kind precision) reg.VecVirtual {
	if p.whole {
		p.VMOVUPS(p.of(base, kind), v)
	} else {
		p.op("VMOVS"+kind.float, p.of(base, kind), v.AsX())
	}
	return v
}

func (p piece) write(v reg.VecVirtual, base reg.Register, kind precision) {
	if p.whole {
		p.VMOVUPS(v, p.of(base, kind))
	} else {
		p.op("VMOVS"+kind.float, v.AsX(), p.of(base, kind))
	}
}

// operand is the piece as a source, straight from memory where that is safe.
func (p piece) operand(base reg.Register, kind precision) Op {
	if p.whole {
		return p.of(base, kind)
	}
	return p.read(base, kind)
}

// widen reads a piece of as many numbers as a vector of float64 holds.
func (p piece) widen(base reg.Register, kind precision) reg.VecVirtual {
	if kind == double {
		return p.read(base, double)
	}
	v := p.YMM()
	if p.whole {
		p.VCVTPS2PD(p.of(base, single), v)
	} else {
		p.VCVTPS2PD(p.read(base, single).AsX(), v)
	}
	return v
}

// sums are independent accumulators, which hide the latency of the additions.
func (g *gen) sums() []reg.VecVirtual {
	return []reg.VecVirtual{g.zeros(), g.zeros(), g.zeros(), g.zeros()}
}

func (g *gen) returnTotal(sums []reg.VecVirtual, p precision) {
	add := "VADDP" + p.float
	g.op(add, sums[1], sums[0], sums[0])
	g.op(add, sums[3], sums[2], sums[2])
	g.op(add, sums[2], sums[0], sums[0])
	g.fold(sums[0], p, add)
	g.result(sums[0], p)
	g.end()
}

func dot(g *gen) {
	g.begin("Dot", "(x, y *T, n int) T")
	x, y, sums := g.word("x"), g.word("y"), g.sums()
	g.cover(g.word("n"), g.lanes(), len(sums), func(pieces []piece) {
		for i, p := range pieces {
			g.op("VFMADD231P?", p.operand(y, g.precision), p.read(x, g.precision), sums[i])
		}
	})
	g.returnTotal(sums, g.precision)
}

func sumSquares(g *gen) {
	g.begin("SumSquares", "(x *T, n int) float64")
	x, sums := g.word("x"), g.sums()
	g.cover(g.word("n"), double.lanes(), len(sums), func(pieces []piece) {
		for i, p := range pieces {
			v := p.widen(x, g.precision)
			g.VFMADD231PD(v, v, sums[i])
		}
	})
	g.returnTotal(sums, double)
}

func axpy(g *gen) {
	g.begin("Axpy", "(a T, x, y *T, n int)")
	a, x, y := g.broadcast(g.parameter("a")), g.word("x"), g.word("y")
	g.cover(g.word("n"), g.lanes(), 4, func(pieces []piece) {
		for _, p := range pieces {
			v := p.read(y, g.precision)
			g.op("VFMADD231P?", p.operand(x, g.precision), a, v)
			p.write(v, y, g.precision)
		}
	})
	g.end()
}

func scale(g *gen) {
	g.begin("Scale", "(a T, x, y *T, n int)")
	a, x, y := g.broadcast(g.parameter("a")), g.word("x"), g.word("y")
	g.cover(g.word("n"), g.lanes(), 4, func(pieces []piece) {
		for _, p := range pieces {
			v := g.YMM()
			g.op("VMULP?", p.operand(x, g.precision), a, v)
			p.write(v, y, g.precision)
		}
	})
	g.end()
}

// indexedRow is the address of row index[j] of a matrix.
func (g *gen) indexedRow(matrix, index, j, rowBytes reg.Register) reg.Register {
	row := g.GP64()
	g.MOVLQSX(Mem{Base: index, Index: j, Scale: 4}, row)
	g.IMULQ(rowBytes, row)
	g.ADDQ(matrix, row)
	return row
}

// residual keeps a strip of r in registers while all the atoms pass by.
func residual(g *gen) {
	g.begin("Residual", "(r, y *T, n int, D *T, index *int32, value *T, count int) float64")
	r, y, n := g.word("r"), g.word("y"), g.word("n")
	D, index, value, count := g.word("D"), g.word("index"), g.word("value"), g.word("count")
	rowBytes, sums := g.bytes(n), g.sums()
	g.cover(n, g.lanes(), 8, func(pieces []piece) {
		strip := make([]reg.VecVirtual, len(pieces))
		for i, p := range pieces {
			strip[i] = p.read(y, g.precision)
		}
		g.repeat(count, func(j reg.Register) {
			atom, weight := g.indexedRow(D, index, j, rowBytes), g.broadcast(g.element(value, j))
			for i, p := range pieces {
				if p.whole {
					g.op("VFNMADD231P?", p.of(atom, g.precision), weight, strip[i])
				} else {
					g.op("VFNMADD231S?", p.of(atom, g.precision), weight.AsX(), strip[i].AsX())
				}
			}
		})
		for i, p := range pieces {
			v := strip[i]
			p.write(v, r, g.precision)
			if g.precision == single {
				high := g.YMM()
				g.VEXTRACTF128(U8(1), v, high.AsX())
				g.VCVTPS2PD(high.AsX(), high)
				g.VFMADD231PD(high, high, sums[(i+2)%len(sums)])
				g.VCVTPS2PD(v.AsX(), v)
			}
			g.VFMADD231PD(v, v, sums[i%len(sums)])
		}
	})
	g.returnTotal(sums, double)
}

// scatter widens a strip of r once for all the rows that it is added to.
func scatter(g *gen) {
	const arguments = "r *T, n int, index *int32, weight *float64, count int)"
	g.begin("Scatter", "(Z *float64, "+arguments)
	g.scatterBy(func(sum, r, weight reg.VecVirtual) { g.VFMADD231PD(r, weight, sum) })

	g.begin("ScatterRounded", "(Z *int64, "+arguments)
	bits, shift := g.GP64(), g.YMM()
	g.MOVQ(U64(math.Float64bits(0x1.8p52)), bits)
	g.VMOVQ(bits, shift.AsX())
	g.VPBROADCASTQ(shift.AsX(), shift)
	g.scatterBy(func(sum, r, weight reg.VecVirtual) {
		term := g.YMM()
		g.VMOVAPD(shift, term)
		g.VFMADD231PD(r, weight, term)
		g.VPSUBQ(shift, sum, sum)
		g.VPADDQ(term, sum, sum)
	})
}

// scatterBy emits a scatter into rows of 8-byte numbers, with the given way to add a term.
func (g *gen) scatterBy(add func(sum, r, weight reg.VecVirtual)) {
	Z, r, n := g.word("Z"), g.word("r"), g.word("n")
	index, weight, count := g.word("index"), g.word("weight"), g.word("count")
	rowBytes := g.GP64()
	g.IMUL3Q(U8(double.size), n, rowBytes)
	g.cover(n, double.lanes(), 8, func(pieces []piece) {
		strip := make([]reg.VecVirtual, len(pieces))
		for i, p := range pieces {
			strip[i] = p.widen(r, g.precision)
		}
		g.repeat(count, func(j reg.Register) {
			row, w := g.indexedRow(Z, index, j, rowBytes), g.YMM()
			g.VBROADCASTSD(Mem{Base: weight, Index: j, Scale: 8}, w)
			for i, p := range pieces {
				v := p.read(row, double)
				add(v, strip[i], w)
				p.write(v, row, double)
			}
		})
	})
	g.end()
}

func prefetch(g *gen) {
	g.begin("Prefetch", "(x *T, n int)")
	x, at := g.word("x"), g.zero()
	g.stride(at, g.address(Mem{Base: g.word("n"), Disp: 2*g.lanes() - 1}), 2*g.lanes(), func() {
		g.PREFETCHT0(g.element(x, at))
	})
	g.RET()
}

// cast converts from the other precision.
func cast(g *gen) {
	g.begin("Cast", "(to, from *T, n int)")
	to, from := g.word("to"), g.word("from")
	g.cover(g.word("n"), double.lanes(), 4, func(pieces []piece) {
		for _, p := range pieces {
			if g.precision == double {
				p.write(p.widen(from, single), to, double)
				continue
			}
			v := p.read(from, double)
			if g.VCVTPD2PSY(v, v.AsX()); p.whole {
				g.VMOVUPS(v.AsX(), p.of(to, single))
			} else {
				p.write(v, to, single)
			}
		}
	})
	g.end()
}
