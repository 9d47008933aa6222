package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/theory/planted"
	"example.com/cksvd/internal/job"
)

func TestStainsComeOutPositiveForEverySeed(t *testing.T) {
	f := reportedFolder(t)
	for seed := range 5 {
		f.mustRun(fmt.Sprint("train density.npy --out m.h5 --atoms 2 --lambda 0.1 --positive both --seed ", seed+1), "positive codes, positive atoms")
		if D := f.model("m.h5").D; floats.Min(D) < 0 || floats.Dot(D[:3], D[3:]) > 0.95 {
			t.Errorf("seed %d gives the atoms %v", seed+1, D)
		}
	}
	f.mustRun("encode pixel.npy --dict stains.npy --out c.h5 --lambda 0.01 --positive codes")
	f.expectClose("the pixel's code", f.denseCodes("c.h5")[:2], []float64{1.0478, 0}, 1e-4)
}

func TestConstraintsAreRecordedAndInherited(t *testing.T) {
	f := newFolder(t)
	const train = "train y.h5 --atoms 16 --lambda 0.1 --lambda2 0.2 --positive both --missing mask --out m.h5 --checkpoint ckpt --iters 2 "
	const coding = "lambda 0.1, lambda2 0.2, positive codes, "
	f.mustRun(train + "--ranks 2")
	f.mustRun("train y.h5 --init m.h5 --atoms 20 --iters 1 --out grown.h5", "20 atoms", coding+"positive atoms, missing cells masked")
	f.mustRun("encode y.h5 --dict grown.h5 --out c.h5", "20 atoms", coding+"missing cells masked")
	if floats.Min(f.array("c.h5", "/X/data")) < 0 || floats.Min(f.model("grown.h5").D) < 0 {
		t.Error("a code or an atom is negative")
	}
	f.mustRun("encode y.h5 --dict m.h5 --out c.h5 --positive none --lambda2 0 --missing refuse", "lambda 0.1, f32")
	f.mustRun("score y.h5 --dict m.h5 --sparsity 2", "omp, sparsity 2, positive codes")

	f.mustRefuse(train+"--positive codes --missing skip", "--positive atoms was true", "--missing was mask")
	f.mustRefuse(train+"--center", "--positive both", "--center")
	f.mustRefuse(train+"--positive yes", "--positive", "codes")
	f.mustRefuse(train+"--missing zero", "zero", "mask")
	f.mustRefuse(smallTrain+"--out m.h5 --lambda2 1", "--lambda2 needs --lambda")
	f.mustRefuse("encode y.h5 --dict m.h5 --out c.h5 --positive atoms", "--positive atoms", "train")
	for _, flag := range []string{"--positive codes", "--lambda2 1", "--missing mask"} {
		f.mustRefuse("audit y.h5 --atoms 16 --lambda 0.1 "+flag, "theorems do not cover "+strings.Fields(flag)[0])
	}
}

func TestMissingCellsAreRefusedSkippedOrMasked(t *testing.T) {
	f := reportedFolder(t)
	const train = "train missing.npy --out m.h5 --atoms 4 --sparsity 2 --iters 2 "
	f.mustRefuse(train, "--missing")
	f.mustRun(train+"--missing mask", "missing cells are in")

	Y := gaussian(600*12, 3)
	for i := 0; i < 600; i += 3 {
		Y[i*12+i%11] = math.NaN()
	}
	f.writeShard("holes.h5", 12, Y)
	f.writeShard("whole.h5", 12, slices.Concat(slices.DeleteFunc(slices.Collect(slices.Chunk(Y, 12)), floats.HasNaN)...))
	f.mustRun("train holes.h5 --out m.h5 --atoms 16 --lambda 0.2 --iters 3 --missing skip --normalize --center-features --ranks 2", "200 of the 600")
	var skipping, without job.ScoreSummary
	f.mustRun("score holes.h5 --dict m.h5 --json", "200 of the 600", "empty codes").decode(t, &skipping)
	f.mustRun("score whole.h5 --dict m.h5 --json").decode(t, &without)
	f.expectClose("the errors", []float64{skipping.RMSE, skipping.RelativeError}, []float64{without.RMSE, without.RelativeError}, 1e-6)

	for i := range 600 {
		Y[i*12+7] = math.NaN()
	}
	f.writeShard("y.h5", 12, Y)
	f.mustRun(smallTrain+"--out m.h5 --iters 2 --ranks 3 --missing mask --center-features", "no sample has feature 7 ")
	f.mustRefuse(smallTrain+"--out m.h5 --missing skip", "feature 7 ", "--missing mask")
	var masked job.EncodeSummary
	f.mustRun("encode y.h5 --dict m.h5 --out c.h5 --json").decode(t, &masked)
	var squares, cells float64
	for i, v := range f.rebuilt("c.h5", "m.h5", false) {
		if !math.IsNaN(Y[i]) {
			squares, cells = squares+(v-Y[i])*(v-Y[i]), cells+1
		}
	}
	f.expectClose("the error per cell present", []float64{masked.RMSE}, []float64{math.Sqrt(squares / cells)}, 1e-5)
}

func TestFillCellsAreMissingToo(t *testing.T) {
	f := newFolder(t)
	path, err := filepath.Abs("../../io/testdata/reported/no_data.h5")
	f.check(cmp.Or(err, os.Symlink(path, f.path("no_data.h5"))))
	const train = "train no_data.h5 --holdout no_data.h5 --out m.h5 --atoms 4 --sparsity 2 --iters 2 "
	f.mustRefuse(train, "--missing")
	for _, line := range []string{train + "--missing mask", "encode no_data.h5 --dict m.h5 --out c.h5", "score no_data.h5 --dict m.h5"} {
		f.mustRun(line, "missing cells are in")
	}
}

func TestPlantedAtomsAreFoundWithThirtyPercentMissing(t *testing.T) {
	f := newFolder(t)
	corpus, err := planted.Model{Dim: 32, Atoms: 64, Samples: 20_000, Sparsity: 3, Seed: 1}.Plant()
	f.check(err)
	Y, random := make([]float64, 20_000*32), rand.New(rand.NewPCG(1, 2))
	corpus.Rows(0, Y, nil)
	for i := range Y {
		if random.Float64() < 0.3 {
			Y[i] = math.NaN()
		}
	}
	f.writeShard("holes.h5", 32, Y)
	f.mustRun("train holes.h5 --atoms 64 --sparsity 3 --missing mask --out m.h5")
	if found := f.recovered("m.h5", corpus.D); float64(found) < 0.97*64 {
		t.Errorf("%d of 64 atoms", found)
	}
}

func TestSitesKeepTheirSamplesUnlessToldOtherwise(t *testing.T) {
	f := newFolder(t)
	f.writeShard("site-0.h5", 12, gaussian(2000*12, 4))
	f.writeShard("site-1.h5", 12, gaussian(3*12, 5))
	const train = "train site-{rank}.h5 --atoms 16 --sparsity 3 --iters 3 --center-features --out m.h5 "
	for flag, kept := range map[string]bool{"": true, "--share-samples on": false} {
		sites := f.startSites(2, train+flag)
		sites[0].wait().expect(t, 0).expectNo(t, "this site")
		tiny := sites[1].wait().expect(t, 0).stderr
		if strings.Contains(tiny, "left out of the mean") != kept || strings.Contains(tiny, "withholds") != kept ||
			strings.Contains(string(f.model("m.h5").Config), `"keep_samples":true`) != kept {
			t.Errorf("with %q the tiny site says:\n%s", flag, tiny)
		}
	}
}

func TestAConvergedRunGoesOnWithALowerTol(t *testing.T) {
	f := newFolder(t)
	for _, preset := range []string{"fast", "ksvd"} {
		train := smallTrain + "--out m.h5 --preset " + preset + " --checkpoint " + preset
		var first, second job.TrainSummary
		f.mustRun(train+" --json --tol 0.05").decode(t, &first)
		f.mustRun(train+" --json --tol 0.005", "resuming").decode(t, &second)
		if first.StopReason != "converged" || second.Iterations <= first.Iterations {
			t.Errorf("%s: %+v, and then %+v", preset, first, second)
		}
	}
}

func TestSettingsThatLeaveEveryCodeEmptyAreRefused(t *testing.T) {
	f := newFolder(t)
	for _, flag := range []string{"--mean-sparsity 1e-320", "--lambda 1e6", "--max-error 100"} {
		f.mustRefuse("train y.h5 --atoms 16 --out m.h5 --ranks 2 "+flag, strings.Fields(flag)[0][2:])
	}
	f.mustRefuse("train y.h5 --atoms 16 --out m.h5", "--sparsity")
	f.mustRefuse("train y.h5 --sparsity 2 --out m.h5", "--atoms")
	f.mustRefuse("train y.h5 --atoms 16 --coder lasso --out m.h5", "--lambda")
}
