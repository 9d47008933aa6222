package audit

import (
	"fmt"
	"math"
	"slices"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/engine/theory/audit"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/plots"
	"example.com/cksvd/slurm"
)

func (r *Result) String() string {
	var page words.Page
	samples := fmt.Sprintf("all %d samples", r.Samples)
	if r.Samples < r.CorpusSamples {
		samples = fmt.Sprintf("a subsample of %d of the %d samples", r.Samples, r.CorpusSamples)
	}
	page.Printf("Audit of %s at %d sites, over %d iterations of the lasso at tau = %g.\n\n", samples, r.Ranks, len(r.Deviations), r.Lambda)
	verdict := "misses"
	if r.Deviation <= r.Target {
		verdict = "meets"
	}
	page.Printf("Measured: with Tp = %d and %s, Cloud K-SVD ends %.3g from centralized K-SVD, which %s the target of %g.\n",
		r.PowerIters, r.rounds(), r.Deviation, verdict, r.Target)
	page.Printf("%s\n", r.advice())
	page.Printf("%s\n", r.proof())

	page.Printf("\nAssumptions, checked on the centralized run\n")
	for _, a := range r.Assumptions {
		page.Printf("  %s\t%s\t%s\n", a.Name, a.Status, a.Reason)
	}
	page.Printf("\nP2's least squared singular value of %d atoms\n", r.Sparsity)
	page.Printf("  bound from coherence\t%.5g\ta proof, void if negative; the coherence is %.5g\n", r.Isometry.LowerBound, r.Isometry.Coherence)
	page.Printf("  over the supports used\t%.5g\ta measurement; P2's value is at most this\n", r.Isometry.UsedSupports)
	if r.Isometry.AllSubsets.Finite() {
		page.Printf("  over all subsets\t%v\texact\n", r.Isometry.AllSubsets)
	}
	page.Printf("\nTheorem 1's constants\n  C1 %v\tC2 %v\tC3 %v\tC4 %v\tT_mix %d\n", r.C1, r.C2, r.C3, r.C4, r.MixingTime)
	page.Printf("  alpha %v\tbeta %v\tgamma %v\tnu %v\tmu %v\n", r.Alpha, r.Beta, r.Gamma, r.Nu, r.Mu)
	page.Printf("  zeta %v\tepsilon %v\tdelta %v\n", r.Zeta, r.Epsilon, r.Delta)
	page.Printf("\nMeasured after each iteration, beside Theorem 3's bound at this Tp, which is proved only at Theorem 1's\n")
	page.Printf("  iteration\tdeviation\tlargest |B|\tat atom\tits bound\tsupports that differ\n")
	for t, p := range r.Perturbations {
		page.Printf("  %d\t%.3g\t%.3g\t%d\t%s\t%d\n", t+1, r.Deviations[t], p.Norm, p.Atom, powerOfTen(p.Log10Bound), p.SupportsDiffer)
	}
	return page.String()
}

func (r *Result) rounds() string {
	if r.Consensus == "exact" {
		return "exact consensus"
	}
	return fmt.Sprintf("Tc = %d %s rounds", r.ConsensusIters, r.Consensus)
}

func (r *Result) advice() string {
	if r.Least == nil {
		closest := math.Inf(1)
		for _, trial := range r.Tried {
			closest = min(closest, trial.Deviation)
		}
		return setting.Sprintf("Measured: no Tp and Tc that were tried meet the target; the closest came to %.3g.\n"+
			"Raise <target>, or train with <preset=ksvd>, which is centralized K-SVD on any number of ranks.", closest)
	}
	advice := fmt.Sprintf("Measured: the least that meet it are Tp = %d and Tc = %d, which end %.3g away. The flags for train:\n\n  %s\n",
		r.Least.PowerIters, r.Least.ConsensusIters, r.Least.Deviation, r.TrainFlags)
	switch {
	case r.Reproduce != "":
		advice += fmt.Sprintf("\nThis repeats the measurement on the saved samples, for comparison with %s:\n\n  %s\n", r.centralPath, r.Reproduce)
	case r.Samples < r.CorpusSamples:
		advice += setting.Sprintf("\nOn the whole corpus they are a guide. <out> saves the subsample on which they give this very figure.\n")
	}
	return advice
}

func (r *Result) proof() string {
	for _, a := range r.Assumptions {
		if a.Status == audit.Fails {
			return fmt.Sprintf("No guarantee: Theorem 1 does not apply, because its assumption %s fails.", a.Name)
		}
	}
	opening := "Proof: P1 to P3 hold, so Theorem 1 guarantees the target on these samples"
	if !r.Guarantee {
		opening = "No guarantee, because P2 is unproven. If the supports used speak for all, Theorem 1 gives the target"
	}
	return fmt.Sprintf("%s from Tp = %v on.\nIt gives Tc only up to a constant; taking that as 1, the estimate is Tc = %v.",
		opening, r.PowerItersBound, r.ConsensusItersEstimate)
}

func powerOfTen(exponent theory.Figure) string {
	switch {
	case math.IsNaN(float64(exponent)):
		return "none"
	case !exponent.Finite():
		return "0"
	}
	return fmt.Sprintf("10^%.1f", exponent)
}

// charts show the search's trials along each of its two legs.
func (r *Result) charts() []plots.Chart {
	byPower := plots.Chart{Title: "Deviation with exact averaging", X: "Tp, power steps", LogX: true, LogY: true}
	byRounds := plots.Chart{X: "Tc, plain rounds", LogX: true, LogY: true}
	power, rounds := plots.Series{Name: "measured", Style: plots.Marker}, plots.Series{Style: plots.Marker}
	for _, trial := range r.Tried {
		if trial.ConsensusIters == 0 {
			power.Add(float64(trial.PowerIters), trial.Deviation)
		} else if r.Least != nil && trial.PowerIters == r.Least.PowerIters {
			rounds.Add(float64(trial.ConsensusIters), trial.Deviation)
			byRounds.Title = fmt.Sprintf("Deviation at Tp = %d", trial.PowerIters)
		}
	}
	target := func(along plots.Series) plots.Series {
		line := plots.Series{Name: "target", Style: plots.Dashed, Colour: 1}
		for _, x := range slices.Sorted(slices.Values(along.X)) {
			line.Add(x, r.Target)
		}
		return line
	}
	byPower.Series, byRounds.Series = []plots.Series{power, target(power)}, []plots.Series{rounds, target(rounds)}
	if len(rounds.X) == 0 {
		return []plots.Chart{byPower}
	}
	return []plots.Chart{byPower, byRounds}
}

// shellWords joins words into a line that a shell splits into the same words.
func shellWords(list []string) (line string) {
	for _, word := range list {
		line += " " + slurm.ShellQuote(word)
	}
	return line[1:]
}
