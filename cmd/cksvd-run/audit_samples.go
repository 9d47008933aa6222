package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// siteShards are all ranks' samples in one process, split as train would split
// them. They stay open until the process ends.
type siteShards struct {
	corpora []*ckio.Corpus
	paths   []string
	sample  ckio.SampleKind
	total   int64
}

func openSites(ctx context.Context, args []string, options ckio.Options, ranks int) (*siteShards, error) {
	s := &siteShards{}
	var listing *ckio.Listing
	var census []byte
	team := ckio.Team{Broadcast: func(message []byte) ([]byte, error) { // the ranks take turns, rank 0 first
		if message != nil {
			census = message
		}
		return census, nil
	}}
	for rank := range ranks {
		var err error
		if rank == 0 || listing.Own {
			if listing, err = ckio.NewListing(args, rank); err != nil {
				return nil, err
			}
		}
		options.Rank, options.Ranks = rank, ranks
		site, err := listing.Open(ctx, options, team)
		if err != nil {
			return nil, err
		}
		if rank == 0 || listing.Own {
			s.paths = append(s.paths, site.Paths()...)
		}
		if s.total == 0 {
			s.sample = site.Kind()
		} else if _, err := s.sample.Agrees(site.Kind(), options.Centered); err != nil && site.Len() > 0 {
			return nil, err
		}
		s.corpora, s.total = append(s.corpora, site), s.total+site.Len()
	}
	if s.total == 0 {
		return nil, fmt.Errorf("no samples: %s and all other shards are empty", s.paths[0])
	}
	return s, nil
}

// subsample cuts the corpus into count equal stretches and takes one row at
// random from each, which is fair to every site and to sorted data. With count
// equal to the total it takes every row.
func (s *siteShards) subsample(count int64, seed uint64, center bool) ([]engine.Matrix, error) {
	dim, draws := s.sample.Dim, rand.New(rand.NewPCG(seed, 0))
	sites := slices.Repeat([]engine.Matrix{{Cols: dim}}, len(s.corpora))
	border := func(i int64) int64 { return s.total/count*i + s.total%count*i/count }
	rank, first := 0, int64(0)
	for i := range count {
		row := border(i) + draws.Int64N(border(i+1)-border(i))
		for ; row >= first+s.corpora[rank].Len(); rank++ {
			first += s.corpora[rank].Len()
		}
		y := make([]float64, dim)
		copy(y, s.corpora[rank].Rows64(row-first, 1, y))
		if feature := slices.IndexFunc(y, func(v float64) bool { return !(math.Abs(v) < maxAuditValue) }); feature >= 0 {
			file, sample := s.corpora[rank].Locate(row - first)
			return nil, fmt.Errorf("%s: %g at row %d, column %d (from 0); audit takes finite values below %g", file, y[feature], sample, feature, maxAuditValue)
		}
		if center {
			floats.AddConst(-stat.Mean(y, nil), y)
		}
		sites[rank].Rows, sites[rank].Data = sites[rank].Rows+1, append(sites[rank].Data, y...)
	}
	for _, site := range s.corpora {
		if err := site.Err(); err != nil {
			return nil, err
		}
	}
	return sites, nil
}

// maxAuditValue keeps the theorems' fourth powers of the data within float64.
const maxAuditValue = 1e60
