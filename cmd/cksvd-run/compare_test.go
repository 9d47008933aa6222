package main

import (
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/internal/job/compare"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store/storetest"
)

func TestCompareAndReportPairTheAtoms(t *testing.T) {
	f := newFolder(t)
	for name, D := range map[string][]float64{
		"a.h5": {1, 0, 0, 0, 1, 0, 0, 0, 1}, "b.h5": {0, 0, -2, 3, 4, 0, -1, 0, 0}, "c.h5": {0, 1, 0, 12, 0, 5, 0, 0, 1},
		"few.h5": {0, 5, 0}, "nan.h5": {0, 1, math.NaN()},
	} {
		f.check(ckio.WriteModel(storetest.At(f.path(name)), &ckio.Model{Atoms: len(D) / 3, Dim: 3, D: D}))
	}
	var s compare.Summary
	f.mustRun("compare a.h5 b.h5 c.h5 --json").decode(t, &s)
	f.expectClose("the cosines and their share", append(s.Cosines, s.Matched), []float64{12.0 / 13, 0.8, 1, 2.0 / 3}, 1e-15)
	if !slices.Equal(slices.Concat(s.Partners...), []int{2, 1, 0, 1, 0, 2}) || !(s.ChanceMatched > 0 && s.ChanceMatched < 0.4) {
		t.Errorf("%+v", s)
	}
	f.mustRun("compare a.h5 few.h5 --json", "leaves 2").decode(t, &s)
	f.expectClose("the cosines with a smaller model", s.Cosines, []float64{0, 1, 0}, 0)
	if text := f.mustRun("compare a.h5 b.h5").stdout; !strings.HasPrefix(text, "2 of the 3 atoms of a.h5 recur in b.h5") {
		t.Error(text)
	}
	f.mustRefuse("compare a.h5", "two models")
	f.mustRefuse("compare a.h5 golden/init.h5", "golden/init.h5", "dim 3")
	f.mustRefuse("compare a.h5 nan.h5", "nan.h5", "NaN")

	f.mustRun("report a.h5 b.h5 c.h5 --out page.html")
	page, err := os.ReadFile(f.path("page.html"))
	f.check(err)
	var shown []string
	for _, found := range regexp.MustCompile(`alt="Paired atom ([^"]*)"`).FindAllSubmatch(page, -1) {
		shown = append(shown, string(found[1]))
	}
	if got := strings.Join(shown, ", "); got != "2, 0: 1.00, 2: 1.00, 0, 2: 1.00, 1: 0.92, 1, 1: 0.80, 0: 1.00" {
		t.Error("the page shows", got)
	}
}
