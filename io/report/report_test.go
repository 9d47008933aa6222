package report

import (
	"cmp"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	ckio "example.com/cksvd/io"
)

func TestNearestAtomsMatchEveryPair(t *testing.T) {
	const atoms, dim = 1031, 7
	random, D := rand.New(rand.NewPCG(1, 2)), make([]float64, atoms*dim)
	for i := range D {
		D[i] = random.NormFloat64() * float64(1+i/dim)
	}
	cosine, partner, err := nearestAtoms(t.Context(), D, dim)
	if err != nil {
		t.Fatal(err)
	}
	for k := range atoms {
		all := make([]float64, atoms)
		for other := range atoms {
			if a, b := D[k*dim:][:dim], D[other*dim:][:dim]; other != k {
				all[other] = math.Abs(floats.Dot(a, b)) / floats.Norm(a, 2) / floats.Norm(b, 2)
			}
		}
		if partner[k] != floats.MaxIdx(all) || math.Abs(cosine[k]-slices.Max(all)) > 1e-6 {
			t.Errorf("atom %d: %d at %g, want %d at %g", k, partner[k], cosine[k], floats.MaxIdx(all), slices.Max(all))
		}
	}
}

func TestOddRecordsStillGiveAPage(t *testing.T) {
	nan, long := math.NaN(), make([]float64, 200_000)
	for i := range long {
		long[i] = float64(i)
	}
	for name, m := range map[string]ckio.Model{
		"nothing but atoms":  {},
		"one iteration":      {History: ckio.History{RMSE: []float64{0.5}, Seconds: []float64{0}}},
		"no error":           {History: ckio.History{RMSE: []float64{0, 0}, Seconds: []float64{1, 2}}, Usage: []float64{0, 0}},
		"a level error":      {History: ckio.History{RMSE: []float64{1e-9, math.Nextafter(1e-9, 1)}}},
		"a huge error":       {History: ckio.History{RMSE: []float64{1e150, 1e-150}}},
		"gaps":               {History: ckio.History{RMSE: []float64{nan, 1, math.Inf(1)}, HoldoutRMSE: []float64{nan, nan, nan}}, Usage: []float64{nan, 1}},
		"a long run":         {History: ckio.History{RMSE: long, Seconds: long}},
		"uneven phases":      {Phases: ckio.Phases{Coding: []float64{0, 0}, IO: []float64{0, 0, 1}}},
		"markup and no text": {Config: []byte(`{"<i>": "<i>"}`), StopReason: "<i>", Inputs: []string{"<i>\xff"}},
	} {
		m.Atoms, m.Dim, m.D = 2, 2, []float64{1, 0, 0, 0}
		var page strings.Builder
		if err := cmp.Or(WriteAll(t.Context(), &page, []Entry{{Title: "<i>", Model: &m}}, 1), WriteAll(t.Context(), io.Discard, slices.Repeat([]Entry{{Model: &m}}, 2), 1)); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		text := regexp.MustCompile(`base64,[^"]*`).ReplaceAllString(page.String(), "")
		for _, bad := range []string{"NaN", "Inf", "ZgotmplZ", "\xff"} {
			if strings.Contains(text, bad) {
				t.Errorf("%s: the page holds %q", name, bad)
			}
		}
		if strings.Contains(page.String(), "<i>") || page.Len() > 100_000 {
			t.Errorf("%s: the page has markup from the model, or is large at %d bytes", name, page.Len())
		}
	}
}
