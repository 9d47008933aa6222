package job

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
)

// notableRise is the least, as a factor, that gets a warning.
const notableRise = 1.05

// longRun is the iterations from which a run is watched for a rise.
const longRun = 32

// trend returns the mean objective over the last quarter of a run, and a warning if that
// is above the best quarter by more than the noise of the batches explains.
func trend(objectives []float64) (last float64, warning error) {
	objectives = slices.DeleteFunc(slices.Clone(objectives), math.IsNaN) // an old checkpoint has none
	if len(objectives) < 2 {
		return math.NaN(), nil
	}
	window, lowest := max(len(objectives)/4, 1), math.Inf(1)
	sums := floats.CumSum(make([]float64, 1+len(objectives)), append([]float64{0}, objectives...))
	for end := window; end < len(sums); end++ {
		last = (sums[end] - sums[end-window]) / float64(window)
		lowest = min(lowest, last)
	}
	if last <= notableRise*lowest+3*noise(objectives)*math.Sqrt(2/float64(window)) {
		return last, nil
	}
	return last, setting.Errorf("the error has risen to %s above its lowest; a larger <batch>, or <preset=ksvd>, is steadier", words.Percent(last/lowest-1))
}

// noise estimates the standard deviation of a series about its trend, from the median second difference.
func noise(series []float64) float64 {
	const medianPerDeviation = 1.652 // 0.6745·√6, for normal noise
	bends := []float64{0}
	for i := 2; i < len(series); i++ {
		bends = append(bends, math.Abs(series[i]-2*series[i-1]+series[i-2]))
	}
	slices.Sort(bends)
	return bends[(len(bends)-1)/2] / medianPerDeviation
}

// watchOver warns, once each, of what a user would want to know before a long run ends.
func (t *training) watchOver(step engine.Iteration) {
	if step.Withheld > 0.5 && !t.warnedOfWithholding {
		t.warnedOfWithholding = true
		t.Warnf("this site has too few samples to hide them in its sums, so it withholds its part for most atoms and adds little to the model; " +
			"give it more samples, use fewer <atoms>, or allow <share-samples=on>")
	}
	if n := t.history.iterations(); n >= longRun && n&(n-1) == 0 && !t.warnedOfRise {
		if _, warning := trend(t.history.columns[objectiveColumn]); warning != nil {
			t.warnedOfRise = true
			t.WarnOnce(warning)
		}
	}
}

// verdict lists what is wrong with a run that has reached its end.
func (t *training) verdict() (warnings []error) {
	if t.stopReason == "limit" {
		warnings = append(warnings, setting.Errorf("the error was still falling when the run reached its most iterations; for more, give <iters>"))
	}
	// Errors as small as rounding rise and fall by chance.
	if t.history.iterations() < 2 || t.history.last(rmseColumn) < 1e-5*t.dataRMS {
		return warnings
	}
	objectives := t.history.columns[objectiveColumn]
	// A few iterations from atoms in memory are one round of the caller's own loop, whose whole course is what counts.
	refit := t.Init != nil && t.initFile == "" && t.stopReason == "iters" && len(objectives) < longRun
	switch last, warning := trend(objectives); {
	case refit:
	case warning != nil:
		warnings = append(warnings, warning)
	case last >= (1-1e-6)*objectives[0]:
		warnings = append(warnings, setting.Errorf("the run ends no better than it began: its start was as good as these settings get; try more <iters>, <atoms> or <batch>"))
	}
	scores := slices.DeleteFunc(slices.Clone(t.history.columns[holdoutColumn]), math.IsNaN)
	if len(scores) > 0 && scores[len(scores)-1] > notableRise*slices.Min(scores) {
		warnings = append(warnings, setting.Errorf("the held-out error has risen from %.5g to %.5g: the atoms fit these samples better than others; use more samples or fewer <atoms>",
			slices.Min(scores), scores[len(scores)-1]))
	}
	return warnings
}
