package coder

import (
	"bufio"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"codeberg.org/sbinet/npyio"
	"golang.org/x/sys/unix"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// bench/compare times the coders alone through these flags.
var (
	problemFlag  = flag.String("problem", "", "a folder with Y.npy and D.npy in float64 (default: planted samples)")
	sparsityFlag = flag.Int("sparsity", 8, "of omp, ormp and lars")
	lambdaFlag   = flag.Float64("lambda", 0.1, "of the lasso")
	maxErrorFlag = flag.Float64("max-error", 0, "of every coder")
	positiveFlag = flag.Bool("positive", false, "keep the codes positive")
	lambda2Flag  = flag.Float64("lambda2", 0, "of the lasso")
	missingFlag  = flag.Float64("missing", 0, "the chance that a cell is missing; NaN in Y.npy is missing anyway")
	gramFlag     = flag.Bool("gram", true, "count the Gram matrix, as a peer's time does")
)

func benchmarkProblem(b *testing.B) (Y, D [][]float64) {
	if *problemFlag != "" {
		return readRows(b, "Y.npy"), readRows(b, "D.npy")
	}
	rng := seeded(1)
	Y, D = scaledRows(unitRows(rng, 16*BlockRows, 64), 0.1), unitRows(rng, 256, 64)
	for _, y := range Y {
		for range 8 {
			floats.AddScaled(y, 0.3*rng.NormFloat64(), D[rng.IntN(len(D))])
		}
	}
	return Y, D
}

func readRows(b *testing.B, name string) [][]float64 {
	f, err := os.Open(filepath.Join(*problemFlag, name))
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	var m mat.Dense
	if err := npyio.Read(bufio.NewReader(f), &m); err != nil {
		b.Fatal(err)
	}
	return slices.Collect(slices.Chunk(m.RawMatrix().Data, m.RawMatrix().Cols))
}

func BenchmarkCode(b *testing.B) {
	Y, D := benchmarkProblem(b)
	Y = punch(seeded(1), Y, *missingFlag)
	b.Run("f32", func(b *testing.B) { benchmarkCoders[float32](b, Y, D) })
	b.Run("f64", func(b *testing.B) { benchmarkCoders[float64](b, Y, D) })
}

func benchmarkCoders[T blas.Float](b *testing.B, rows, D [][]float64) {
	Y, d, atoms := flatten[T](rows), dictionaryOf[T](D), slices.Concat(D...)
	passes := func(b *testing.B, prepare func(), each func(block []T)) {
		pass := func() {
			prepare()
			for block := range slices.Chunk(Y, BlockRows*d.dim) {
				each(block)
			}
		}
		pass()
		b.ReportAllocs()
		spent := 0.0
		for b.Loop() {
			spent += cpuSeconds(pass)
		}
		b.ReportMetric(float64(b.N*len(rows))/spent, "samples/s")
	}
	b.Run("product", func(b *testing.B) {
		C := make([]T, BlockRows*d.atoms)
		passes(b, func() {}, func(block []T) { blas.Correlate(C[:len(block)/d.dim*d.atoms], block, d.Atoms(), d.dim) })
	})
	b.Run("packed-product", func(b *testing.B) {
		C := dense.Aligned[T](BlockRows * d.width)
		passes(b, func() {}, func(block []T) { d.correlate(C, block) })
	})
	for _, s := range append(everyCoder(*sparsityFlag, *lambdaFlag), Settings{Method: Lasso, Lambda: *lambdaFlag}) {
		b.Run(nameOf(s), func(b *testing.B) {
			s.MaxError, s.Positive, s.Masked = *maxErrorFlag, *positiveFlag, math.IsNaN(blas.SumSquares(Y))
			if s.Method == Lasso {
				s.Lambda2 = *lambda2Flag
			}
			d := New[T](s, len(D), d.dim)
			set := func() { _ = d.SetAtoms(atoms, 1, nil) }
			if set(); !*gramFlag {
				set = func() {}
			}
			c := d.NewCoder()
			var out Codes[T]
			passes(b, set, func(block []T) { c.Code(block, &out) })
		})
	}
}

func BenchmarkSetDictionary(b *testing.B) {
	_, D := benchmarkProblem(b)
	d, atoms := dictionaryOf[float32](D), slices.Concat(D...)
	for b.Loop() {
		d.set(atoms)
	}
}

// BenchmarkLassoSolvers is the evidence for Auto's rule: how many times as fast as the homotopy the others are, in float32
// and without the Gram matrix's own time. Samples and atoms have norm 1 and share a direction.
func BenchmarkLassoSolvers(b *testing.B) {
	for _, shape := range [][2]int{{64, 256}, {256, 1024}, {512, 2048}, {512, 4096}, {256, 8192}, {256, 16384}} {
		rng := seeded(1)
		Y, D := unitRows(rng, 128, shape[0]), unitRows(rng, shape[1]+1, shape[0])
		for _, row := range slices.Concat(Y, D[1:]) {
			floats.Add(row, D[0])
			floats.Scale(1/norm(row), row)
		}
		samples, d := flatten[float32](Y), dictionaryOf[float32](D[1:])
		for _, lambda := range []float64{9, 2, 0.8} {
			b.Run(fmt.Sprintf("dim=%d/atoms=%d/lambda=%g", d.dim, d.atoms, lambda), func(b *testing.B) {
				var out Codes[float32]
				var spent [Homotopy + 1]float64
				for b.Loop() {
					for _, solver := range []Solver{Homotopy, Sweeps, Auto} {
						s := Settings{Method: Lasso, Solver: solver, Lambda: lambda / math.Sqrt(float64(d.dim))}
						c := coderOf(d, s)
						if s.Sweeps(d.atoms) {
							c = sweptCoderOf[float32](D[1:], s, 1)
						}
						c.Code(samples, &out)
						spent[solver] += cpuSeconds(func() { c.Code(samples, &out) })
					}
				}
				b.ReportMetric(spent[Homotopy]/spent[Sweeps], "homotopy/sweeps")
				b.ReportMetric(spent[Homotopy]/spent[Auto], "homotopy/auto")
				b.ReportMetric(float64(len(out.Index))/float64(len(Y)), "non-zeros")
			})
		}
	}
}

// BenchmarkOverProduct gives each block to CBLAS's bare product, to the coders' own and to the
// pursuits in turn, and reports the median of each one's CPU time over the first's.
func BenchmarkOverProduct(b *testing.B) {
	rows, D := benchmarkProblem(b)
	d, blocks := dictionaryOf[float32](D), slices.Collect(slices.Chunk(flatten[float32](rows), BlockRows*len(D[0])))
	C, out := dense.Aligned[float32](BlockRows*d.width), new(Codes[float32])
	omp, ormp := coderOf(d, Settings{Method: OMP, Sparsity: *sparsityFlag}), coderOf(d, Settings{Method: ORMP, Sparsity: *sparsityFlag})
	ratios := map[string][]float64{}
	for turn := 0; b.Loop(); turn++ {
		Y := blocks[turn%len(blocks)]
		bare := cpuSeconds(func() { blas.Correlate(C[:len(Y)/d.dim*d.atoms], Y, d.Atoms(), d.dim) })
		ratios["us/sample"] = append(ratios["us/sample"], 1e6*bare*float64(d.dim)/float64(len(Y)))
		for name, work := range map[string]func(){
			"product/bare": func() { d.correlate(C, Y) }, "omp/bare": func() { omp.Code(Y, out) }, "ormp/bare": func() { ormp.Code(Y, out) },
		} {
			ratios[name] = append(ratios[name], cpuSeconds(work)/bare)
		}
	}
	for name, all := range ratios {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2], name)
	}
}

func cpuSeconds(work func()) float64 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before)
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return float64(after.Nano()-before.Nano()) / 1e9
}
