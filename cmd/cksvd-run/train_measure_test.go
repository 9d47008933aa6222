package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheFinalErrorAndUsageAreTheModels(t *testing.T) {
	for _, c := range []struct{ flags, model, ranks string }{
		{"--sparsity 3 --iters 9", "m.h5", ""},
		{"--sparsity 3 --iters 0 --center", "m.h5", ""},
		{"--lambda 0.2 --iters 9 --normalize --center-features --holdout-share 0.2", "m.h5", " --ranks 2"},
		{"--mean-sparsity 2 --iters 9 --share-samples off", "m.h5", " --ranks 2"},
		{"--sparsity 3 --iters 2 --preset paper --consensus-iters 1 --topology ring", "m.h5", " --ranks 4"},
		{"--sparsity 3 --iters 2 --preset paper --consensus-iters 1 --topology ring", "m{rank}.h5", " --ranks 4"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			f, written := newFolder(t), strings.ReplaceAll(c.model, "{rank}", "0")
			var trained struct {
				RMSE    float64
				Holdout float64 `json:"holdout_rmse"`
			}
			flags := c.flags + c.ranks
			if !strings.Contains(flags, "holdout") {
				flags += " --holdout y.h5"
			}
			run := f.mustRun("train y.h5 --atoms 16 --json --out " + c.model + " " + flags)
			run.decode(t, &trained)
			want, model := f.reportedError("score y.h5 --dict "+c.model+c.ranks), f.model(written)
			f.expectClose("the rmse", []float64{trained.RMSE, model.Final.RMSE[0]}, []float64{want, want}, 1e-5)
			if strings.HasSuffix(flags, "y.h5") {
				f.expectClose("the held-out rmse", []float64{trained.Holdout}, []float64{want}, 1e-5)
			}
			if c.model != written {
				return
			}
			f.mustRun("encode y.h5 --out c.h5 --dict " + written)
			usage, rows := make([]float64, 16), float64(len(f.array("c.h5", "X/indptr"))-1)
			for _, k := range f.array("c.h5", "X/indices") {
				usage[int(k)] += 1 / rows
			}
			f.expectClose("the usage", model.Usage, usage, 1e-3)

			f.mustRun("report --out r.html " + written)
			page, err := os.ReadFile(f.path("r.html"))
			if f.check(err); !strings.Contains(string(page), fmt.Sprintf("%.4g", trained.RMSE)) || !strings.Contains(run.stderr, fmt.Sprintf("rmse %.5g", trained.RMSE)) {
				t.Errorf("the report or the log lacks %g: %s", trained.RMSE, run.stderr)
			}
		})
	}
}
