package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/theory/planted"
)

// exactRuns are settings whose result must not depend on how the corpus is laid out.
func exactRuns() map[string]Settings {
	runs := map[string]Settings{
		"fast":          {},
		"fast lasso":    {Coding: Coding{Lambda: 0.2}},
		"fast budget":   {Coding: Coding{MeanSparsity: 2.5, Center: true}},
		"fast all":      {Batch: All},
		"fast blocks":   {Block: 7, PowerIters: 2, Batch: 500},
		"ksvd":          {Preset: "ksvd"},
		"ksvd replaced": {Preset: "ksvd", Replace: "on", Coding: Coding{MeanSparsity: 2}},
	}
	for name, s := range runs {
		s.Atoms, s.Iters, s.Seed = 30, 5, 9
		if s.Lambda == 0 && s.MeanSparsity == 0 {
			s.Sparsity = 3
		}
		runs[name] = s
	}
	return runs
}

func TestThreadsDoNotChangeABit(t *testing.T) {
	Y := noisy(5000, 1)
	for name, s := range exactRuns() {
		want := run(t, Y, s, Site{Threads: 1})
		for _, threads := range []int{2, 37} {
			got := run(t, Y, s, Site{Threads: threads})
			if !slices.Equal(got.D.Data, want.D.Data) || !slices.Equal(got.history, want.history) {
				t.Errorf("%s differs on %d threads", name, threads)
			}
		}
	}
}

func TestRanksGraphsAndSplitsAgree(t *testing.T) {
	Y := noisy(3000, 2)
	for name, s := range exactRuns() {
		s.Precision = "f64"
		want := run(t, Y, s, Site{})
		for topology, shards := range map[string][]Matrix{
			"auto": cut(Y, 1, 1, 700, 2999), "line": cut(Y, 0, 1500), "torus": cut(Y, 500, 1000, 1500, 2000, 3000),
		} {
			sites := runSites(t, shards, topology, s, Site{})
			expectClose(t, name+" on "+topology, sites[0].D.Data, want.D.Data, 1e-9)
			for _, site := range sites {
				if !maps.EqualFunc(site.trainer.State(), sites[0].trainer.State(), slices.Equal) {
					t.Errorf("%s on %s: the ranks' states differ", name, topology)
				}
			}
		}
	}
}

func TestWholeDefaultRunsGiveTheSameBitsOnAnyLayout(t *testing.T) {
	Y := noisy(3000, 2)
	clear(Y.Data[:1200])
	holed := punched(Y, func(row, cell int) bool { return (row+cell)%7 == 0 && row > 900 })
	three := Coding{Sparsity: 3}
	for name, c := range map[string]struct {
		Y Matrix
		s Settings
	}{
		"default":      {Y, Settings{Coding: three, Tol: 0.05}},
		"every sample": {Y, Settings{Coding: Coding{Sparsity: 6}, Atoms: 12, Batch: All, Iters: 6}},
		"lasso":        {Y, Settings{Coding: Coding{Lambda: 0.2, Lambda2: 0.1, Positive: true}, PositiveAtoms: true, Iters: 12}},
		"budget":       {Y, Settings{Coding: Coding{MeanSparsity: 2.5, Center: true}, Iters: 12}},
		"masks":        {holed, Settings{Coding: Coding{MaxError: 0.5, Missing: "mask"}, Iters: 12}},
	} {
		c.s.Atoms = cmp.Or(c.s.Atoms, 30)
		want, n := run(t, c.Y, c.s, Site{Threads: 1}), c.Y.Rows
		for topology, shards := range map[string][]Matrix{"auto": cut(c.Y, 1, 1, n/4, n-1), "line": cut(c.Y, 0, n/2), "ring": cut(c.Y, n/3, n/2, n-9)} {
			for _, got := range runSites(t, shards, topology, c.s, Site{}) {
				if !slices.Equal(got.history, want.history) || !maps.EqualFunc(got.trainer.State(), want.trainer.State(), slices.Equal) {
					t.Errorf("%s differs on the graph %s", name, topology)
				}
			}
		}
	}
}

func TestThreadsRefuseTheFirstBadSample(t *testing.T) {
	Y := noisy(9000, 6)
	trainer := must(NewTrainer(t.Context(), Y, Settings{Coding: Coding{Sparsity: 3}, Atoms: 30, Batch: All}, Site{Threads: 3}))
	Y.Row(5000)[2], Y.Row(5300)[0], Y.Row(8000)[1] = math.NaN(), math.NaN(), math.Inf(1)
	_, err := trainer.Step(t.Context())
	expectError(t, err, "NaN at sample 5000, feature 2")
}

func TestFastWithInexactConsensusStaysNearExact(t *testing.T) {
	Y, s := noisy(2000, 3), Settings{Coding: Coding{Sparsity: 3, Precision: "f64"}, Atoms: 20, Iters: 5}
	want := run(t, Y, s, Site{})
	s.Consensus, s.ConsensusIters = "chebyshev", 30
	for _, site := range runSites(t, cut(Y, 300, 900, 1000), "ring", s, Site{}) {
		expectClose(t, "atoms", site.D.Data, want.D.Data, 1e-8)
	}
}

// repeating is a corpus far larger than a window, made of the rows of a small one.
type repeating struct {
	Matrix
	first, length int64
}

func (r repeating) Len() int64 { return r.length }

func (r repeating) Rows64(first int64, n int, buf []float64) []float64 {
	for i := range n {
		copy(buf[i*r.Cols:], r.Row(int((r.first+first+int64(i))%int64(r.Rows))))
	}
	return buf[:n*r.Cols]
}

func TestResumingGivesTheUnbrokenBits(t *testing.T) {
	Y := noisy(2000, 4)
	runs := exactRuns()
	runs["paper"] = Settings{Preset: "paper", Atoms: 20, Iters: 5, Coding: Coding{Sparsity: 3}}
	runs["until converged"] = Settings{Atoms: 20, Tol: 0.2, Coding: Coding{Sparsity: 3}}
	for name, s := range runs {
		want, first := run(t, Y, s, Site{}), s
		first.Iters = 3
		got := run(t, Y, s, Site{Resume: run(t, Y, first, Site{}).trainer.State()})
		if !slices.Equal(got.D.Data, want.D.Data) || !slices.Equal(got.history, want.history[3:]) {
			t.Errorf("%s differs after a resume", name)
		}
	}
	_, err := NewTrainer(t.Context(), Y, runs["fast"], Site{Resume: run(t, Y, runs["paper"], Site{}).trainer.State()})
	expectError(t, err, "does not fit")
}

// Counts beyond 32 bits, a moving window and a resume, all in a corpus that is never read whole.
func TestTenBillionSamples(t *testing.T) {
	small := dense.New(97, 1<<10)
	for i := range small.Rows {
		copy(small.Row(i), noisy(1, uint64(i)).Data)
	}
	const samples = 10_000_000_000
	s := Settings{Coding: Coding{Sparsity: 2, Precision: "f64"}, Atoms: 8, Iters: 4, Batch: 200}
	want := run(t, repeating{small, 0, samples}, s, Site{})

	s.Iters = 2
	state := run(t, repeating{small, 0, samples}, s, Site{}).trainer.State()
	s.Iters = 4
	edges := []int64{0, 4_300_000_077, samples}
	simulate(t, "line", 2, func(ctx context.Context, site Site) error {
		rank := site.Group.Rank()
		site.Resume = state
		got, err := runSite(ctx, repeating{small, edges[rank], edges[rank+1] - edges[rank]}, s, site)
		if err == nil {
			expectClose(t, fmt.Sprint("rank ", rank), got.D.Data, want.D.Data, 1e-9)
		}
		return err
	})
}

func TestResumingNeedsOnlyTheAtoms(t *testing.T) {
	Y := noisy(500, 4)
	s := Settings{Preset: "ksvd", Atoms: 20, Iters: 2, Coding: Coding{Sparsity: 3}}
	state := run(t, Y, s, Site{}).trainer.State()
	if state["velocity"] != nil || state["average"] != nil {
		t.Error("ksvd keeps the state of fast")
	}
	s.Iters = 3
	got := run(t, Y, s, Site{Resume: State{"atoms": state["atoms"], "iteration": {2}, "no longer used": {1}}})
	expectClose(t, "atoms", got.D.Data, run(t, Y, s, Site{}).D.Data, 0)
}

func TestTrafficDoesNotDependOnTheCorpus(t *testing.T) {
	var sent [2]int64
	for i, samples := range []int64{5000, 1 << 40} {
		small := dense.New(97, 1<<10)
		copy(small.Data, noisy(97<<7, 1).Data)
		simulate(t, "line", 2, func(ctx context.Context, site Site) error {
			s := Settings{Coding: Coding{Sparsity: 2, Precision: "f64"}, Atoms: 8, Replace: "off"}
			trainer, err := NewTrainer(ctx, repeating{small, 0, samples}, s, site)
			for before, n := site.Group.BytesSent(), 0; err == nil && n < 3; n++ {
				if _, err = trainer.Step(ctx); site.Group.Rank() == 0 {
					sent[i] = site.Group.BytesSent() - before
				}
			}
			return err
		})
	}
	if sent[0] == 0 || sent[0] != sent[1] {
		t.Errorf("sent %v bytes", sent)
	}
}

func TestCancellingEndsAStepWithItsCause(t *testing.T) {
	for _, phase := range []Phase{PhaseCoding, PhaseUpdate} {
		ctx, cancel := context.WithCancelCause(t.Context())
		paused := errors.New("paused")
		site := Site{Phase: func(p Phase) {
			if p == phase {
				cancel(paused)
			}
		}}
		got, err := runSite(ctx, noisy(500, 5), Settings{Preset: "ksvd", Atoms: 20, Iters: 3, Coding: Coding{Sparsity: 3}}, site)
		if !errors.Is(err, paused) || len(got.history) != 1 {
			t.Errorf("cancelled in phase %d: %v in step %d", phase, err, len(got.history))
		}
		cancel(nil)
	}
}

// breakingLinks joins two ranks, and breaks when rank 0 has no messages left to receive.
type breakingLinks struct {
	in, out chan []byte
	left    *int
}

var errBroken = errors.New("the link broke")

func (l breakingLinks) Exchange(_ int, out [][]byte, in wire.Destination) error {
	if out != nil {
		l.out <- slices.Concat(out...)
	}
	if in == nil {
		return nil
	}
	message, open := <-l.in
	if *l.left--; !open || *l.left < 0 {
		return errBroken
	}
	in.Take(message)
	return nil
}

func TestRanksCutOffAtAnyMessageKeepTheLastWholeDictionary(t *testing.T) {
	shards, pair := cut(noisy(400, 1), 150), must(graph.New("line", 2, 0))
	s := Settings{Coding: Coding{Sparsity: 3}, Atoms: 40, Iters: 5}
	var whole []Matrix
	replaced := 0
	for trainer := must(NewTrainer(t.Context(), noisy(400, 1), s, Site{})); trainer.Stopped() == ""; {
		whole = append(whole, trainer.Dictionary())
		replaced += must(trainer.Step(t.Context())).Replaced
	}
	if replaced == 0 {
		t.Fatal("no atom was replaced, so those exchanges are not tried")
	}
	for messages := 0; ; messages++ {
		there, back := make(chan []byte, 8), make(chan []byte, 8)
		left, plenty := messages, math.MaxInt
		var other sync.WaitGroup
		other.Go(func() {
			_, _ = runSite(t.Context(), shards[1], s, Site{Group: consensus.NewGroup(pair, 1, breakingLinks{there, back, &plenty})})
		})
		got, err := runSite(t.Context(), shards[0], s, Site{Group: consensus.NewGroup(pair, 0, breakingLinks{back, there, &left})})
		close(there)
		if other.Wait(); err == nil {
			return
		}
		if got.trainer != nil && !slices.Equal(got.trainer.Dictionary().Data, whole[len(got.history)-1].Data) {
			t.Fatalf("after %d messages, the dictionary is not that of iteration %d", messages, len(got.history)-1)
		}
	}
}

func TestRanksThatShareTheGramMatrixGiveTheSameBits(t *testing.T) {
	Y, _ := plant(planted.Model{Dim: 200, Atoms: 200, Sparsity: 3, Samples: 900, Seed: 1})
	s := Settings{Coding: Coding{Sparsity: 3}, Atoms: 200, Iters: 3}
	want := run(t, Y, s, Site{}).D
	var sent [2]int64
	for i, threads := range [][]int{{1, 2, 3}, {2, 2, 2}} { // only a rank of one thread gains by it
		simulate(t, "auto", 3, func(ctx context.Context, site Site) error {
			rank := site.Group.Rank()
			site.Threads = threads[rank]
			got, err := runSite(ctx, cut(Y, 100, 500)[rank], s, site)
			if err == nil && !slices.Equal(got.D.Data, want.Data) {
				t.Errorf("with threads %v, rank %d has other bits", threads, rank)
			}
			if rank == 0 {
				sent[i] = site.Group.BytesSent()
			}
			return err
		})
	}
	if sent[0] <= sent[1] {
		t.Errorf("%d bytes were sent to share it, and %d otherwise", sent[0], sent[1])
	}
}
