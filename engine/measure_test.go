package engine

import (
	"context"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas/cast"
)

func measured(ctx context.Context, Y Source, D Matrix, c Coding, site Site) (Measure, error) {
	site.Start = &Start{D: D}
	trainer, err := NewTrainer(ctx, Y, Settings{Coding: c}, site)
	if err != nil {
		return Measure{}, err
	}
	return trainer.Measure(ctx, D, Y, 0)
}

func TestAMeasureIsThatOfCodingEverySample(t *testing.T) {
	const rows = 60000
	D := run(t, noisy(2000, 1), Settings{Coding: Coding{Sparsity: 3}, Atoms: 20, Iters: 10}, Site{}).D
	asIs := func(int, []float64, *rand.Rand) {}
	heavy := func(_ int, y []float64, random *rand.Rand) { floats.Scale(math.Exp(2.5*random.NormFloat64()), y) }
	holed := func(_ int, y []float64, random *rand.Rand) {
		y[random.IntN(len(y))] += math.Sqrt(float64(random.IntN(2) - 1))
	}
	for name, c := range map[string]struct {
		Coding
		normalize bool
		change    func(row int, y []float64, random *rand.Rand)
	}{
		"plain":             {Coding{Sparsity: 3, Center: true}, false, asIs},
		"a budget":          {Coding{MeanSparsity: 2}, false, asIs},
		"heavy tails":       {Coding{Lambda: 0.2}, true, heavy},
		"heavy on a budget": {Coding{MeanSparsity: 2}, true, heavy},
		"masked":            {Coding{Sparsity: 2, Missing: "mask"}, false, holed},
		"skipped":           {Coding{Sparsity: 2, Missing: "skip"}, false, holed},
		"one wild cell":     {Coding{Sparsity: 3}, true, func(row int, y []float64, _ *rand.Rand) { y[0] += 1e12 * float64(min(1, row/(rows-1))) }},
		"sorted":            {Coding{MaxError: 0.3}, false, func(row int, y []float64, _ *rand.Rand) { floats.Scale(float64(row/20000), y) }},
	} {
		Y, random := noisy(rows, 1), rand.New(rand.NewPCG(3, 3))
		for i := range rows {
			c.change(i, Y.Row(i), random)
		}
		c.Coder, c.Precision = map[bool]string{false: "ormp"}[c.Lambda > 0], "f32"
		got := must(measured(t.Context(), Y, D, c.Coding, Site{Threads: 1, Normalize: c.normalize}))
		X, _, fit := denseCodes(t, must(NewModelEncoder(D, c.Coding, nil, c.normalize, 1)), Y, D.Rows)
		if want := math.Sqrt(fit.SquaredError / float64(fit.Cells)); !(math.Abs(got.RMSE/want-1) < 0.01) || got.StandardError > WantedError {
			t.Errorf("%s: the rmse is %g ± %.2g%%, want %g", name, got.RMSE, 100*got.StandardError, want)
		}
		usage := make([]float64, D.Rows)
		for i, x := range X.Data {
			if x != 0 {
				usage[i%D.Rows] += 1. / rows
			}
		}
		if expectClose(t, name+": usage", got.Usage, usage, 0.02); name == "plain" && got.Samples > rows/2 {
			t.Errorf("%d samples were coded", got.Samples)
		}

		shards := cut(Y, 7, 31001)
		simulate(t, "ring", len(shards), func(ctx context.Context, site Site) error {
			site.Normalize, site.Threads = c.normalize, 2
			again, err := measured(ctx, shards[site.Group.Rank()], D, c.Coding, site)
			if !reflect.DeepEqual(again, got) {
				t.Errorf("%s: three ranks give %v, and one %v", name, again, got)
			}
			return err
		})
	}
}

// A swelling corpus repeats a matrix, at a scale that grows from 1 to 2 with the row.
type swelling struct {
	Matrix
	length int64
}

func (s swelling) Len() int64 { return s.length }

func (s swelling) Rows64(first int64, n int, buf []float64) []float64 {
	for i := range n {
		row := first + int64(i)
		floats.ScaleTo(buf[i*s.Cols:][:s.Cols], 1+float64(row)/float64(s.length), s.Row(int(row%int64(s.Rows))))
	}
	return buf[:n*s.Cols]
}

func (s swelling) Rows32(first int64, n int, buf []float32) []float32 {
	return cast.Slice(buf, s.Rows64(first, n, make([]float64, n*s.Cols)))
}

func TestALargeSortedCorpusIsMeasuredFromEndToEnd(t *testing.T) {
	Y, c := noisy(1009, 1), Coding{Coder: "ormp", Sparsity: 3}
	got := run(t, Y, Settings{Coding: c, Atoms: 20, Iters: 5}, Site{})
	m := must(got.trainer.Measure(t.Context(), got.D, swelling{Y, 1e10}, 0))
	// The mean square of the scale is 7/3.
	if want := rmseOf(t, got.D, Y, c) * math.Sqrt(7./3); !(math.Abs(m.RMSE/want-1) < 0.01) || m.Samples > 1e5 {
		t.Errorf("%d samples gave an rmse of %g, want %g", m.Samples, m.RMSE, want)
	}
}
