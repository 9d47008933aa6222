//go:build !noasm

package bytedot

import (
	"testing"

	"example.com/cksvd/blas"
)

func TestCosinesWithoutVNNI(t *testing.T) {
	if blas.Tier() != "avx2" {
		t.Skip("this CPU lacks AVX2")
	}
	inUse := cosines
	defer func() { cosines = inUse }()
	cosines = cosinesAVX2
	checkCosines(t)
}
