package main

import (
	"math"
	"slices"
	"syscall"
	"testing"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store/storetest"
)

// denseCodes reads a codes file as samples × atoms.
func (f folder) denseCodes(name string) []float64 {
	f.t.Helper()
	const atoms = 20 // as in golden/init.h5
	data, indices, starts := f.array(name, "/X/data"), f.array(name, "/X/indices"), f.array(name, "/X/indptr")
	dense := make([]float64, (len(starts)-1)*atoms)
	for row := range len(starts) - 1 {
		first, end := int(starts[row]), int(starts[row+1])
		if !slices.IsSorted(indices[first:end]) {
			f.t.Fatalf("%s: the indices of row %d are %v", name, row, indices[first:end])
		}
		for i := first; i < end; i++ {
			dense[row*atoms+int(indices[i])] = data[i]
		}
	}
	return dense
}

func TestEncodeUsesTheStoredCoderAndCenters(t *testing.T) {
	f := newFolder(t)
	Y := gaussian(600*12, 2)
	for i := range Y {
		Y[i] += float64(i / 12)
	}
	f.writeShard("offset.h5", 12, Y)
	f.mustRun("train offset.h5 --out model.h5 --atoms 20 --lambda 0.1 --center --precision f64 --iters 3")
	var summary struct{ RMSE float64 }
	f.mustRun("encode offset.h5 --dict model.h5 --out codes.h5 --ranks 2 --json", "lasso, lambda 0.1, centered").decode(t, &summary)

	D, X, means := f.model("model.h5").D, f.denseCodes("codes.h5"), f.array("codes.h5", "/mean")
	squares := 0.0
	for i, y := range Y {
		y -= means[i/12]
		for k := range 20 {
			y -= X[i/12*20+k] * D[k*12+i%12]
		}
		squares += y * y
	}
	f.expectClose("the error of X·D + mean", []float64{math.Sqrt(squares / float64(len(Y)))}, []float64{summary.RMSE}, 1e-9)
	if summary.RMSE > 0.2 {
		t.Errorf("the error is %v on samples of deviation 1", summary.RMSE)
	}
}

func TestEncodeOnRanksWithTheirOwnFiles(t *testing.T) {
	f := newFolder(t)
	Y := f.array("y.h5", "")
	f.writeShard("part-0.h5", 12, nil)
	f.writeShard("part-1.h5", 12, Y[:100*12])
	f.writeShard("part-2.h5", 12, Y[100*12:])
	const flags = " --dict golden/init.h5 --mean-sparsity 2.5"
	f.mustRun("encode y.h5 --out whole.h5" + flags)
	f.mustRun("encode part-{rank}.h5 --out joined.h5 --ranks 3" + flags)
	for _, site := range f.startSites(3, "encode part-{rank}.h5 --out codes-{rank}.h5"+flags) {
		site.wait().expect(t, 0)
	}
	want := f.denseCodes("whole.h5")
	f.expectClose("one file", f.denseCodes("joined.h5"), want, 1e-12)
	f.expectClose("a file a site", append(f.denseCodes("codes-1.h5"), f.denseCodes("codes-2.h5")...), want, 1e-12)
	f.expectClose("non-zeros", []float64{float64(len(f.array("whole.h5", "/X/data")))}, []float64{1500}, 15)
}

func TestEncodeRefusals(t *testing.T) {
	f := newFolder(t)
	f.writeShard("wide.h5", 13, gaussian(13*20, 1))
	const dict = " --dict golden/init.h5 "
	f.mustRefuse("encode y.h5 --out codes.h5"+dict, "sparsity", "init.h5")
	f.mustRefuse("encode y.h5 --out codes.h5 --sparsity 21"+dict, "21", "20")
	f.mustRefuse("encode wide.h5 --out codes.h5 --sparsity 2 --ranks 2"+dict, "wide.h5", "13", "init.h5", "12")
	f.mustRefuse("encode y.h5 --out golden/init.h5 --sparsity 2"+dict, "input")
	f.mustRefuse("encode y.h5 --out codes.h5 --sparsity 2 --dict y.h5", "y.h5", "/D")
	f.sites(1)
	f.mustRefuse("encode y.h5 --out codes.h5 --sparsity 2 --rank 0 --peers peers --secret-file secret"+dict, "{rank}")
	if left := append(f.glob("codes.h5"), f.glob(".*")...); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

// startLongEncode gives rank 0 nothing to do, and rank 1 minutes of coding without an exchange.
func (f folder) startLongEncode(flags string) *process {
	const dim, atoms, rows = 256, 512, 1000
	f.check(ckio.WriteModel(storetest.At(f.path("wide.h5")), &ckio.Model{Atoms: atoms, Dim: dim, D: gaussian(atoms*dim, 1)}))
	f.writeShard("long-0.h5", dim, nil)
	f.writeShard("long-1.h5", dim, gaussian(rows*dim, 2))
	line := "encode --dict wide.h5 --out codes.h5 --coder lars --sparsity 200 --ranks 2 --threads 1 " + flags
	for range 100 {
		line += " long-{rank}.h5"
	}
	p := f.start(line)
	p.awaitLog("coding 100000 samples")
	return p
}

func TestInterruptedEncodeLeavesNothing(t *testing.T) {
	f := newFolder(t)
	p := f.startLongEncode("")
	p.await("unfinished files", func() bool { return len(f.glob(".*.tmp")) == 2 })
	p.signal(syscall.SIGINT)
	p.wait().expectError(t, 130, "SIGINT")
	if left := append(f.glob("codes.h5"), f.glob(".*")...); left != nil {
		t.Errorf("left behind: %v", left)
	}
}
