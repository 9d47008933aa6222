package audit

import (
	"context"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store/storetest"
)

func TestSubsampleIsEvenOverSitesAndRows(t *testing.T) {
	path, Y := filepath.Join(t.TempDir(), "sorted.h5"), floats.Span(make([]float64, 1000), 0, 999)
	if err := writeSamples(storetest.At(path), engine.Matrix{Rows: 1000, Cols: 1, Data: Y}, ckio.Part{}); err != nil {
		t.Fatal(err)
	}
	var sites []engine.Matrix
	err := job.Run(t.Context(), job.Setup{Around: func(ctx context.Context, r *job.Rank) error {
		shards, err := r.OpenSites(ctx, []string{path}, ckio.Options{}, 4)
		if err == nil {
			sites, err = subsample(shards, 100, 1, false)
		}
		return err
	}}, &Job{})
	if err != nil || len(sites) != 4 {
		t.Fatal(len(sites), err)
	}
	for rank, site := range sites {
		if site.Rows != 25 || !slices.EqualFunc(site.Data, Y[25*rank:][:25], func(row, tenth float64) bool { return math.Floor(row/10) == tenth }) {
			t.Errorf("site %d has rows %v", rank, site.Data)
		}
	}
}
