package job

import (
	"context"
	"fmt"

	ckio "example.com/cksvd/io"
)

// Sites are all ranks' samples in one process, split as train would split
// them. They stay open until the job ends.
type Sites struct {
	Corpora []*ckio.Corpus
	Paths   []string
	Sample  ckio.SampleKind
	Total   int64
}

// OpenSites is for a job that runs alone.
func (r *Rank) OpenSites(ctx context.Context, args []string, options ckio.Options, ranks int) (*Sites, error) {
	s := &Sites{}
	var listing *ckio.Listing
	var census []byte
	team := ckio.Team{Warn: r.Warn, Broadcast: func(message []byte) ([]byte, error) { // the ranks take turns, rank 0 first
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
		options.Rank, options.Ranks, options.Threads, options.Guard = rank, ranks, r.Threads, r.Guard
		site, err := listing.Open(ctx, options, team)
		if err != nil {
			return nil, err
		}
		if r.releases = append(r.releases, site.Close); rank == 0 || listing.Own {
			s.Paths = append(s.Paths, site.Paths()...)
		}
		if s.Total == 0 {
			s.Sample = site.Kind()
		} else if _, err := s.Sample.Agrees(site.Kind(), options.Centered); err != nil && site.Len() > 0 {
			return nil, err
		}
		s.Corpora, s.Total = append(s.Corpora, site), s.Total+site.Len()
	}
	if s.Total == 0 {
		return nil, fmt.Errorf("no samples: %s and all other shards are empty", s.Paths[0])
	}
	return s, nil
}
