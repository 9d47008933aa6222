package learn

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/internal/pass"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// coupledRun has samples with a common mean, so that the atoms' steps bear on each other.
func coupledRun[T blas.Float](t *testing.T, samples, threads int, holes bool) (*Run[T], *descent[T]) {
	random, Y := rand.New(rand.NewPCG(1, 2)), dense.New(samples, 70)
	for i := range Y.Data {
		if Y.Data[i] = 1.5 + random.NormFloat64(); holes && random.IntN(4) == 0 {
			Y.Data[i] = math.NaN()
		}
	}
	s := coder.Settings{Method: coder.ORMP, Sparsity: 4, Masked: holes}
	r, err := New(t.Context(), Y, coder.New[T](s, 11, Y.Cols), Plan{
		Coder: s, Holes: holes, Schedule: Schedule{NonZeros: 4, Atoms: 11, Batch: all}, Consensus: "exact",
		Fast: true, Descent: true, FromSamples: true, Group: consensus.Alone(), Threads: threads, Phase: func(int) {},
	})
	must(t, err)
	must(t, r.useAtoms())
	r.draw(r.samples, 0)
	d := r.rule.(*descent[T])
	must(t, d.code(t.Context(), r.pass.EveryRow(), r.samples))
	return r, d
}

// written has a batch's codes and residuals as whole matrices, each row times the root of its weight.
type written struct{ X, R, present *mat.Dense }

func writeOut(t *testing.T, r *Run[float64]) written {
	n, dim := int(r.samples), r.atoms.Cols
	w := written{mat.NewDense(n, r.Atoms, nil), mat.NewDense(n, dim, nil), mat.NewDense(n, dim, slices.Repeat([]float64{1}, n*dim))}
	must(t, r.pass.Run(t.Context(), r.pass.EveryRow(), pass.Consumer[float64]{Parts: 1, Take: func(_ int, p *pass.Piece[float64]) error {
		for i, row := range p.Rows {
			index, value := p.Code(i)
			root := math.Sqrt(min(1/r.sums.Energy/r.peak, r.sums.Ceiling/(floats.Dot(value, value)+p.Errors[i])))
			for j, k := range index {
				w.X.Set(int(row), int(k), root*value[j])
			}
			for j := range dim {
				if w.R.Set(int(row), j, root*p.Residuals[i*dim+j]); len(p.Holes) > 0 && p.Holes[i*dim+j] {
					w.present.Set(int(row), j, 0)
				}
			}
		}
		return nil
	}}))
	return w
}

// The step's two directions are taken as given. Its lengths must be those that the matrices written out give.
func TestTheStepIsThatOfWholeMatrices(t *testing.T) {
	for _, holes := range []bool{false, true} {
		r, d := coupledRun[float64](t, 700, 3, holes)
		w, s := writeOut(t, r), d.solver
		got, err := s.solve(t.Context(), r.samples, func() error { return nil })
		must(t, err)

		// With the codes fixed, a move S changes the damped error by S·H·S − 2·G·S.
		var moves [2]mat.Dense
		var gain [2]float64
		for i := range moves {
			moves[i].Mul(w.X, mat.NewDense(r.Atoms, r.atoms.Cols, s.directions[i]))
			moves[i].MulElem(&moves[i], w.present)
			gain[i] = floats.Dot(moves[i].RawMatrix().Data, w.R.RawMatrix().Data)
		}
		curvature := func(i, j int) float64 {
			total := floats.Dot(moves[i].RawMatrix().Data, moves[j].RawMatrix().Data)
			for k := range r.Atoms {
				total += s.damping[k] * floats.Dot(s.direction(i, k), s.direction(j, k))
			}
			return total
		}
		var best mat.VecDense
		must(t, best.SolveVec(mat.NewDense(2, 2, []float64{curvature(0, 0), curvature(0, 1), curvature(1, 0), curvature(1, 1)}), mat.NewVecDense(2, gain[:])))
		alone, share := gain[0]/curvature(0, 0), max(0, 1-best.AtVec(1))
		want := []float64{alone + share*(best.AtVec(0)-alone), share * best.AtVec(1)}
		if !floats.EqualApprox(got.lengths[:], want, 1e-7) || share == 0 {
			t.Errorf("holes %v: the lengths are %v, want %v", holes, got.lengths, want)
		}

		var G mat.Dense
		G.Mul(w.X.T(), w.R)
		for k := range r.Atoms {
			P, x := make([]float64, r.atoms.Cols), w.X.ColView(k)
			blas.Scale(1/(mat.Sum(w.present)/float64(700*len(P))*mat.Dot(x, x)+s.damping[k]), G.RawRowView(k), P)
			blas.Axpy(-floats.Dot(P, r.atoms.Row(k)), r.atoms.Row(k), P)
			if !floats.EqualApprox(P, s.direction(0, k), 1e-8) {
				t.Errorf("holes %v: atom %d does not go along its gradient over its energy", holes, k)
			}
		}
	}
}

// In float32 the second direction is written over other atoms' rows of the product that it is made from.
func TestBothPrecisionsHaveOneSecondDirection(t *testing.T) {
	r, wide := coupledRun[float64](t, 700, 1, false)
	_, err := wide.solver.solve(t.Context(), r.samples, func() error { return nil })
	must(t, err)
	want := wide.solver.directions[1]
	for _, threads := range []int{1, 3} {
		_, narrow := coupledRun[float32](t, 700, threads, false)
		_, err = narrow.solver.solve(t.Context(), r.samples, func() error { return nil })
		must(t, err)
		got := cast.Slice(make([]float64, len(want)), narrow.solver.directions[1])
		if off := floats.Distance(got, want, 2) / floats.Norm(want, 2); !(off < 1e-3) {
			t.Errorf("on %d threads it is off by %g of its norm", threads, off)
		}
	}
}

func TestNoRowOfTheProductIsCoveredBeforeItIsRead(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so no thread waits awake, outside the simulated clock
	synctest.Test(t, func(t *testing.T) {
		_, d := coupledRun[float32](t, 700, 1, false)
		s := d.solver
		s.Threads, s.scratch = 3, make([]rowScratch, 3)
		read := make([]atomic.Bool, s.Atoms)
		_, err := s.share(1, func(_ rowScratch, k int) [3]float64 {
			if k > 0 && !read[k/2].Load() {
				t.Errorf("row %d began before row %d had ended", k, k/2)
			}
			time.Sleep(time.Second)
			read[k].Store(true)
			return [3]float64{}
		})
		must(t, err)
	})
}

func TestUncoupledAtomsGoAlongTheFirstDirectionAlone(t *testing.T) {
	var steps [2]step
	var best float64
	for i, last := range []float64{0.5, 0.95} {
		r, d := coupledRun[float64](t, 700, 2, false)
		d.solver.length = last
		var err error
		steps[i], err = d.solver.solve(t.Context(), r.samples, func() error { return nil })
		must(t, err)
		if i == 0 {
			best = d.solver.length
		}
	}
	if steps[0].lengths[1] == 0 || steps[1] != (step{[2]float64{best, 0}, steps[0].gain}) {
		t.Errorf("the steps are %v after coupled atoms and %v after others; the best length is %g", steps[0], steps[1], best)
	}
}

func TestAPartOfALargeBatchGivesItsCurvature(t *testing.T) {
	var lengths [2]float64
	for i, nonZeros := range []float64{4, 0.01} { // the second makes the batch seem small
		r, d := coupledRun[float64](t, 20000, 2, false)
		r.sums.Clear()
		r.NonZeros = nonZeros
		must(t, d.code(t.Context(), r.pass.EveryRow(), r.samples))
		r.NonZeros = 4
		got, err := d.solver.solve(t.Context(), r.samples, func() error { return nil })
		must(t, err)
		lengths[i] = got.lengths[0]
	}
	if lengths[0] == lengths[1] || math.Abs(lengths[0]/lengths[1]-1) > 0.1 {
		t.Errorf("a part gives the length %g, and the whole %g", lengths[0], lengths[1])
	}
}
