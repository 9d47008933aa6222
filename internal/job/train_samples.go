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
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
)

// featureMeanKey is in a checkpoint, so that a resumed run need not read the whole corpus again.
const featureMeanKey = "feature_mean"

// These shares of the energy deserve a warning.
const meanShareLimit, wildShareLimit, featureShareLimit = 0.5, 0.1, 0.99

// leastOffAxis is the least share of the energy that float32, and the sums of the preset fast, are sure to resolve beside one direction.
const leastOffAxis = 1e-6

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
		mean, err := samples.Mean(ctx, t.trainedOn, t.rules(), t.Group, t.Threads)
		if err != nil {
			return err
		}
		if t.featureMean = mean.Values; mean.Withheld {
			t.Warnf("this site's samples are left out of the mean of <center-features>: they are too few, or too unequal, for their sum to hide them")
		}
		if mean.Wild > 0 && t.Reports() {
			t.Infof("the mean vector leaves out %s, which would pull it away from the others", words.Counted(mean.Wild, "wild sample"))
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
		holes += fmt.Sprintf("; no sample has feature %s (from 0)", listed(s.Unseen))
	}
	switch skips := t.rules().SkipIncomplete; {
	case s.Cells == 0 && skips:
		return setting.Errorf("%s, so with <missing=skip> %w; use <missing=mask>", holes, engine.ErrNothingToLearn)
	case s.Cells == 0:
		return fmt.Errorf("every cell of the samples is missing: %w", engine.ErrNothingToLearn)
	case skips && s.Incomplete > s.Rows/2:
		t.WarnOnce(setting.Errorf("%s, which <missing=skip> leaves out; <missing=mask> would learn from them too", holes))
	case s.Unseen != nil:
		t.WarnOnce(fmt.Errorf("%s, so what the atoms hold there means nothing; leave such features out", holes))
	default:
		t.Infof("%s", holes)
	}
	return nil
}

func listed(features []int) string {
	const most = 20
	list := words.Joined(features[:min(len(features), most)], ", ")
	if len(features) > most {
		list += fmt.Sprintf(" and %d more", len(features)-most)
	}
	return list
}

// warnOfShape names a feature or a direction that leaves the rest of the samples little weight.
func (t *training) warnOfShape(s samples.Shape) {
	features := s.FeatureShare > featureShareLimit
	if features {
		subject := "feature %s (from 0) varies about %.2g times as much as the others, and holds"
		if len(s.Features) > 1 {
			subject = "features %s (from 0) vary up to %.2g times as much as the others, and hold"
		}
		t.Warnf(subject+" %s of the variance, so the atoms may tell little of the rest; bring the features to one scale, as by dividing each by its standard deviation",
			listed(s.Features), s.FeatureRatio, words.Percent(s.FeatureShare))
	}
	const lost = "%s holds all but %.1g of the energy, so the rest may be lost in rounding; "
	switch {
	case s.MeanShare > meanShareLimit && !t.CenterFeatures && !t.Settings.Positive && !t.Settings.PositiveAtoms:
		t.Warnf("one direction, the samples' mean, holds %s of their energy, so many atoms may end up near it; "+
			"<center-features> removes it, and <normalize> then gives all samples the same weight", words.Percent(s.MeanShare))
	case features || s.OffAxis > leastOffAxis || s.OffAxis < 1e-30 || t.Settings.Preset != "fast" && t.Settings.Precision == "f64":
	case s.OffLevel < leastOffAxis && (!t.Settings.Positive || !t.Settings.PositiveAtoms):
		t.Warnf(lost+"<center> removes that offset", "each sample's own mean", s.OffLevel)
	default:
		t.Warnf(lost+"take that direction out of the samples, or use <preset=ksvd> with <precision=f64>", "one direction", s.OffAxis)
	}
}

// warnOfEnergy is collective.
func (t *training) warnOfEnergy(s samples.Survey) error {
	group, speaks := t.Group, t.Reports()
	if t.rules().KeepSamples {
		group, speaks = consensus.Alone(), true
	}
	if speaks {
		t.warnOfShape(s.Shape)
	}
	if s.WildShare <= wildShareLimit {
		return nil
	}
	names, err := nameLargest(s.Largest, t.trainedOn, group)
	if err != nil || !speaks {
		return err
	}
	subject, more := words.Counted(s.Wild.Samples, "sample")+" hold", ""
	if s.Wild.Samples == 1 {
		subject += "s"
	} else if left := int(s.Wild.Samples) - len(names); left > 0 {
		more = fmt.Sprintf(" and %d more", left)
	}
	remedy := "mend them, or give all samples the same weight with <normalize>"
	if t.CenterFeatures && s.MeanShare > meanShareLimit { // they stand out only once the mean is gone
		remedy = "they spoil the mean of <center-features> too, so mend them"
	}
	t.Warnf("%s %s of the energy, and may take atoms for themselves: %s%s (from 0); "+remedy,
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
		if err := BroadcastJSON(group, root, &place); err != nil {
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
