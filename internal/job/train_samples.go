package job

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/internal/samples"
	"example.com/cksvd/internal/words"
)

// featureMeanKey is in a checkpoint, so that a resumed run need not read the whole corpus again.
const featureMeanKey = "feature_mean"

// These shares of the energy deserve a warning.
const meanShareLimit, wildShareLimit = 0.5, 0.1

func (t *Training) inheritance() inheritance {
	return inheritance{Coding: t.Settings.Coding, CenterFeatures: t.CenterFeatures, Normalize: t.Normalize}
}

func (t *Training) rules() samples.Rules { return samples.Rules{} }

// prepareSamples centres and scales the samples as asked, and warns of what would spoil the atoms. It is collective.
func (t *training) prepareSamples(ctx context.Context) error {
	t.watch.begin(inputOutput)
	defer t.watch.begin(otherWork)
	if t.CenterFeatures && t.Resume != nil && t.Init != nil {
		t.featureMean = t.Init.FeatureMean
	}
	if t.CenterFeatures && t.featureMean == nil {
		features, err := samples.Mean(ctx, t.trainedOn, t.rules(), t.Group, t.Threads)
		if err != nil {
			return err
		}
		if t.featureMean = features.Mean; features.Withheld {
			t.warnf("this site's samples are left out of the mean of --center-features: they are too few, or too unequal, for their sum to hide them")
		}
	}
	steps := samples.StepsFor(t.Settings.Coding, t.featureMean, t.Normalize)
	asGiven, asCoded := t.trainedOn, t.trainedOn
	if t.trainedOn.Source = steps.Apply(asGiven.Source); t.holdout != nil {
		t.holdout.Source = steps.Apply(t.holdout.Source)
	}

	steps.Center = t.Settings.Center
	asCoded.Source = steps.Apply(asGiven.Source)
	look := samples.Look[float64]
	if t.Settings.Precision == "f32" {
		look = samples.Look[float32]
	}
	survey, err := look(ctx, asCoded, false, t.rules(), t.Group, t.Threads)
	if err != nil {
		return err
	}
	t.dataRMS = math.Sqrt(survey.Energy / survey.Cells)
	return t.warnOfEnergy(survey)
}

// warnOfEnergy is collective.
func (t *training) warnOfEnergy(s samples.Survey) error {
	group, speaks := t.Group, t.Reports()
	if t.rules().KeepSamples {
		group, speaks = consensus.Alone(), true
	}
	if s.MeanShare > meanShareLimit && !t.CenterFeatures && speaks {
		t.warnf("one direction, the samples' mean, holds %s of their energy, so many atoms may end up near it; "+
			"--center-features removes it, and --normalize then gives all samples the same weight", words.Percent(s.MeanShare))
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
	t.warnf("%s %s of the energy, and may take atoms for themselves: %s%s (from 0); mend them, or give all samples the same weight with --normalize",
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
