package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	vectorBytes = 32   // in AVX2
	lineBytes   = 64   // and a vector of AVX-512
	greaterThan = 0x1e // a predicate of VCMPP
	atLeast     = 0x1d // another
)

// precision is the type T of a kernel.
type precision struct {
	size    int    // in bytes
	float   string // ends the name of a floating-point instruction
	integer string // ends that of an integer instruction on lanes as wide
}

var single, double = precision{4, "S", "D"}, precision{8, "D", "Q"}

func (p precision) lanes() int { return vectorBytes / p.size }

// gen writes one kernel in one precision.
type gen struct {
	*build.Context
	precision
	wide   bool // AVX-512, which only the product and the passes over the atoms can write
	labels int
}

// wide is the AVX-512 form of a kernel, which gives the same bits.
func wide(kernel func(*gen)) func(*gen) {
	return func(g *gen) {
		g.wide = true
		kernel(g)
	}
}

// once is a kernel whose single form serves both precisions.
func once(kernel func(*gen)) func(*gen) {
	return func(g *gen) {
		if g.precision == single {
			kernel(g)
		}
	}
}

func (g *gen) register() reg.VecVirtual {
	if g.wide {
		return g.ZMM()
	}
	return g.YMM()
}

func (g *gen) registerBytes() int {
	if g.wide {
		return lineBytes
	}
	return vectorBytes
}

// begin opens the function name32 or name64, with Wide after the name for AVX-512. In its signature, T is the precision.
func (g *gen) begin(name, signature string) {
	bits := fmt.Sprint(8 * g.size)
	if g.wide {
		name += "Wide"
	}
	g.open(name+bits, strings.ReplaceAll(signature, "T", "float"+bits))
}

func (g *gen) open(name, signature string) {
	g.Function(name)
	g.Attributes(attr.NOSPLIT)
	g.SignatureExpr("func" + signature)
}

func (g *gen) end() {
	g.VZEROUPPER()
	g.RET()
}

// op emits the instruction of that name, in which ? stands for the precision's
// floating-point letter and # for its integer letter.
func (g *gen) op(name string, operands ...Op) {
	name = strings.NewReplacer("?", g.float, "#", g.integer).Replace(name)
	arguments := make([]reflect.Value, len(operands))
	for i, o := range operands {
		arguments[i] = reflect.ValueOf(o)
	}
	reflect.ValueOf(g.Context).MethodByName(name).Call(arguments)
}

// label returns a new label, yet to be placed.
func (g *gen) label(name string) LabelRef {
	g.labels++
	return LabelRef(fmt.Sprint(name, g.labels))
}

func (g *gen) place(l LabelRef) { g.Label(string(l)) }

// repeat emits body count times over, which may be none.
func (g *gen) repeat(count Op, body func(j reg.Register)) {
	j, again, done := g.zero(), g.label("next"), g.label("done")
	g.CMPQ(j, count)
	g.JGE(done)
	g.place(again)
	body(j)
	g.INCQ(j)
	g.CMPQ(j, count)
	g.JLT(again)
	g.place(done)
}

// stride emits body for as long as step more units lie between at and end, and
// advances at.
func (g *gen) stride(at reg.Register, end Op, step int, body func()) {
	ahead, again, test := g.GP64(), g.label("strip"), g.label("more")
	g.JMP(test)
	g.place(again)
	body()
	g.ADDQ(U32(step), at)
	g.place(test)
	g.LEAQ(Mem{Base: at, Disp: step}, ahead)
	g.CMPQ(ahead, end)
	g.JLE(again)
}

func (g *gen) zero() reg.GPVirtual {
	r := g.GP64()
	g.XORL(r.As32(), r.As32())
	return r
}

func (g *gen) load(from Op) reg.GPVirtual {
	r := g.GP64()
	g.MOVQ(from, r)
	return r
}

func (g *gen) address(m Mem) reg.GPVirtual {
	r := g.GP64()
	g.LEAQ(m, r)
	return r
}

// word loads a parameter that is an int or a pointer.
func (g *gen) word(name string) reg.Register { return g.Load(g.Param(name), g.GP64()) }

func (g *gen) base(slice string) reg.Register   { return g.Load(g.Param(slice).Base(), g.GP64()) }
func (g *gen) length(slice string) reg.Register { return g.Load(g.Param(slice).Len(), g.GP64()) }

// parameter is where a scalar argument lies.
func (g *gen) parameter(name string) Mem {
	basic, err := g.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// result returns the low lane of v.
func (g *gen) result(v reg.VecVirtual, p precision) {
	basic, err := g.ReturnIndex(0).Resolve()
	if err != nil {
		panic(err)
	}
	g.op("VMOVS"+p.float, v.AsX(), basic.Addr)
}

// element is base[i].
func (g *gen) element(base, i reg.Register) Mem {
	return Mem{Base: base, Index: i, Scale: uint8(g.size)}
}

// bytes is count numbers in bytes.
func (g *gen) bytes(count Op) reg.GPVirtual {
	r := g.GP64()
	g.IMUL3Q(U8(g.size), count, r)
	return r
}

func (g *gen) zeros() reg.VecVirtual {
	v := g.register()
	g.VXORPS(v, v, v)
	return v
}

func (g *gen) vector(from Mem) reg.VecVirtual {
	v := g.register()
	g.VMOVUPS(from, v)
	return v
}

func (g *gen) scalar(from Mem) reg.VecVirtual {
	v := g.XMM()
	g.op("VMOVS?", from, v)
	return v
}

func (g *gen) broadcast(from Op) reg.VecVirtual {
	v := g.register()
	g.op("VBROADCASTS?", from, v)
	return v
}

// fold leaves in every lane of v what the instruction makes of all its lanes.
func (g *gen) fold(v reg.VecVirtual, p precision, instruction string) {
	other := g.register()
	if g.wide {
		g.VSHUFF32X4(U8(0b01_00_11_10), v, v, other)
		g.op(instruction, other, v, v)
		g.VSHUFF32X4(U8(0b10_11_00_01), v, v, other)
	} else {
		g.VPERM2F128(U8(1), v, v, other)
	}
	g.op(instruction, other, v, v)
	g.VPERMILPS(U8(0b01_00_11_10), v, other)
	g.op(instruction, other, v, v)
	if p == single {
		g.VPERMILPS(U8(0b10_11_00_01), v, other)
		g.op(instruction, other, v, v)
	}
}
