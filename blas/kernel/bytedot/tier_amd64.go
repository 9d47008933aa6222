//go:build !noasm

package bytedot

import "example.com/cksvd/blas"

func init() {
	if blas.Tier() == "avx2" {
		cosines, keepBest = cosinesAVX2, keepBestAVX2
	}
}

func cosinesAVX2(c []float32, cStride int, a []int32, stride, rows int, b []int32, panels, depth int)
func keepBestAVX2(best, tags []int32, cosines []float32, mask uint32, scale float32)
