package engine

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// withHoles leaves sample i without its first i cells, up to all of them, over and over.
func withHoles(Y Matrix) Matrix {
	Y = times(Y, 1)
	for i := range Y.Rows {
		for j := range i % (Y.Cols + 1) {
			Y.Row(i)[j] = math.NaN()
		}
	}
	return Y
}

func TestMaskedSamplesAreCentredAndFittedOnTheirOwnCells(t *testing.T) {
	Y, D := withHoles(noisy(300, 1)), randomAtoms(30, 2)
	for _, coding := range []Coding{{Sparsity: 2}, {Lambda: 0.05, Lambda2: 0.1, Positive: true}} {
		coding.Center = true
		masked := coding
		masked.Missing = "mask"
		X, means, fit := denseCodes(t, must(NewEncoder(D, masked, 2)), Y, D.Rows)
		want := Fit{Samples: 300}
		for i := range Y.Rows {
			missing := i % 13
			want.Cells, want.Incomplete = want.Cells+int64(12-missing), want.Incomplete+int64(min(missing, 1))
			x, mean := make([]float64, D.Rows), []float64{0}
			if missing < 12 {
				own := Matrix{Rows: D.Rows, Cols: 12 - missing, Data: nil}
				for k := range D.Rows {
					own.Data = append(own.Data, D.Row(k)[missing:]...)
				}
				var alone Fit
				var code Matrix
				code, mean, alone = denseCodes(t, must(NewEncoder(own, coding, 1)), Matrix{Rows: 1, Cols: own.Cols, Data: Y.Row(i)[missing:]}, D.Rows)
				x, want.SquaredError = code.Data, want.SquaredError+alone.SquaredError
			}
			expectClose(t, "mean", means[i:i+1], mean, 1e-12)
			if missing < 10 { // with fewer cells, every atom fits as well as any other
				expectClose(t, "code", X.Row(i), x, 1e-9)
			}
		}
		if fit.Cells != want.Cells || fit.Incomplete != want.Incomplete || math.Abs(fit.SquaredError/want.SquaredError-1) > 1e-9 {
			t.Errorf("got %+v, want %+v", fit, want)
		}
	}
}

func TestSkippedSamplesHaveNoCodeAndNoError(t *testing.T) {
	Y, D := withHoles(noisy(260, 1)), randomAtoms(30, 2)
	complete := Matrix{Rows: 20, Cols: 12, Data: nil}
	for i := range complete.Rows {
		complete.Data = append(complete.Data, Y.Row(13*i)...)
	}
	X, _, fit := denseCodes(t, must(NewEncoder(D, Coding{Sparsity: 3, Missing: "skip"}, 2)), Y, D.Rows)
	want, _, alone := denseCodes(t, must(NewEncoder(D, Coding{Sparsity: 3}, 1)), complete, D.Rows)
	if fit.NonZeros != 60 || fit.Cells != alone.Cells || fit.Incomplete != 240 || math.Abs(fit.SquaredError/alone.SquaredError-1) > 1e-12 ||
		!slices.Equal(X.Row(26), want.Row(2)) {
		t.Errorf("got %+v, and %+v of the complete samples", fit, alone)
	}
}

func TestABudgetOfAtomsIsMetWithMasksAndPositiveCodes(t *testing.T) {
	coding := Coding{Coder: "ormp", MeanSparsity: 2.5, Missing: "mask", Positive: true}
	X, _, fit := denseCodes(t, must(NewEncoder(randomAtoms(30, 2), coding, 2)), withHoles(noisy(2000, 1)), 30)
	if math.Abs(float64(fit.NonZeros)/5000-1) > 0.01 || floats.Min(X.Data) < 0 {
		t.Errorf("%+v, and the least coefficient is %g", fit, floats.Min(X.Data))
	}
}

func TestWhatCannotBeCodedIsRefusedByName(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		want   string
		coding Coding
		y      []float64
	}{
		{"--missing mask", Coding{Sparsity: 1, Missing: "refuse", Center: true}, []float64{1, nan, 2}},
		{"Inf at sample 0, feature 2", Coding{Sparsity: 1, Missing: "mask"}, []float64{1, nan, inf}},
		{"Inf at sample 0, feature 0", Coding{Sparsity: 1, Missing: "mask", Center: true}, []float64{inf, nan, nan}},
		{"Inf at sample 0, feature 1", Coding{Sparsity: 1, Missing: "skip", Center: true}, []float64{1, inf, 2}},
		{"too large for precision f32", Coding{Sparsity: 1, Missing: "mask", Precision: "f32"}, []float64{1e40, nan, 2}},
		{"is none of refuse, skip, mask", Coding{Sparsity: 1, Missing: "fill"}, nil},
		{"--lambda2 needs --lambda", Coding{Sparsity: 1, Lambda2: 1}, nil},
		{"--lambda2 cannot go with --max-error", Coding{Lambda: 1, Lambda2: 1, MaxError: 1}, nil},
		{"lambda2 must be a finite", Coding{Lambda: 1, Lambda2: -1}, nil},
		{"below the least", Coding{MeanSparsity: 1e-320}, nil},
	} {
		e, err := NewEncoder(identity(3), c.coding, 1)
		if err == nil {
			_, err = e.Encode(t.Context(), Matrix{Rows: 1, Cols: 3, Data: c.y}, nil)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
