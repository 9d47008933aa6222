package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
)

// Scoring is the Job that measures how well dictionaries fit samples.
type Scoring struct {
	Dicts     []string       `name:"dict" scope:"rank" required:"" sep:"none" placeholder:"MODEL" help:"A model, or any file with a matrix /D of atoms. Repeat it to compare several."`
	Overrides `scope:"rank"` // the ranks compare what each model makes of them
	Data      Samples        `embed:"" scope:"rank"`
	Seeded

	Summary ScoreSummary `kong:"-"`

	dictionaries []*dictionary
}

// ErrNoCells refuses the score of samples that are all skipped.
var ErrNoCells = errors.New("there is no cell to score")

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
	*images.Counts
}

func (s *ScoreSummary) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "dictionary\tatoms\trmse\trelative error\tnon-zeros a sample\n")
	for _, m := range s.Models {
		fmt.Fprintf(table, "%s\t%d\t%.5g\t%.5g\t%.4g\n", m.Dict, m.Atoms, m.RMSE, m.RelativeError, m.MeanSparsity)
	}
	table.Flush()
	return text.String()
}

// Outline implements Command.
func (s *Scoring) Outline() Outline { return Outline{Seed: s.Seed, Result: &s.Summary} }

// Prepare reads the models.
func (s *Scoring) Prepare(setup *Setup) (map[string]any, error) {
	if err := setup.Read(s.Dicts...); err != nil {
		return nil, err
	}
	shared := map[string]any{"the command": "score", "the number of --dict": len(s.Dicts)}
	for i, name := range s.Dicts {
		path, own := ckio.ForRank(name, setup.Task.Rank)
		d, err := readDictionary(path, nil, s.Overrides)
		if err != nil {
			return nil, err
		}
		for flag, value := range d.identity() {
			if flag != "--dict" || !own {
				shared[fmt.Sprintf("%s of dictionary %d", flag, i+1)] = value
			}
		}
		s.dictionaries = append(s.dictionaries, d)
	}
	if err := s.Data.listAsModels(setup, imageInput{seed: s.Seed}, s.dictionaries...); err != nil {
		return nil, err
	}
	for flag, value := range s.Data.withCut(identity{}) {
		shared[flag] = value
	}
	shared["the use of {rank} in shards"] = s.Data.Options.Own
	return shared, nil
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
		if err := r.matchModel(data, d.model, d.name, &d.Center, s.Given["center"]); err != nil {
			return err
		}
	}
	r.announce(data)
	var scores []Score
	var coded int64
	energies := map[samples.Rules]float64{}
	for i, d := range s.dictionaries {
		fit, err := s.fit(ctx, r, data, i)
		if err != nil {
			return err
		}
		coded = fit.Samples
		rules := samples.Rules{SkipIncomplete: d.Missing == "skip", KeepSamples: true} // only the energy is needed
		if _, known := energies[rules]; !known {
			survey, err := samples.Look[float64](ctx, data.Part, samples.Steps{}, true, rules, r.Group, r.Threads)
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
	s.Summary = ScoreSummary{scores[0], scores, coded, data.Dim(), r.Task.Size, r.Threads, r.Seconds(), data.counts}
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
	sweep, err := r.beginSweep(ctx, data, encoder)
	if err != nil {
		return fit, err
	}
	defer sweep.end()
	if fit, err = sweep.codeUpTo(ctx, data.Len(), nil); err != nil {
		return fit, err
	}
	if fit, err = r.confirmSweep(ctx, data, fit, sweep.seen.Residue); err != nil {
		return fit, err
	}
	if d.comment(r, fit); fit.Cells == 0 {
		return fit, ErrNoCells
	}
	return fit, nil
}
