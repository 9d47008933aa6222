package main

import (
	"fmt"
	"math/bits"

	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file holds what every pass over the atoms shares. A pass covers rows that
// are a whole number of cache lines long, so it has no tail.

// fields addresses a Go struct by the offsets that the compiler puts in go_asm.h.
// A slice field stands for its pointer.
func (g *gen) fields(typeName string, p reg.Register) func(string) Mem {
	return func(field string) Mem {
		return Mem{Symbol: Symbol{Name: fmt.Sprintf("%s%d_%s", typeName, 8*g.size, field)}, Base: p}
	}
}

// strip is a run of vectors at one place in every row.
type strip struct {
	at    reg.Register // in bytes
	count int
	bytes int // of a vector
}

func (g *gen) strip(at reg.Register, lines int) strip {
	return strip{at, lines * lineBytes / g.registerBytes(), g.registerBytes()}
}

func (s strip) in(row reg.Register, i int) Mem {
	return Mem{Base: row, Index: s.at, Scale: 1, Disp: i * s.bytes}
}

// strips emits body over rows of the given length in bytes. Four lines keep
// both FMA units busy; eight were slower in AVX-512.
func (g *gen) strips(length Op, body func(strip)) {
	at := g.zero()
	for _, lines := range []int{4, 1} {
		g.stride(at, length, lines*lineBytes, func() { body(g.strip(at, lines)) })
	}
}

// prefetch asks for a row well ahead, if it is long enough to gain by that.
func (g *gen) prefetch(s strip, row, rowBytes reg.Register) {
	if s.count*s.bytes == lineBytes {
		return
	}
	short := g.label("short")
	g.CMPQ(rowBytes, U32(4096))
	g.JLT(short)
	for i := 0; i < s.count; i += lineBytes / s.bytes {
		g.PREFETCHT0(s.in(row, i).Offset(1024))
	}
	g.place(short)
}

// subtractRows returns a strip of base − Σⱼ weight[j]·rows[j] over j < count.
func (g *gen) subtractRows(s strip, base reg.Register, rows Op, rowBytes, weight, count reg.Register) []reg.VecVirtual {
	sum := make([]reg.VecVirtual, s.count)
	for i := range sum {
		sum[i] = g.vector(s.in(base, i))
	}
	g.prefetch(s, base, rowBytes) // doing so for the other rows too gained nothing
	row := g.load(rows)
	g.ADDQ(s.at, row)
	g.repeat(count, func(j reg.Register) {
		w := g.broadcast(g.element(weight, j))
		for i, v := range sum {
			g.op("VFNMADD231P?", Mem{Base: row, Disp: i * s.bytes}, w, v)
		}
		g.ADDQ(rowBytes, row)
	})
	return sum
}

// constants returns where to keep up to so many vectors: in aligned room on the stack, since
// AVX2 has no registers to spare.
func (g *gen) constants(count int) func(reg.VecVirtual) Op {
	if g.wide {
		return inRegister
	}
	next := Mem{Base: g.address(g.AllocLocal((count + 1) * vectorBytes).Offset(vectorBytes - 1))}
	g.ANDQ(I8(-vectorBytes), next.Base)
	return func(v reg.VecVirtual) Op {
		m := next
		g.VMOVUPS(v, m)
		next = m.Offset(vectorBytes)
		return m
	}
}

func inRegister(v reg.VecVirtual) Op { return v }

// allOnes is −1 in every integer lane.
func (g *gen) allOnes() reg.VecVirtual {
	v := g.zeros()
	if g.wide {
		g.VPTERNLOGD(U8(0xff), v, v, v)
	} else {
		g.VPCMPEQD(v, v, v)
	}
	return v
}

func (g *gen) signBits() reg.VecVirtual {
	v := g.allOnes()
	g.op("VPSLL#", U8(8*g.size-1), v, v)
	return v
}

// argmax finds the largest positive score of a pass and its place, at two
// instructions a vector. The low bits of each score are cleared, and the running
// maximum is raised by one for every vector that goes by: at the end those bits
// say how long ago the winner came, and of equal scores the earliest is largest.
type argmax struct {
	*gen
	best               reg.VecVirtual
	keep               Op // the bits of a score that count
	minusOne, minusTwo Op
	tagMask            Mem
}

// argmax ranks scores without the bits of signs, unless that is nil. store says where its constants live.
func (g *gen) argmax(tagMask Mem, signs Op, store func(reg.VecVirtual) Op) *argmax {
	keep, best, two := g.broadcast(tagMask), g.allOnes(), g.register()
	if signs != nil {
		g.VORPS(signs, keep, keep)
	}
	g.VXORPS(best, keep, keep)
	g.op("VPADD#", best, best, two)
	return &argmax{g, best, store(keep), store(g.allOnes()), store(two), tagMask}
}

// maximum names the instruction that compares scores. As integers, float32 scores
// can use every vector unit; AVX2 has no such instruction for 64 bits.
func (a *argmax) maximum() string {
	if a.precision == single {
		return "VPMAXSD"
	}
	if a.wide {
		return "VPMAXSQ"
	}
	return "VMAXPD"
}

// offer takes in a strip, in pairs to halve the chain through best.
func (a *argmax) offer(s strip, score func(i int) reg.VecVirtual) {
	for i := 0; i < s.count; i += 2 {
		first := score(i)
		a.VANDPS(a.keep, first, first)
		if s.count == 1 {
			a.op("VPSUB#", a.minusOne, a.best, a.best)
			a.op(a.maximum(), first, a.best, a.best)
			return
		}
		a.op("VPSUB#", a.minusOne, first, first)
		second := score(i + 1)
		a.VANDPS(a.keep, second, second)
		a.op(a.maximum(), second, first, first)
		a.op("VPSUB#", a.minusTwo, a.best, a.best)
		a.op(a.maximum(), first, a.best, a.best)
	}
}

// winner is the place of the best score among width. It is in range even after a NaN.
func (a *argmax) winner(width Op) reg.GPVirtual {
	top, lane, age := a.register(), a.GP64(), a.GP64()
	a.VMOVAPS(a.best, top)
	a.fold(top, a.precision, a.maximum())
	a.VMOVD(top.AsX(), age.As32())
	if a.wide {
		equal := a.K()
		a.op("VPCMPEQ#", top, a.best, equal)
		a.KMOVW(equal, lane.As32())
	} else {
		a.op("VPCMPEQ#", top, a.best, top)
		a.op("VMOVMSKP?", top, lane.As32())
	}
	lanes := a.registerBytes() / a.size
	a.TZCNTL(lane.As32(), lane.As32())
	a.ANDQ(a.tagMask, age)
	a.SHLQ(U8(bits.TrailingZeros(uint(lanes))), age)
	k, first := a.load(width), a.zero()
	a.SUBQ(age, k)
	a.LEAQ(Mem{Base: k, Index: lane, Scale: 1, Disp: -lanes}, k)
	a.CMPQ(k, width)
	a.CMOVQCC(first, k)
	return k
}
