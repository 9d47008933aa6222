package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/theory/planted"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

// reportedFolder also holds inputs after what users of other tools reported.
func reportedFolder(t *testing.T) folder {
	f := newFolder(t)
	for _, name := range []string{"shared_mean.npy", "outliers.npy", "missing.npy", "density.npy", "pixel.npy", "stains.npy", "truth/atoms.npy"} {
		path, err := filepath.Abs("../../io/testdata/reported/" + name)
		f.check(cmp.Or(err, os.Symlink(path, f.path(filepath.Base(name)))))
	}
	return f
}

// recovered counts the true atoms that have |cos| > 0.99 with one of the model's.
func (f folder) recovered(model string, truth []float64) (count int) {
	m := f.model(model)
	for want := range slices.Chunk(truth, m.Dim) {
		best := 0.0
		for atom := range slices.Chunk(m.D, m.Dim) {
			best = max(best, math.Abs(floats.Dot(atom, want))/floats.Norm(want, 2))
		}
		if best > 0.99 {
			count++
		}
	}
	return count
}

// rebuilt follows the recipe in docs/formats.md.
func (f folder) rebuilt(codes, model string, centered bool) (Y []float64) {
	m := f.model(model)
	var means []float64
	if centered {
		means = f.array(codes, "/mean")
	}
	starts, indices, values := f.array(codes, "/X/indptr"), f.array(codes, "/X/indices"), f.array(codes, "/X/data")
	for i := range len(starts) - 1 {
		y := make([]float64, m.Dim)
		copy(y, m.FeatureMean)
		if centered {
			floats.AddConst(means[i], y)
		}
		for at := int(starts[i]); at < int(starts[i+1]); at++ {
			floats.AddScaled(y, values[at], m.D[int(indices[at])*m.Dim:][:m.Dim])
		}
		Y = append(Y, y...)
	}
	return Y
}

func (r result) expectNo(t *testing.T, word string) {
	t.Helper()
	if strings.Contains(r.stderr, word) {
		t.Errorf("standard error has %q:\n%s", word, r.stderr)
	}
}

func TestASharedMeanAndWildRowsAreNamedAndMended(t *testing.T) {
	for _, c := range []struct{ file, flag, warning string }{
		{"shared_mean.npy", "--center-features", "one direction"},
		{"outliers.npy", "--normalize", "15 samples hold 99% of the energy"},
	} {
		t.Run(c.file, func(t *testing.T) {
			f := reportedFolder(t)
			train := "train " + c.file + " --out m.h5 --atoms 48 --sparsity 3 "
			f.mustRun(train+"--iters 1 --ranks 3", c.warning, c.flag)
			// One run finds from 36 to 40, as its seed and its rounding have it.
			const seeds = 5
			found := 0
			for seed := range seeds {
				f.mustRun(train+c.flag+" --seed "+strconv.Itoa(1+seed)).expectNo(t, "energy")
				found += f.recovered("m.h5", f.array("atoms.npy", ""))
			}
			if found < 38*seeds {
				t.Errorf("%d of 40 atoms in each of %d runs", found/seeds, seeds)
			}
		})
	}
}

func TestWildRowsAreNamedByFileAndRow(t *testing.T) {
	f := newFolder(t)
	Y := gaussian(3000*12, 5)
	floats.Scale(40, Y[2345*12:2346*12])
	f.writeShard("wild.h5", 12, Y)
	f.mustRun(smallTrain+"--out m.h5 --iters 1").expectNo(t, "energy")
	f.mustRun("train y.h5 wild.h5 --atoms 16 --sparsity 3 --out m.h5 --iters 1 --ranks 3 --holdout-share 0.01", "1 sample holds", "wild.h5 row 2345 ")
}

func TestScaleIsNamedWithARemedyThatWorks(t *testing.T) {
	const dim, rows = 24, 2000
	truth, _ := planted.Model{Dim: dim, Atoms: dim, Sparsity: 2, Samples: rows, Noise: planted.NoiseAt(30), Seed: 1}.Plant()
	levels, axis := gaussian(rows, 1), gaussian(dim, 2)
	oneIn := func(at, i int, value float64) float64 { return map[bool]float64{true: value}[i == at] }
	for name, c := range map[string]struct {
		change          func(i int, v float64) float64
		warning, remedy string
		mend            func(i int, v float64) float64
	}{
		"one feature": {
			change: func(i int, v float64) float64 { return v + oneIn(5, i%dim, 1e7*v) }, warning: "feature 5 (from 0) varies about",
			mend: func(i int, v float64) float64 { return v / (1 + oneIn(5, i%dim, 1.3e7)) },
		},
		"half of the features": {
			change: func(i int, v float64) float64 { return v + oneIn(1, i%2, 1e7*v) }, warning: "features 1, 3, 5, 7,",
			mend: func(i int, v float64) float64 { return v / (1 + oneIn(1, i%2, 1e7)) },
		},
		"offset":        {change: func(i int, v float64) float64 { return v + 1e7*axis[i%dim] }, warning: "the samples' mean", remedy: "--center-features"},
		"own offsets":   {change: func(i int, v float64) float64 { return v + 1e8*levels[i/dim] }, warning: "each sample's own mean", remedy: "--center"},
		"one direction": {change: func(i int, v float64) float64 { return v + 1e7*levels[i/dim]*axis[i%dim] }, warning: "one direction holds all", remedy: "--preset ksvd"},
		"wild mean":     {change: func(i int, v float64) float64 { return v + 1e7 + oneIn(3, i, 1e20) }, warning: "the samples' mean", remedy: "--center-features"},
	} {
		t.Run(name, func(t *testing.T) {
			f, Y := newFolder(t), make([]float64, rows*dim)
			truth.Rows(0, Y, nil)
			write := func(change func(int, float64) float64) {
				for i, v := range Y {
					Y[i] = change(i, v)
				}
				f.writeShard("y.h5", dim, Y)
			}
			write(c.change)
			const train = "train y.h5 --atoms 32 --sparsity 3 --out m.h5 "
			if f.mustRun(train+"--iters 1 --ranks 2", c.warning, c.remedy); c.mend != nil {
				write(c.mend)
			}
			f.mustRun(train+"--iters 60 "+c.remedy).expectNo(t, c.warning)
			// Without the remedy none is found. With it, some have lost their part along what was removed.
			atoms, found := slices.Collect(slices.Chunk(f.array("m.h5", "D"), dim)), 0
			for want := range slices.Chunk(truth.D, dim) {
				if slices.ContainsFunc(atoms, func(atom []float64) bool { return math.Abs(floats.Dot(atom, want)) > 0.9 }) {
					found++
				}
			}
			if found < 18 {
				t.Errorf("%d of %d atoms were found", found, dim)
			}
		})
	}
}

func TestABoundBelowRoundingIsNamedWithARemedyThatWorks(t *testing.T) {
	f := newFolder(t)
	f.writeShard("g.h5", 12, gaussian(200*12, 5))
	f.mustRun("train g.h5 --atoms 24 --max-error 1 --iters 2 --out m.h5")
	const encode = "encode g.h5 --dict m.h5 --out c.h5 "
	f.mustRun(encode).expectNo(t, "rounding")
	f.mustRun(encode+"--max-error 1e-7", "above --max-error", "--precision f64")
	f.mustRun(encode + "--max-error 1e-7 --precision f64")
	if worst := slices.Max(f.array("c.h5", "error")); worst > 1e-7 {
		t.Errorf("a residual of %g", worst)
	}
}

func TestCodesRebuildTheSamplesAsGiven(t *testing.T) {
	for _, flags := range []string{
		"--sparsity 3 --center-features", "--sparsity 3 --normalize --center", "--lambda 0.2 --normalize --center --center-features", "--max-error 0.5 --normalize",
	} {
		t.Run(flags, func(t *testing.T) {
			f := newFolder(t)
			Y := gaussian(600*12, 2)
			for i := range Y {
				Y[i] = Y[i]*float64(1+i/12%5*100) + float64(i%12*50)
			}
			f.writeShard("y.h5", 12, Y)
			f.mustRun("train y.h5 --atoms 16 --iters 3 --out m.h5 " + flags)
			var coded, scored struct {
				RMSE          float64
				RelativeError float64 `json:"relative_error"`
				MeanSparsity  float64 `json:"mean_sparsity"`
			}
			f.mustRun("encode y.h5 --dict m.h5 --out c.h5 --json --ranks 2").decode(t, &coded)
			f.mustRun("score y.h5 --dict m.h5 --json --ranks 3").decode(t, &scored)
			distance := floats.Distance(f.rebuilt("c.h5", "m.h5", strings.Contains(flags+" ", "--center ")), Y, 2)
			rmse, share := distance/math.Sqrt(600*12), distance/floats.Norm(Y, 2)
			f.expectClose("the errors", []float64{coded.RMSE / rmse, scored.RMSE / rmse, scored.RelativeError / share}, []float64{1, 1, 1}, 1e-4)
			// A limit that meant one thing in training and another here would take nearly every atom.
			if share > 0.55 || coded.MeanSparsity > 6 || scored.MeanSparsity != coded.MeanSparsity {
				t.Errorf("a relative error of %g, by %+v and %+v", share, coded, scored)
			}
		})
	}
}

func TestOnlyModelsThatOldReadersWouldMisreadAreVersion2(t *testing.T) {
	f := newFolder(t)
	for flags, want := range map[string]int64{
		"--sparsity 3 --center --normalize --holdout-share 0.1": 1, "--lambda 0.1": 1,
		"--sparsity 3 --center-features": 2, "--lambda 0.1 --normalize": 2,
		"--sparsity 3 --positive atoms --missing mask": 1, "--sparsity 3 --positive codes": 2, "--lambda 0.1 --lambda2 0.1": 2,
	} {
		f.mustRun("train y.h5 --atoms 16 --iters 1 --out m.h5 " + flags)
		found, err := ckio.Inspect(t.Context(), f.path("m.h5"), ckio.Options{})
		if f.check(err); found.FormatVersion != want {
			t.Errorf("%s gives version %d, want %d", flags, found.FormatVersion, want)
		}
	}
}

func TestHoldoutShareAndMeanDoNotDependOnTheLayout(t *testing.T) {
	f := newFolder(t)
	Y := f.array("y.h5", "")
	f.writeShard("a.h5", 12, Y[:77*12])
	f.writeShard("b.h5", 12, Y[77*12:])
	const flags = " --atoms 16 --sparsity 3 --precision f64 --center-features --holdout-share 0.25 "
	f.mustRun("train y.h5 --out one.h5 --iters 4"+flags, "from 450 samples", "holding out 150")
	const resumable = "train a.h5 b.h5 --out many.h5 --checkpoint ckpt" + flags
	f.mustRun(resumable + "--ranks 2 --iters 2")
	f.mustRun(resumable+"--ranks 3 --iters 4", "resuming")
	one, many := f.model("one.h5"), f.model("many.h5")
	f.expectClose("the mean", many.FeatureMean, one.FeatureMean, 0)
	f.expectClose("the atoms", many.D, one.D, 1e-7)
	f.expectClose("the last score", many.History.HoldoutRMSE[3:], one.History.HoldoutRMSE[3:], 1e-7)

	f.mustRefuse(resumable+"--normalize --holdout-share 0.5", "--normalize was false", "--holdout-share was 0.25")
	f.mustRefuse(smallTrain+"--out m.h5 --holdout-share 1", "--holdout-share", "below 1")
	f.mustRefuse(smallTrain+"--out m.h5 --holdout-share 0.0001", "0 of the 600")
	f.mustRefuse(smallTrain+"--out m.h5 --holdout-share 0.1 --holdout a.h5", "not both")
}

func TestAStartHandsOnWhatShapedIt(t *testing.T) {
	f := newFolder(t)
	f.mustRun(smallTrain + "--out m.h5 --iters 2 --coder omp --center --center-features --normalize")
	const again = "train y.h5 --init m.h5 --out n.h5 --iters 1 "
	f.mustRun(again, "16 atoms", "by omp, sparsity 3, features centered, centered, normalized")
	f.mustRun(again+"--no-center --no-normalize --no-center-features --lambda 0.1", "by lasso, lambda 0.1, f32")
	f.mustRefuse(again+"--atoms 8", "--atoms", "16")
	f.mustRefuse("encode y.h5 --dict m.h5 --out c.h5 --no-center-features", "/feature_mean")
	f.mustRefuse("encode y.h5 --dict n.h5 --out c.h5 --center-features", "/feature_mean")
}

func TestIgnoredFlagsAreNamed(t *testing.T) {
	f := newFolder(t)
	const train = smallTrain + "--out m.h5 --iters 1 "
	f.mustRun(train+"--solver sweeps --consensus-iters 3", "warning: --solver is ignored", "warning: --consensus-iters is ignored")
	f.mustRun(train+"--lambda 0.1", "warning: --sparsity is ignored")
	f.mustRun("encode y.h5 --dict m.h5 --out c.h5").expectNo(t, "ignored")
	f.mustRun("score y.h5 --dict m.h5 --sparsity 2 --solver auto", "warning: --solver is ignored")
	f.mustRun("score y.h5 --dict m.h5 --lambda 1e6", "every code", "--lambda")
}

func TestScoreComparesDictionaries(t *testing.T) {
	f := newFolder(t)
	f.mustRun(smallTrain + "--out trained.h5 --iters 20")
	f.mustRun(smallTrain + "--out start.h5 --iters 0 --init random")
	before := f.glob("*")
	const score = "score y.h5 --dict trained.h5 --dict start.h5 --ranks 2"
	var got job.ScoreSummary
	f.mustRun(score+" --json").decode(t, &got)
	if len(got.Models) != 2 || got.Score != got.Models[0] || got.MeanSparsity != 3 || !(got.RMSE < got.Models[1].RMSE) || got.Samples != 600 {
		t.Errorf("got %+v", got)
	}
	if table := f.mustRun(score).stdout; strings.Count(table, "\n") != 3 || !strings.Contains(table, fmt.Sprintf("%.5g", got.Models[1].RelativeError)) {
		t.Errorf("got the table:\n%s", table)
	}
	if after := f.glob("*"); !slices.Equal(after, before) {
		t.Errorf("the folder now holds %v", after)
	}
}

// The file is from: train shards --atoms 12 --lambda 0.1 --lambda2 0.05 --positive codes --center-features --normalize --iters 4
func TestAModelOfVersion2StillServes(t *testing.T) {
	f := releaseFolder(t)
	path, err := filepath.Abs("../../io/testdata/version2/model.h5")
	f.check(cmp.Or(err, os.Symlink(path, f.path("m.h5"))))
	var got job.ScoreSummary
	f.mustRun("score shards --dict m.h5 --json", "lambda 0.1, lambda2 0.05, positive codes, features centered, normalized").decode(t, &got)
	f.expectClose("the error", []float64{got.RelativeError}, []float64{0.280751}, 1e-5)
}
