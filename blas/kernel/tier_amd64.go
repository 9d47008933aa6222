//go:build !noasm

package kernel

import (
	"example.com/cksvd/blas"
	"github.com/klauspost/cpuid/v2"
)

func init() {
	if blas.Tier() == "avx2" {
		if single, double = avx2(); hasAVX512 {
			useAVX512(&single, &double)
		}
	}
}

func avx2() (table[float32], table[float64]) {
	return table[float32]{
			omp32, ormp32, chooseOMP32, chooseORMP32, substitute32, advance32, strongest32, rank32, quantise32, shortlist16, fetch32,
			transpose32, scaleEach32, inverseRoots32, firstStrong32, multiply32, dots32,
		}, table[float64]{
			omp64, ormp64, chooseOMP64, chooseORMP64, substitute64, advance64, strongest64, rank32, quantise64, shortlist16, fetch64,
			transpose64, scaleEach64, inverseRoots64, firstStrong64, multiply64, dots64,
		}
}

var hasAVX512 = cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL)

// useAVX512 replaces the kernels that gain by it. Their results keep the same bits.
func useAVX512(s *table[float32], d *table[float64]) {
	s.multiply, s.advance, s.omp, s.ormp, s.chooseOMP, s.chooseORMP = multiplyWide32, advanceWide32, ompWide32, ormpWide32, chooseOMPWide32, chooseORMPWide32
	d.multiply, d.advance, d.omp, d.ormp, d.chooseOMP, d.chooseORMP = multiplyWide64, advanceWide64, ompWide64, ormpWide64, chooseOMPWide64, chooseORMPWide64
}

// These make the compiler write the offsets of their fields to go_asm.h.
type (
	pursuit32 Pursuit[float32]
	pursuit64 Pursuit[float64]
	path32    Path[float32]
	path64    Path[float64]
)

var _ = [...]any{(*pursuit32)(nil), (*pursuit64)(nil), (*path32)(nil), (*path64)(nil)}

func omp32(p, other *Pursuit[float32])
func omp64(p, other *Pursuit[float64])
func ormp32(p, other *Pursuit[float32])
func ormp64(p, other *Pursuit[float64])
func substitute32(p *Pursuit[float32])
func substitute64(p *Pursuit[float64])
func advance32(p *Path[float32], base []float32, s int, scale, offsetStep, slopeStep float32) int
func advance64(p *Path[float64], base []float64, s int, scale, offsetStep, slopeStep float64) int
func strongest32(c []float32, tagMask int, signs float32) int
func strongest64(c []float64, tagMask int, signs float64) int
func dots32(sums, a []float32, aStride int, b []float32, start []int, n int)
func dots64(sums, a []float64, aStride int, b []float64, start []int, n int)
func rank32(ranks, index []int32)
func quantise32(to []int16, from []float32, scale float32)
func quantise64(to []int16, from []float64, scale float64)
func shortlist16(found []int32, scores, base, rows []int16, index []int32, weight []int16, window int16, next *int16) int
func fetch32(row []float32, index []int32)
func fetch64(row []float64, index []int32)
func transpose32(to []float32, toStride int, from []float32, fromStride, rows, columns int)
func transpose64(to []float64, toStride int, from []float64, fromStride, rows, columns int)
func multiply32(c []float32, cStride int, a []float32, aStride, rows int, b []float32, panels, depth int, add bool)
func multiply64(c []float64, cStride int, a []float64, aStride, rows int, b []float64, panels, depth int, add bool)
func multiplyWide32(c []float32, cStride int, a []float32, aStride, rows int, b []float32, panels, depth int, add bool)
func multiplyWide64(c []float64, cStride int, a []float64, aStride, rows int, b []float64, panels, depth int, add bool)
func chooseOMP32(p *Pursuit[float32], row []float32) int
func chooseOMP64(p *Pursuit[float64], row []float64) int
func chooseORMP32(p *Pursuit[float32], row []float32) int
func chooseORMP64(p *Pursuit[float64], row []float64) int
func scaleEach32(to, x, scale []float32, factor float32)
func scaleEach64(to, x, scale []float64, factor float64)
func inverseRoots32(x []float32, least float32) float32
func inverseRoots64(x []float64, least float64) float64
func firstStrong32(c []float32, bar, signs float32) int
func firstStrong64(c []float64, bar, signs float64) int
func ompWide32(p, other *Pursuit[float32])
func ompWide64(p, other *Pursuit[float64])
func ormpWide32(p, other *Pursuit[float32])
func ormpWide64(p, other *Pursuit[float64])
func advanceWide32(p *Path[float32], base []float32, s int, scale, offsetStep, slopeStep float32) int
func advanceWide64(p *Path[float64], base []float64, s int, scale, offsetStep, slopeStep float64) int
func chooseOMPWide32(p *Pursuit[float32], row []float32) int
func chooseOMPWide64(p *Pursuit[float64], row []float64) int
func chooseORMPWide32(p *Pursuit[float32], row []float32) int
func chooseORMPWide64(p *Pursuit[float64], row []float64) int
