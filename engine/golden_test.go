package engine

import (
	"fmt"
	"slices"
	"testing"

	"example.com/cksvd/io/array/arraytest"
)

// The golden answers come from a literal NumPy transcription of Algorithm 1, and from K-SVD with exact SVDs.

func golden(file, dataset string) Matrix {
	shape, values, err := arraytest.Read("testdata/golden/"+file, dataset)
	if err != nil {
		panic(err)
	}
	cols := shape[len(shape)-1]
	return Matrix{Rows: len(values) / cols, Cols: cols, Data: values}
}

func TestGoldenAnswers(t *testing.T) {
	start := &Start{golden("init.h5", "/D"), golden("init.h5", "/q_init").Data, golden("init.h5", "/d_ref").Data}
	var shards []Matrix
	Y := Matrix{Cols: start.D.Cols}
	for i := range 4 {
		shards = append(shards, golden(fmt.Sprintf("shard-%d.h5", i), "/Y"))
		Y.Rows, Y.Data = Y.Rows+shards[i].Rows, append(Y.Data, shards[i].Data...)
	}
	for _, coding := range []Coding{
		{Coder: "omp", Sparsity: 3}, {Coder: "ormp", Sparsity: 3}, {Coder: "lars", Sparsity: 3},
		{Coder: "lasso", Lambda: 0.15, Solver: "homotopy"}, {Coder: "lasso", Lambda: 0.15, Solver: "sweeps"},
	} {
		t.Run(coding.Coder+coding.Solver, func(t *testing.T) {
			X, _, _ := denseCodes(t, must(NewEncoder(start.D, coding, 2)), Y, start.D.Rows)
			expectClose(t, "codes", X.Data, golden("expected.h5", "/codes/"+coding.Coder).Data, 1e-10)

			ksvd := runSites(t, shards, "star", Settings{Coding: coding, Preset: "ksvd", Iters: 2}, Site{Start: start})
			expectClose(t, "ksvd", ksvd[3].D.Data, golden("expected.h5", "/ksvd/"+coding.Coder).Data, 1e-9)

			for _, topology := range []string{"ring", "line"} {
				paper := Settings{Coding: coding, Preset: "paper", Iters: 2, PowerIters: 4, ConsensusIters: 3}
				var all []float64
				for _, site := range runSites(t, shards, topology, paper, Site{Start: start}) {
					all = slices.Concat(all, site.D.Data)
				}
				expectClose(t, "paper on a "+topology, all, golden("expected.h5", "/paper/"+coding.Coder+"/"+topology).Data, 1e-9)
			}
		})
	}
}
