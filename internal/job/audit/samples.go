package audit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
)

// subsample cuts the corpus into count equal stretches and takes one row at
// random from each, which is fair to every site and to sorted data. With count
// equal to the total it takes every row.
func subsample(s *job.Sites, count int64, seed uint64, center bool) ([]engine.Matrix, error) {
	dim, draws := s.Sample.Dim, rand.New(rand.NewPCG(seed, 0))
	sites := slices.Repeat([]engine.Matrix{{Cols: dim}}, len(s.Corpora))
	border := func(i int64) int64 { return s.Total/count*i + s.Total%count*i/count }
	rank, first := 0, int64(0)
	for i := range count {
		row := border(i) + draws.Int64N(border(i+1)-border(i))
		for ; row >= first+s.Corpora[rank].Len(); rank++ {
			first += s.Corpora[rank].Len()
		}
		y := make([]float64, dim)
		copy(y, s.Corpora[rank].Rows64(row-first, 1, y))
		if feature := slices.IndexFunc(y, func(v float64) bool { return !(math.Abs(v) < maxAuditValue) }); feature >= 0 {
			file, sample := s.Corpora[rank].Locate(row - first)
			return nil, fmt.Errorf("%s: %g at row %d, column %d (from 0); audit takes finite values below %g", file, y[feature], sample, feature, maxAuditValue)
		}
		if center {
			floats.AddConst(-stat.Mean(y, nil), y)
		}
		sites[rank].Rows, sites[rank].Data = sites[rank].Rows+1, append(sites[rank].Data, y...)
	}
	for _, site := range s.Corpora {
		if err := site.Err(); err != nil {
			return nil, err
		}
	}
	return sites, nil
}

// maxAuditValue keeps the theorems' fourth powers of the data within float64.
const maxAuditValue = 1e60
