// Package compare is the job that says which atoms recur in several models.
package compare

import (
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/match"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

// Job is a job.Command.
type Job struct {
	Models []string `arg:"" name:"model" help:"Two or more models, or any files with a matrix /D of atoms. The atoms of the first are sought in the others."`

	Summary Summary `kong:"-"`

	dictionaries []engine.Matrix
}

// Summary is of the first model's atoms.
type Summary struct {
	Models        []string  `json:"models"`
	Atoms         int       `json:"atoms"`
	Dim           int       `json:"dim"`
	Matched       float64   `json:"matched"`
	Median        float64   `json:"median"`
	ChanceMatched float64   `json:"chance_matched"`
	ChanceMedian  float64   `json:"chance_median"`
	Cosines       []float64 `json:"cosines"`
	Partners      [][]int   `json:"partners"` // in each of the others

	found, chance match.Recurrence
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline { return job.Outline{Result: &j.Summary} }

// Prepare reads the models.
func (j *Job) Prepare(s *job.Setup) (map[string]any, error) {
	if len(j.Models) < 2 {
		return nil, fmt.Errorf("compare needs at least two models, such as those of two seeds, but has %d", len(j.Models))
	}
	if err := s.Read(j.Models...); err != nil {
		return nil, err
	}
	for _, path := range j.Models {
		model, err := ckio.ReadModel(path)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(model.D, dense.NotFinite); at >= 0 {
			return nil, fmt.Errorf("%s has %v at atom %d, feature %d (from 0)", path, model.D[at], at/model.Dim, at%model.Dim)
		}
		if j.dictionaries = append(j.dictionaries, job.DictionaryOf(model)); model.Dim != j.dictionaries[0].Cols {
			return nil, fmt.Errorf("the atoms of %s have dim %d, but those of %s have dim %d", path, model.Dim, j.Models[0], j.dictionaries[0].Cols)
		}
	}
	return nil, nil
}

// Work pairs the atoms.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	first, others := j.dictionaries[0], j.dictionaries[1:]
	for i, other := range others {
		if other.Rows < first.Rows {
			r.Warnf("%s has only %s, which leaves %d of those of %s without a partner, at a cosine of 0; name the smallest model first",
				j.Models[1+i], words.Counted(other.Rows, "atom"), first.Rows-other.Rows, j.Models[0])
		}
	}
	found, err := match.Compare(ctx, first, others, r.Threads)
	if err != nil {
		return err
	}
	chance, err := match.ByChance(ctx, first, others, r.Threads)
	if err != nil {
		return err
	}
	j.Summary = Summary{
		Models: j.Models, Atoms: first.Rows, Dim: first.Cols, Matched: found.Matched(), Median: found.Median(),
		ChanceMatched: chance.Matched(), ChanceMedian: chance.Median(), Cosines: found.Cosines, found: found, chance: chance,
	}
	for _, m := range found.With {
		j.Summary.Partners = append(j.Summary.Partners, m.Partner)
	}
	return nil
}

func (s *Summary) String() string {
	var page words.Page
	others := s.Models[1]
	if len(s.Models) > 2 {
		others = fmt.Sprintf("all %d other models", len(s.Models)-1)
	}
	page.Printf("%d of the %s of %s recur in %s, with |cos| from %g up; chance would give %.0f.\n\n",
		s.found.Count(match.Recurs), words.Counted(s.Atoms, "atom"), s.Models[0], others, match.Recurs, math.Round(s.ChanceMatched*float64(s.Atoms)))
	page.Printf("|cos|\tatoms\tby chance\n")
	for _, least := range slices.Backward([]float64{0.7, 0.8, match.Recurs, 0.95, 0.99}) {
		share := func(r match.Recurrence) float64 { return 100 * float64(r.Count(least)) / float64(len(r.Cosines)) }
		page.Printf("from %g\t%.1f%%\t%.1f%%\n", least, share(s.found), share(s.chance))
	}
	page.Printf("median\t%.3f\t%.3f\n", s.Median, s.ChanceMedian)
	return page.String()
}
