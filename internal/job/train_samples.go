package job

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
)

// featureMeanKey is in a checkpoint, so that a resumed run need not read the whole corpus again.
const featureMeanKey = "feature_mean"

// These shares of the energy deserve a warning.
const meanShareLimit, wildShareLimit = 0.5, 0.1

func (t *Training) inheritance() inheritance {
	return inheritance{Coding: t.Settings.Coding, PositiveAtoms: t.Settings.PositiveAtoms, Preprocessing: t.Preprocessing}
}

func (t *training) rules() samples.Rules {
	return samples.Rules{SkipIncomplete: t.Settings.Missing == "skip", KeepSamples: t.Settings.KeepSamples && t.Task.Size > 1}
}

// prepareSamples finds the feature mean if that is asked, and warns of what would spoil the atoms. It is collective.
func (t *training) prepareSamples(ctx context.Context) error {
	t.watch.begin(inputOutput)
	defer t.watch.begin(otherWork)
	if t.CenterFeatures && t.Resume != nil && t.Init != nil {
		t.featureMean = t.Init.FeatureMean
	}
	if t.CenterFeatures && t.featureMean == nil {
		mean, withheld, err := samples.Mean(ctx, t.trainedOn, t.rules(), t.Group, t.Threads)
		if err != nil {
			return err
		}
		if t.featureMean = mean; withheld {
			t.Warnf("this site's samples are left out of the mean of <center-features>: they are too few, or too unequal, for their sum to hide them")
		}
	}
	steps := samples.Steps{FeatureMean: t.featureMean, Center: t.Settings.Center, Normalize: t.Normalize}
	look := samples.Look[float64]
	if t.Settings.Precision == "f32" {
		look = samples.Look[float32]
	}
	survey, err := look(ctx, t.trainedOn, steps, false, t.rules(), t.Group, t.Threads)
	if err != nil {
		return err
	}
	t.dataRMS = math.Sqrt(survey.Energy / survey.Cells)
	if err := t.reportHoles(survey); err != nil {
		return err
	}
	return t.warnOfEnergy(survey)
}

func (t *training) reportHoles(s samples.Survey) error {
	if s.Incomplete == 0 || t.Settings.Missing == "" { // the engine names the first NaN
		return nil
	}
	holes := fmt.Sprintf("missing cells are in %.0f of the %s", s.Incomplete, words.Counted(int64(s.Rows), "sample"))
	if s.Rows < float64(t.trainedOn.Total) {
		holes += " looked at"
	}
	if s.Unseen != nil {
		features := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Unseen[:min(len(s.Unseen), 20)]), "[]"), " ", ", ")
		if len(s.Unseen) > 20 {
			features += fmt.Sprintf(" and %d more", len(s.Unseen)-20)
		}
		holes += fmt.Sprintf("; no sample has feature %s (from 0)", features)
	}
	switch skips := t.rules().SkipIncomplete; {
	case s.Cells == 0 && skips:
		return setting.Errorf("%s, so <missing=skip> leaves nothing to learn from; use <missing=mask>", holes)
	case s.Cells == 0:
		return errors.New("every cell of the samples is missing: there is nothing to learn")
	case skips && s.Incomplete > s.Rows/2:
		t.WarnOnce(setting.Errorf("%s, which <missing=skip> leaves out; <missing=mask> would learn from them too", holes))
	case s.Unseen != nil:
		t.WarnOnce(fmt.Errorf("%s, so what the atoms hold there means nothing; leave such features out", holes))
	default:
		t.Infof("%s", holes)
	}
	return nil
}

// warnOfEnergy is collective.
func (t *training) warnOfEnergy(s samples.Survey) error {
	group, speaks := t.Group, t.Reports()
	if t.rules().KeepSamples {
		group, speaks = consensus.Alone(), true
	}
	if s.MeanShare > meanShareLimit && !t.CenterFeatures && !t.Settings.Positive && !t.Settings.PositiveAtoms && speaks {
		t.Warnf("one direction, the samples' mean, holds %s of their energy, so many atoms may end up near it; "+
			"<center-features> removes it, and <normalize> then gives all samples the same weight", words.Percent(s.MeanShare))
	}
	if s.WildShare <= wildShareLimit {
		return nil
	}
	names, err := nameLargest(s.Largest, t.trainedOn, group)
	if err != nil || !speaks {
		return err
	}
	subject, more := words.Counted(int64(s.WildRows), "sample")+" hold", ""
	if s.WildRows == 1 {
		subject += "s"
	} else if left := int(s.WildRows) - len(names); left > 0 {
		more = fmt.Sprintf(" and %d more", left)
	}
	t.Warnf("%s %s of the energy, and may take atoms for themselves: %s%s (from 0); mend them, or give all samples the same weight with <normalize>",
		subject, words.Percent(s.WildShare), strings.Join(names, ", "), more)
	return nil
}

// nameLargest says where the largest of all ranks' rows lie. It is collective.
func nameLargest(mine []samples.Row, source engine.Source, group *consensus.Group) (names []string, err error) {
	squares := make([]float64, samples.NamedRows)
	for i, row := range mine {
		squares[i] = row.Square
	}
	if squares, err = group.Gather(squares); err != nil {
		return nil, err
	}
	for lastFile := ""; len(names) < samples.NamedRows && slices.Max(squares) > 0; {
		largest := floats.MaxIdx(squares)
		squares[largest] = 0
		var place struct {
			File string
			Row  int64
		}
		root := largest / samples.NamedRows
		if root == group.Rank() {
			place.File, place.Row = source.Locate(mine[largest%samples.NamedRows].Row)
		}
		if err := broadcastJSON(group, root, &place); err != nil {
			return nil, err
		}
		name := fmt.Sprint(place.Row)
		if place.File != lastFile {
			name, lastFile = place.File+" row "+name, place.File
		}
		names = append(names, name)
	}
	return names, nil
}
