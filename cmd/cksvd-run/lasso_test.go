package main

import "testing"

func TestTheLassoTakesMoreAtomsThanAGramMatrixAllows(t *testing.T) {
	f := newFolder(t)
	const train = "train y.h5 --atoms 33000 --init random --replace off --lambda 0.05 "
	f.mustRun(train + "--iters 2 --out one.h5 --threads 1")
	f.mustRun(train + "--iters 1 --out three.h5 --ranks 2 --checkpoint ckpt")
	f.mustRun(train+"--iters 2 --out three.h5 --ranks 3 --threads 2 --checkpoint ckpt", "resuming")
	f.expectSameBits("three.h5", "one.h5")
	f.mustRun("encode y.h5 --dict one.h5 --out codes.h5")
	f.mustRun("decode codes.h5 --dict one.h5 --out rebuilt.h5")
	f.expectClose("the rebuilt samples", f.array("rebuilt.h5", "/Y"), f.array("y.h5", "/Y"), 0.1)
	f.mustRefuse("score y.h5 --dict one.h5 --solver homotopy", "32768", "--solver sweeps")
	f.mustRefuse("score y.h5 --dict one.h5 --max-error 0.1", "32768", "--max-error")
}

func TestTooManyAtomsForACoderAreNotBlamedOnMemory(t *testing.T) {
	f := newFolder(t)
	f.mustRun("train y.h5 --atoms 262144 --init random --lambda 5 --iters 0 --out model.h5")
	f.mustRefuse("score y.h5 --dict model.h5 --coder omp --sparsity 2", "32768", "--coder shortlist")
}
