package job

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/words"
)

const (
	// notableRise is well above the noise in the mean of trendWindow batches.
	notableRise = 1.05
	trendWindow = 5
)

// trend returns the first of a run's objectives, and the lowest and the last of their running means.
func trend(objectives []float64) (first, lowest, last float64) {
	window := min(max(len(objectives)/4, 1), trendWindow)
	first, lowest = objectives[0], math.Inf(1)
	for end := window; end <= len(objectives); end++ {
		// A checkpoint may lack the early ones.
		if last = stat.Mean(objectives[end-window:end], nil); last < lowest {
			lowest = last
		}
	}
	return first, lowest, last
}

func riseWarning(lowest, last float64) string {
	return fmt.Sprintf("the error has risen to %s above its lowest; a larger --batch, or --preset ksvd, is steadier", words.Percent(last/lowest-1))
}

// watchOver warns, once each, of what a user would want to know before a long run ends.
func (t *training) watchOver(step engine.Iteration) {
	if step.Withheld > 0.5 && !t.warnedOfWithholding {
		t.warnedOfWithholding = true
		t.warnf("this site has too few samples to hide them in its sums, so it withholds its part for most atoms and adds little to the model; " +
			"give it more samples, use fewer --atoms, or allow --share-samples on")
	}
	if n := t.history.iterations(); n >= 4*trendWindow && n&(n-1) == 0 && !t.warnedOfRise {
		if _, lowest, last := trend(t.history.columns[objectiveColumn]); last > notableRise*lowest {
			t.warnedOfRise = true
			t.warnOnce(riseWarning(lowest, last))
		}
	}
}

// verdict lists what is wrong with a run that has reached its end.
func (t *training) verdict() (warnings []string) {
	if t.stopReason == "limit" {
		warnings = append(warnings, "the error was still falling when the run reached its most iterations; for more, give --iters or a lower --tol")
	}
	// Errors as small as rounding rise and fall by chance.
	if t.history.iterations() < 2 || t.history.last(rmseColumn) < 1e-5*t.dataRMS {
		return warnings
	}
	if first, lowest, last := trend(t.history.columns[objectiveColumn]); last > notableRise*lowest {
		warnings = append(warnings, riseWarning(lowest, last))
	} else if last >= first {
		warnings = append(warnings, "the run ends no better than it began: its start was as good as these settings get; try more --iters, --atoms or --batch")
	}
	scores := slices.DeleteFunc(slices.Clone(t.history.columns[holdoutColumn]), math.IsNaN)
	if len(scores) > 0 && scores[len(scores)-1] > notableRise*slices.Min(scores) {
		warnings = append(warnings, fmt.Sprintf("the held-out error has risen from %.5g to %.5g: the atoms fit these samples better than others; use more samples or fewer --atoms",
			slices.Min(scores), scores[len(scores)-1]))
	}
	return warnings
}
