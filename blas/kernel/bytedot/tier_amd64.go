//go:build !noasm

package bytedot

import (
	"github.com/klauspost/cpuid/v2"

	"example.com/cksvd/blas"
)

func init() {
	if blas.Tier() != "avx2" {
		return
	}
	cosines, keepBest = cosinesAVX2, keepBestAVX2
	single, double = rounder[float32]{largest32, roundEntries32}, rounder[float64]{largest64, roundEntries64}
	if cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512BW, cpuid.AVX512VNNI) {
		cosines = cosinesVNNI
	}
}

func cosinesAVX2(c []float32, cStride int, a []int32, stride, rows int, b []int32, panels, depth int)
func cosinesVNNI(c []float32, cStride int, a []int32, stride, rows int, b []int32, panels, depth int)
func keepBestAVX2(best, tags []int32, cosines []float32, mask uint32, scale float32)
func largest32(v []float32) float32
func largest64(v []float64) float64
func roundEntries32(entries []byte, v []float32, scale float32) (sum, squares, own int)
func roundEntries64(entries []byte, v []float64, scale float64) (sum, squares, own int)
