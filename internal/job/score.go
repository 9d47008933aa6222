package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// Scoring is the Job that measures how well dictionaries fit samples. It runs once.
type Scoring struct {
	Data      Samples
	Dicts     []string // paths; {rank} means each rank's own
	Overrides Overrides
	Others    Others
	// Progress is told how many samples this rank has coded, in all the dictionaries.
	Progress func(done, total int64)

	Summary ScoreSummary // the result

	dictionaries []*dictionary
}

// A Score is the fit of one dictionary.
type Score struct {
	Dict          string  `json:"dict"`
	Atoms         int     `json:"atoms"`
	RMSE          float64 `json:"rmse"`
	RelativeError float64 `json:"relative_error"` // ‖Y − rebuilt‖ over ‖Y‖, for the samples as given
	MeanSparsity  float64 `json:"mean_sparsity"`
}

// ScoreSummary has the first dictionary's Score, and then all.
type ScoreSummary struct {
	Score
	Models  []Score `json:"models"`
	Samples int64   `json:"samples"`
	Dim     int     `json:"dim"`
	Ranks   int     `json:"ranks"`
	Threads int     `json:"threads"`
	Seconds float64 `json:"seconds"`
}

// Prepare reads the models.
func (s *Scoring) Prepare(task slurm.Task) (map[string]string, error) {
	shards, err := s.Data.list(task.Rank)
	if err != nil {
		return nil, err
	}
	shared := Spell(map[string]any{"the command": "score", "the number of --dict": len(s.Dicts), "the use of {rank} in shards": s.Data.Options.Own})
	inputs := slices.Concat(shards, s.Others.Inputs)
	for i, name := range s.Dicts {
		path, own := ckio.ForRank(name, task.Rank)
		d, err := readDictionary(path, nil, s.Overrides)
		if err != nil {
			return nil, err
		}
		for flag, value := range d.identity() {
			if flag != "--dict" || !own {
				shared[fmt.Sprintf("%s of dictionary %d", flag, i+1)] = value
			}
		}
		s.dictionaries, inputs = append(s.dictionaries, d), append(inputs, path)
	}
	return shared, CheckOutputs(task.Rank, inputs, s.Others.Output)
}

// Work codes the samples in each dictionary.
func (s *Scoring) Work(ctx context.Context, r *Rank) error {
	s.Data.Options.Centered = !slices.ContainsFunc(s.dictionaries, func(d *dictionary) bool { return !d.Center })
	s.Data.Options.KeepMissing = slices.ContainsFunc(s.dictionaries, func(d *dictionary) bool { return takesMissing(d.Coding) })
	data, err := r.openCorpus(ctx, s.Data)
	if err != nil {
		return err
	}
	for _, d := range s.dictionaries { // before any long work
		if err := r.matchModel(data, d.model, d.name, &d.Center, s.Overrides.Off); err != nil {
			return err
		}
	}
	r.announce(data)
	var scores []Score
	energies := map[samples.Rules]float64{}
	for i, d := range s.dictionaries {
		fit, err := s.fit(ctx, r, data, i)
		if err != nil {
			return err
		}
		rules := samples.Rules{SkipIncomplete: d.Missing == "skip", KeepSamples: true} // only the energy is needed
		if _, known := energies[rules]; !known {
			survey, err := samples.Look[float64](ctx, data.Part, true, rules, r.Group, r.Threads)
			if err != nil {
				return err
			}
			energies[rules] = survey.Energy
		}
		if energies[rules] == 0 && fit.SquaredError > 0 {
			return errors.New("the samples are all zero, so an error relative to them means nothing")
		}
		scores = append(scores, Score{
			Dict: s.Dicts[i], Atoms: d.model.Atoms, RMSE: rmse(fit),
			RelativeError: math.Sqrt(fit.SquaredError / cmp.Or(energies[rules], 1)), MeanSparsity: meanSparsity(fit),
		})
	}
	s.Summary = ScoreSummary{scores[0], scores, data.Total, data.Dim(), r.Task.Size, r.Threads, time.Since(r.watch.started).Seconds()}
	return nil
}

// fit is that of all ranks in one dictionary.
func (s *Scoring) fit(ctx context.Context, r *Rank, data *corpus, i int) (fit engine.Fit, err error) {
	d := s.dictionaries[i]
	encoder, err := d.encoder(r.Threads, r.Task.LocalRanks)
	if err != nil {
		return fit, err
	}
	d.begin(r, data)
	sweep, err := r.beginSweep(ctx, data, encoder, func(done, total int64) {
		if s.Progress != nil {
			s.Progress(int64(i)*total+done, int64(len(s.Dicts))*total)
		}
	})
	if err != nil {
		return fit, err
	}
	defer sweep.end()
	if fit, err = sweep.codeUpTo(ctx, data.Len(), nil); err != nil {
		return fit, err
	}
	if fit, err = r.sumFits(fit); err != nil {
		return fit, err
	}
	if d.comment(r, fit); fit.Cells == 0 {
		return fit, errors.New("there is no cell to score")
	}
	return fit, nil
}
