package main

import (
	"fmt"
	"testing"
)

const (
	goldenShards = "golden/shard-*.h5"
	goldenTrain  = "train " + goldenShards + " --init golden/init.h5 --iters 2 "
	goldenPaper  = goldenTrain + "--preset paper --power-iters 4 --consensus-iters 3 --out site-{rank}.h5 "
)

var goldenCoders = []struct {
	name, flags string
	tolerance   float64
}{
	{"omp", "--coder omp --sparsity 3", 1e-8},
	{"ormp", "--coder ormp --sparsity 3", 1e-8},
	{"lars", "--coder lars --sparsity 3", 1e-8},
	{"lasso", "--coder lasso --lambda 0.15", 1e-6},
}

// expectGoldenSites compares the four models of goldenPaper with the reference's.
func (f folder) expectGoldenSites(coder, topology string, tolerance float64) {
	f.t.Helper()
	var got []float64
	for rank := range 4 {
		got = append(got, f.model(fmt.Sprintf("site-%d.h5", rank)).D...)
	}
	dataset := "/paper/" + coder + "/" + topology
	f.expectClose(dataset, got, f.array("golden/expected.h5", dataset), tolerance)
}

func TestPaperOverTCPMatchesTheReference(t *testing.T) {
	f := newFolder(t)
	for _, coder := range goldenCoders {
		for _, topology := range []string{"ring", "line"} {
			f.mustRun(goldenPaper + coder.flags + " --ranks 4 --topology " + topology)
			f.expectGoldenSites(coder.name, topology, coder.tolerance)
		}
	}
}

func TestPaperOnSeparateSitesMatchesTheReference(t *testing.T) {
	f := newFolder(t)
	f.writeText("edges", "0 1\n1 2\n2 3\n")
	line := "train golden/shard-{rank}.h5" + goldenPaper[len("train "+goldenShards):] + "--sparsity 3 --topology edges --share-samples on"
	for _, site := range f.startSites(4, line) {
		site.wait().expect(t, 0, "samples per second")
	}
	f.expectGoldenSites("omp", "line", 1e-8)
}

func TestKSVDMatchesTheReference(t *testing.T) {
	f := newFolder(t)
	for _, coder := range goldenCoders {
		for _, layout := range []string{"", " --ranks 3 --topology line"} {
			f.mustRun(goldenTrain + "--preset ksvd --out model.h5 " + coder.flags + layout)
			f.expectClose(coder.name+layout, f.model("model.h5").D, f.array("golden/expected.h5", "/ksvd/"+coder.name), coder.tolerance)
		}
	}
}

func TestEncodeMatchesTheReference(t *testing.T) {
	f := newFolder(t)
	for _, coder := range goldenCoders {
		for _, layout := range []string{"", " --ranks 3 --compression zstd"} {
			f.mustRun("encode " + goldenShards + " --dict golden/init.h5 --out codes.h5 " + coder.flags + layout)
			f.expectClose(coder.name+layout, f.denseCodes("codes.h5"), f.array("golden/expected.h5", "/codes/"+coder.name), coder.tolerance)
		}
	}
	if left := f.glob(".*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
}
