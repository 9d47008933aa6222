// Command large times coders on a large dictionary, in CPU time on one thread and in float32.
//
//	go run ./bench/large [flags] encode|iteration|train CORPUS.h5 HELD-OUT.h5
//
// encode and iteration take the atoms of -dict, and add the normalised residuals of samples until there are -atoms.
// train starts from samples.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"

	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

var (
	dict         = flag.String("dict", "", "a model")
	atoms        = flag.Int("atoms", 16384, "")
	sparsity     = flag.Int("sparsity", 32, "")
	maxError     = flag.Float64("max-error", 0, "")
	meanSparsity = flag.Float64("mean-sparsity", 0, "")
	positive     = flag.Bool("positive", false, "")
	coders       = flag.String("coders", "ormp,shortlist", "")
	samples      = flag.Int("samples", 1024, "held out, that are timed or scored")
	iters        = flag.Int("iters", 0, "how many; by default 2 are timed, and train converges")
	batch        = flag.Int64("batch", 0, "or 0 for the default")
	profile      = flag.String("cpuprofile", "", "a file for go tool pprof")

	ctx = context.Background()
)

func must[V any](v V, err error) V {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// seconds is the CPU time of this thread, which does all the work, and not that of the BLAS's idle ones.
func seconds(work func()) float64 {
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before) // it fails only for a bad pointer
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return float64(after.Nano()-before.Nano()) / 1e9
}

func rows(data engine.Source, first int64, n int) engine.Matrix {
	Y := engine.Matrix{Rows: n, Cols: data.Dim(), Data: make([]float64, n*data.Dim())}
	copy(Y.Data, data.Rows64(first, n, Y.Data))
	return Y
}

// grown is the model's atoms, and then what OMP with 16 of them leaves of the corpus's last samples.
func grown(corpus engine.Source) engine.Matrix {
	model := must(ckio.ReadModel(*dict))
	D := engine.Matrix{Rows: min(model.Atoms, *atoms), Cols: model.Dim, Data: model.D[:min(model.Atoms, *atoms)*model.Dim]}
	if D.Rows == *atoms {
		return D
	}
	R, next := rows(corpus, corpus.Len()-int64(*atoms-D.Rows), *atoms-D.Rows), 0
	must(must(engine.NewEncoder(D, engine.Coding{Sparsity: 16, Precision: "f32"}, 0)).Encode(ctx, R, func(c *engine.Codes) error {
		for i := range c.Error {
			r := R.Row(next)
			blas.Scale(1/math.Sqrt(blas.Residual(r, r, D.Data, c.Index[c.Start[i]:c.Start[i+1]], c.Value[c.Start[i]:c.Start[i+1]])), r, r)
			next++
		}
		return nil
	}))
	return engine.Matrix{Rows: *atoms, Cols: D.Cols, Data: append(D.Data, R.Data...)}
}

// productSeconds is a sample's share of CBLAS's product with all atoms.
func productSeconds(D, Y engine.Matrix) float64 {
	A, B := cast.Slice(make([]float32, len(Y.Data)), Y.Data), cast.Slice(make([]float32, len(D.Data)), D.Data)
	C, least := make([]float32, Y.Rows*D.Rows), math.Inf(1)
	for range 3 {
		least = min(least, seconds(func() { blas.Correlate(C, A, B, D.Cols) }))
	}
	return least / float64(Y.Rows)
}

func encode(D, Y engine.Matrix, c engine.Coding) string {
	var encoder *engine.Encoder
	var fit engine.Fit
	setUp := seconds(func() { encoder = must(engine.NewEncoder(D, c, 1)) })
	sample := seconds(func() { fit = must(encoder.Encode(ctx, Y, nil)) }) / float64(Y.Rows)
	return fmt.Sprintf("%.2f s to set up, %.0f µs a sample, RMSE × 1000 %.3f with %.1f atoms",
		setUp, 1e6*sample, 1e3*math.Sqrt(fit.SquaredError/float64(fit.Cells)), float64(fit.NonZeros)/float64(Y.Rows))
}

// iteration times whole iterations with the first batch of a default run, of 128 uses an atom. Every other one also looks for twins.
func iteration(D engine.Matrix, corpus engine.Source, c engine.Coding) string {
	size := cmp.Or(*batch, int64(128*D.Rows/c.Sparsity))
	t := must(engine.NewTrainer(ctx, corpus, engine.Settings{Atoms: D.Rows, Batch: size, Coding: c}, engine.Site{Threads: 1, Start: &engine.Start{D: D}}))
	var each []float64
	for range cmp.Or(*iters, 2) {
		each = append(each, seconds(func() { must(t.Step(ctx)) }))
	}
	mean := floats.Sum(each) / float64(len(each))
	return fmt.Sprintf("%.2f s: %.2f s an iteration, or %.0f µs a sample", each, mean, 1e6*mean/float64(size))
}

func train(corpus engine.Source, heldOut engine.Matrix, c engine.Coding) string {
	t := must(engine.NewTrainer(ctx, corpus, engine.Settings{Atoms: *atoms, Iters: *iters, Batch: *batch, Coding: c, Seed: 1}, engine.Site{Threads: 1}))
	n := 0
	taken := seconds(func() {
		for ; t.Stopped() == ""; n++ {
			must(t.Step(ctx))
		}
	})
	c.Coder = "ormp"
	return fmt.Sprintf("%d iterations in %.1f s; by ORMP %s", n, taken, encode(t.Dictionary(), heldOut, c))
}

func main() {
	runtime.LockOSThread()
	if flag.Parse(); flag.NArg() != 3 {
		log.Fatal("usage: large [flags] encode|iteration|train CORPUS.h5 HELD-OUT.h5")
	}
	corpus, heldOut := must(ckio.OpenCorpus(ctx, flag.Args()[1:2], ckio.Options{})), must(ckio.OpenCorpus(ctx, flag.Args()[2:], ckio.Options{}))
	Y := rows(heldOut, 0, min(*samples, int(heldOut.Len())))
	var D engine.Matrix
	if flag.Arg(0) != "train" {
		D = grown(corpus)
		fmt.Printf("%d atoms of dim %d, sparsity %d: the product takes %.0f µs a sample\n", D.Rows, D.Cols, *sparsity, 1e6*productSeconds(D, rows(corpus, 0, 256)))
	}
	if *profile != "" {
		must(0, pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	for name := range strings.SplitSeq(*coders, ",") {
		c := engine.Coding{Coder: name, Sparsity: *sparsity, MaxError: *maxError, MeanSparsity: *meanSparsity, Positive: *positive, Precision: "f32"}
		switch flag.Arg(0) {
		case "encode":
			fmt.Printf("%s: %s\n", name, encode(D, Y, c))
		case "iteration":
			fmt.Printf("%s: %s\n", name, iteration(D, corpus, c))
		default:
			fmt.Printf("%s: %s\n", name, train(corpus, Y, c))
		}
	}
}
