package main

import (
	"fmt"
	"image/png"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
)

// secondRelease is a folder that holds what release 1105686 wrote.
func secondRelease(t *testing.T) folder {
	f := newFolder(t)
	f.check(os.CopyFS(f.dir, os.DirFS("testdata/1105686")))
	return f
}

func (f folder) reportedError(line string) float64 {
	var summary struct{ RMSE float64 }
	f.mustRun(line+" --json").decode(f.t, &summary)
	return summary.RMSE
}

func TestReleasedTrainingsResume(t *testing.T) {
	for name, flags := range map[string]string{
		"centred":  "y.npy --sparsity 2 --center-features --center --normalize --holdout-share 0.1",
		"positive": "y.npy --lambda 0.1 --lambda2 0.01 --positive both --ranks 2",
		"masked":   "holed.npy --mean-sparsity 1.5 --sparsity 3 --missing mask --precision f64",
		"patches":  "ordered --sparsity 2 --max-error 0.01 --coder lars --init dct",
		"ksvd":     "holed.npy --sparsity 2 --preset ksvd --missing skip --center-features --positive codes",
		"paper":    "y.npy --sparsity 2 --preset paper --center --ranks 2",
	} {
		t.Run(name, func(t *testing.T) {
			f := secondRelease(t)
			data, train := strings.Fields(flags)[0], "train "+flags+" --atoms 8 --checkpoint train-"+name
			f.mustRefuse(train+" --out other.h5 --iters 12 --seed 2", "--seed")

			// With no iteration left, the model is just what the checkpoint holds.
			f.mustRun(train+" --out kept.h5 --iters 3", "resuming from iteration 3")
			f.expectClose("the atoms that were kept", f.array("kept.h5", "/D"), f.array(name+"-3.h5", "/D"), 1e-12)

			f.mustRun(train+" --out resumed.h5 --iters 12", "resuming from iteration 3")
			f.expectClose("the history so far", f.array("resumed.h5", "/history/rmse")[:2], f.array(name+".h5", "/history/rmse")[:2], 0)
			if strings.Contains(flags, "--center-features") {
				f.expectClose("the mean vector", f.array("resumed.h5", "/feature_mean"), f.array(name+".h5", "/feature_mean"), 1e-12)
			}
			if strings.Contains(flags, "--preset") {
				f.expectClose("the atoms", f.array("resumed.h5", "/D"), f.array(name+".h5", "/D"), 1e-8)
			}
			// The default's rule may change from release to release.
			score := "score " + data + " --dict "
			if got, want := f.reportedError(score+"resumed.h5"), f.reportedError(score+name+".h5"); !(got < 1.25*want) {
				t.Errorf("the resumed model has an error of %v, and the release's of %v", got, want)
			}
		})
	}
}

func TestReleasedEncodingsResume(t *testing.T) {
	for _, c := range []struct {
		name, flags, codes string
		files, kept        int
		datasets           []string
	}{
		{"one", strings.Repeat("y.npy ", 4) + "--dict centred.h5 --ranks 3", "codes.h5", 1, 768, []string{"/mean"}},
		{"ranks", strings.Repeat("holed.npy ", 4) + "--dict masked.h5 --ranks 2 --compression gzip", "codes-{rank}.h5", 2, 512, nil},
		{"ordered", "ordered --dict patches.h5", "ordered-codes.h5", 1, 256, []string{"/patch/place", "/patch/image", "/patch/mean"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := secondRelease(t)
			encode := "encode " + c.flags + " --checkpoint encode-" + c.name + " --out resumed-" + c.codes
			f.mustRefuse(encode+" --sparsity 2 --coder omp", "--coder")
			var got struct{ RMSE float64 }
			f.mustRun(encode+" --json", fmt.Sprint("resuming with ", c.kept, " of")).decode(t, &got)
			want := f.reportedError("encode " + c.flags + " --out anew-" + c.codes)
			f.expectClose("the error", []float64{got.RMSE}, []float64{want}, 1e-4*want)
			for rank := range c.files {
				released := strings.Replace(c.codes, "{rank}", fmt.Sprint(rank), 1)
				for _, codes := range []string{"resumed-" + released, "anew-" + released} {
					for _, dataset := range append(c.datasets, "/X/indptr", "/X/indices", "/X/data") {
						f.expectClose(codes+dataset, f.array(codes, dataset), f.array(released, dataset), 1e-3)
					}
				}
			}
			dict := " --dict " + strings.Fields(strings.Split(c.flags, "--dict ")[1])[0]
			f.mustRun("decode resumed-" + c.codes + dict + " --out resumed-rows.h5")
			f.mustRun("decode " + c.codes + dict + " --out released-rows.h5")
			f.expectClose("the rebuilt samples", f.array("resumed-rows.h5", "/Y"), f.array("released-rows.h5", "/Y"), 1e-3)
		})
	}
}

func TestAReleasedCheckpointRefusesOtherData(t *testing.T) {
	f := secondRelease(t)
	content, err := os.ReadFile(f.path("y.npy"))
	f.check(err)
	content[len(content)/16*8+5]++ // one cell, by a little
	f.writeText("y.npy", string(content))
	f.mustRefuse("encode y.npy y.npy y.npy y.npy --dict centred.h5 --checkpoint encode-one --out resumed.h5", "data")
	f.mustRefuse("train y.npy --sparsity 2 --preset paper --center --ranks 2 --atoms 8 --iters 12 --checkpoint train-paper --out resumed.h5", "data")
}

func TestReleasedCodesDecode(t *testing.T) {
	f := secondRelease(t)
	f.mustRun("inspect ordered centred.h5 positive.h5 masked.h5 patches.h5 codes.h5 codes-0.h5 codes-1.h5 ordered-codes.h5")

	// The rows of both files, in order, are x·D.
	f.mustRun("decode codes-{rank}.h5 --dict masked.h5 --out rows.h5")
	const atoms, dim, width = 8, 6, 20 // denseCodes pads its rows
	D, X, want := f.array("masked.h5", "/D"), append(f.denseCodes("codes-0.h5"), f.denseCodes("codes-1.h5")...), make([]float64, 1200*dim)
	for i := range want {
		for k := range atoms {
			want[i] = math.FMA(X[i/dim*width+k], D[k*dim+i%dim], want[i])
		}
	}
	f.expectClose("the rows", f.array("rows.h5", "/Y"), want, 1e-5)
	f.mustRefuse("decode codes.h5 --dict centred-3.h5 --out other.h5", "other atoms")

	f.mustRun("decode ordered-codes.h5 --dict patches.h5 --out again.png")
	var pictures [2]any
	for i, name := range []string{"again.png", "rebuilt.png"} {
		file, err := os.Open(f.path(name))
		f.check(err)
		pictures[i], err = png.Decode(file)
		f.check(err)
		f.check(file.Close())
	}
	if !reflect.DeepEqual(pictures[0], pictures[1]) {
		t.Error("the picture differs from the release's")
	}
}
