package main

import (
	"slices"
	"strings"
	"testing"
)

func TestMoreAtomsThanAGramMatrixAllows(t *testing.T) {
	f := newFolder(t)
	const train = "train y.h5 --atoms 33000 --init random --sparsity 3 --iters 2 "
	f.mustRun(train+"--out one.h5 --threads 1", "by shortlist")
	f.mustRun(train + "--out three.h5 --ranks 3 --threads 2")
	f.expectSameBits("three.h5", "one.h5")
	f.mustRun("encode y.h5 --dict one.h5 --out codes.h5", "by shortlist")
	f.mustRun("decode codes.h5 --dict one.h5 --out rebuilt.h5")
	// Each sample has had atoms to itself.
	f.expectClose("the rebuilt samples", f.array("rebuilt.h5", "/Y"), f.array("y.h5", "/Y"), 0.3)
	f.mustRefuse("score y.h5 --dict one.h5 --coder ormp", "32768", "--coder shortlist")
	f.mustRefuse("train y.h5 --atoms 262145 --sparsity 3 --out m.h5", "262144")
}

func TestTheDimHasASayInTheDefaultCoder(t *testing.T) {
	f := newFolder(t)
	f.writeShard("wide.h5", 256, gaussian(20*256, 1))
	const train = " --atoms 4096 --init random --replace off --sparsity 32 --iters 0 --out m.h5"
	f.mustRun("train wide.h5"+train, "by shortlist")
	for range 2 {
		f.mustRun("train y.h5 --checkpoint ckpt"+train, "by ormp")
	}
}

func TestARunThatBeganWithORMPGoesOnWithIt(t *testing.T) {
	f := newFolder(t)
	const train = "train y.h5 --atoms 16384 --init random --replace off --sparsity 1 --checkpoint ckpt "
	f.mustRun(train + "--coder ormp --iters 0 --out first.h5")
	f.mustRefuse(train+"--coder shortlist --iters 0 --out second.h5", "--coder was ormp")
	f.mustRun(train+"--iters 0 --out second.h5", "going on by ormp")
	if first, second := f.model("first.h5"), f.model("second.h5"); !strings.Contains(string(second.Config), `"ormp"`) || !slices.Equal(first.Final.RMSE, second.Final.RMSE) {
		t.Errorf("the error went from %v to %v, with %s", first.Final.RMSE, second.Final.RMSE, second.Config)
	}
}
