package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/io/array/arraytest"
)

func TestDecodeHasTheReportedErrorAtAnyOffset(t *testing.T) {
	const rows, dim = 600, 8
	f := newFolder(t)
	for _, c := range []struct {
		offset        float64
		train, encode string
	}{
		{1e7, "--center", ""}, {1e7, "--center-features", ""}, {-1e9, "--center --center-features --normalize", "--ranks 2"},
		{3e5, "--center", "--checkpoint saved --ranks 2 --compression gzip"}, {5, "--center --center-features", ""},
	} {
		Y, weights := gaussian(rows*dim, 1), gaussian(rows, 2)
		for i := range Y {
			Y[i] = c.offset + weights[i/dim]*math.Sin(float64(i%dim)) + 0.01*Y[i]
		}
		f.check(arraytest.Write(f.path("y.npy"), []int{rows, dim}, Y))
		f.mustRun("train y.npy --out m.h5 --atoms 2 --sparsity 1 --iters 5 " + c.train)
		reported := f.reportedError("encode y.npy --dict m.h5 --out codes.h5 " + c.encode)
		for _, out := range []string{"rows.h5", "rows.npy"} {
			f.mustRun("decode codes.h5 --dict m.h5 --out " + out)
			if got := floats.Distance(f.array(out, ""), Y, 2) / math.Sqrt(rows*dim); !(reported < 0.05 && math.Abs(got/reported-1) < 0.005) {
				t.Errorf("%+v: %s has an error of %g, and encode reported %g", c, out, got, reported)
			}
			if narrow := strings.Contains(f.mustRun("inspect "+out).stdout, "float32"); narrow != (c.offset == 5) {
				t.Errorf("%+v: that %s is float32 is %t", c, out, narrow)
			}
		}
	}
}

func TestAllPartsRoundAsOneFileDoes(t *testing.T) {
	const rows, dim = 60, 4
	f, Y := newFolder(t), gaussian(rows*dim, 1)
	floats.AddConst(1e7, Y[:dim]) // only the first part has a mean that float32 would spoil
	f.writeShard("y.npy", dim, Y)
	f.writeIdentity("d.npy", dim)
	for _, out := range []string{"codes.h5", "codes-{rank}.h5 --ranks 2"} {
		f.mustRun("encode y.npy --dict d.npy --sparsity 1 --precision f32 --center --out " + out)
		f.mustRun("decode --dict d.npy --out rows-" + out + " " + strings.Fields(out)[0])
	}
	f.expectClose("the means", slices.Concat(f.array("codes-0.h5", "mean"), f.array("codes-1.h5", "mean")), f.array("codes.h5", "mean"), 0)
	f.expectClose("the rows", slices.Concat(f.array("rows-codes-0.h5", "Y"), f.array("rows-codes-1.h5", "Y")), f.array("rows-codes.h5", "Y"), 0)
}

func TestImagesKeepTheirDetailOnAnOffset(t *testing.T) {
	f, image := newFolder(t), gaussian(12*10, 1)
	floats.AddConst(1e7, image)
	f.check(arraytest.Write(f.path("scan.npy"), []int{12, 10}, image))
	f.writeIdentity("d.npy", 4)
	for _, cut := range []string{"", "--keep-mean"} {
		f.mustRun("patches scan.npy --out p --size 2 --ordered " + cut)
		f.mustRun("encode p --dict d.npy --sparsity 4 --coder omp --precision f32 --center --out codes.h5")
		f.mustRun("decode codes.h5 --dict d.npy --out back")
		f.expectClose("the image "+cut, f.array("back/scan.npy", ""), image, 1e-5)
		f.mustRun("decode codes.h5 --dict d.npy --out rows.h5")
		f.expectClose("the first patch "+cut, f.array("rows.h5", "Y")[:4], []float64{image[0], image[1], image[10], image[11]}, 1e-5)
	}
}

func TestSkippedPatchesTakeNoPart(t *testing.T) {
	const side, hole = 12, 5*12 + 6
	f := newFolder(t)
	for _, c := range [][2]string{{"--keep-mean", ""}, {"", "--ranks 3"}, {"--keep-mean --shards 2", "--center --checkpoint saved"}} {
		image := gaussian(side*side, 1)
		floats.AddConst(100, image)
		image[hole] = math.NaN()
		f.check(arraytest.Write(f.path("scan.npy"), []int{side, side}, image))
		f.writeIdentity("d.npy", 9)
		f.mustRun("patches scan.npy --out p --size 3 --ordered " + c[0])
		f.mustRun("encode p --dict d.npy --sparsity 9 --coder omp --missing skip --out codes.h5 " + c[1])
		f.mustRun("decode codes.h5 --dict d.npy --out back")
		_, got := levelsOf(t, f.path("back/scan.npy"))
		if !math.IsNaN(got[hole]) {
			t.Errorf("%q: the pixel that no patch covers is %g", c, got[hole])
		}
		got[hole], image[hole] = 0, 0
		f.expectClose(c[0]+c[1], got, image, 1e-4)
	}
}
