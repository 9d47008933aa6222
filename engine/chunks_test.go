package engine

import (
	"math"
	"slices"
	"testing"
)

// longCorpus has chunks of several lengths, and a last piece that is not full.
func longCorpus() (Matrix, Settings) {
	Y := noisy(1<<15+77, 6)
	s := Settings{Coding: Coding{Sparsity: 3, Precision: "f64"}, Atoms: 30, Batch: All, Iters: 3}
	return Y, s
}

func TestChunksMatchPiecesOnAnyThreads(t *testing.T) {
	Y, s := longCorpus()
	// Five atoms are of no use, and so are replaced by samples that the chunks have listed.
	for i := range Y.Rows {
		Y.row(i)[0] = 0
	}
	D := Y.rows(0, s.Atoms).scaled(1)
	for k := range 5 {
		clear(D.row(k))
		D.row(k)[0] = 1
	}
	site := Site{Start: &Start{D: D}, Threads: 1}
	one, pieces := run(t, Y, s, site), runSites(t, cut(Y, Y.Rows/2), "line", s, site)[0]
	expectClose(t, "atoms", one.D.Data, pieces.D.Data, 1e-9)
	if got, want := one.history[0], pieces.history[0]; got.Replaced < 5 || got.Replaced != want.Replaced || got.Samples != Y.Len() {
		t.Errorf("the first iteration is %+v, want %+v", got, want)
	}
	for _, site.Threads = range []int{2, 5} {
		if got := run(t, Y, s, site); !slices.Equal(got.D.Data, one.D.Data) || !slices.Equal(got.history, one.history) {
			t.Errorf("%d threads change the result", site.Threads)
		}
	}
}

func TestChunksOnThreadsRefuseTheFirstBadSample(t *testing.T) {
	Y, s := longCorpus()
	trainer := must(NewTrainer(t.Context(), Y, s, Site{Threads: 3}))
	Y.row(5000)[2], Y.row(5300)[0], Y.row(20_000)[1] = math.NaN(), math.NaN(), math.Inf(1)
	_, err := trainer.Step(t.Context())
	expectError(t, err, "NaN at sample 5000, feature 2")
}
