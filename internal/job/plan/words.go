package plan

import (
	"fmt"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/theory"
	"example.com/cksvd/engine/words"
)

func (p *Plan) String() string {
	page := new(words.Page)
	page.Printf("%s\n", p.verdict())
	if p.FailureResidual.Finite() {
		page.Printf("A dictionary with none of the real structure would leave %.3g%% of the data's energy unexplained,\n"+
			"so only a training residual clearly below that is evidence of structure.\n", 100*p.FailureResidual)
	}
	if p.sitesPlan != nil {
		page.Printf("%s\n", p.sitesVerdict())
	}
	page.Printf("These are large-system estimates for planted data without noise, not proofs. cksvd-run phase measures them.\n")

	if p.Resources != nil {
		p.print(page)
	}

	page.Printf("\nLarge-system estimates for dim %d and %d atoms\n", p.Dim, p.Atoms)
	for _, line := range []struct {
		name    string
		value   theory.Figure
		meaning string
	}{
		{"alpha", p.Alpha, "dim / atoms"},
		{"gamma", p.Gamma, "samples / atoms"},
		{"theta", p.Theta, "sparsity / atoms"},
		{"rho", p.Rho, "true sparsity / atoms"},
		{"theta_eff_success", p.ThetaEffSuccess, "effective share of non-zeros around the true dictionary"},
		{"theta_eff_failure", p.ThetaEffFailure, "the same for an unrelated dictionary"},
		{"gamma_success", p.GammaSuccess, "gamma_S: above it the truth is isolated"},
		{"gamma_failure", p.GammaFailure, "gamma_F: above it only the truth fits"},
		{"samples_minimum", p.SamplesMinimum, "necessary"},
		{"samples_needed", p.SamplesNeeded, "sufficient"},
		{"failure_residual", p.FailureResidual, "share of the energy that an unrelated dictionary leaves"},
	} {
		page.Printf("  %s\t%v\t%s\n", line.name, line.value, line.meaning)
	}
	if p.sitesPlan != nil {
		page.Printf("\nThe graph %s on %d ranks, computed exactly\n", p.Topology, p.Ranks)
		page.Printf("  mixing_time\t%d\trounds until every row of W^t is within 1/2 of uniform\n", p.MixingTime)
		page.Printf("  lambda2\t%.6g\twhat one plain round leaves of the ranks' disagreement\n", p.Lambda2)
		page.Printf("  spectral_gap\t%.6g\t1 - lambda2\n", p.SpectralGap)
		page.Printf("\nOne iteration on the busiest rank, counted; memory and ksvd's Tp are estimates\n")
		page.Printf("  preset\tTp\tTc\trounds\tsent\tmemory\tof it per sample\n")
		for _, c := range p.Costs {
			rounds := "exact"
			if c.ConsensusIters > 0 {
				rounds = fmt.Sprint(c.ConsensusIters)
			}
			page.Printf("  %s\t%d\t%s\t%v\t%s\t%s\t%v\n", c.Preset, c.PowerIters, rounds, c.Rounds, sizeOf(c.Bytes), sizeOf(c.Memory), words.Bytes(c.MemoryPerSample))
		}
	}
	return page.String()
}

func sizeOf(bytes theory.Figure) string {
	switch {
	case !bytes.Finite():
		return setting.Sprintf("give <samples>")
	case bytes >= 1<<62:
		return fmt.Sprintf("%.3g B", bytes)
	}
	return words.Bytes(int64(bytes))
}

func (p *Plan) verdict() string {
	sufficient := fmt.Sprintf("%v are sufficient, and in practice fewer often do", p.SamplesNeeded)
	if !p.SamplesNeeded.Finite() {
		sufficient = "at this sparsity the theory knows no number that is sufficient"
	}
	switch {
	case p.Alpha <= p.Theta:
		return "Impossible: with as many non-zeros as dimensions, any dictionary fits any data. Lower the sparsity."
	case p.Theta < p.Rho:
		return "Impossible: the learner allows fewer non-zeros than the samples hold, so the truth is not among its answers."
	case p.Regime == nil || *p.Regime == theory.Marginal:
		if !p.SamplesMinimum.Finite() {
			return "Marginal with any number of samples: the learner allows so many more non-zeros than the samples hold\n" +
				"that a continuum of dictionaries fits as well as the true one. Lower the sparsity."
		}
	}
	if p.Regime == nil {
		return fmt.Sprintf("At least %v samples are necessary; %s.", p.SamplesMinimum, sufficient)
	}
	opening := map[theory.Regime]string{
		theory.Impossible: "Impossible: %d samples are no more than the atoms, so each could have an atom to itself.",
		theory.Marginal:   "Marginal: with %d samples a continuum of dictionaries fits as well as the true one.",
		theory.Ambiguous:  "Ambiguous: %d samples isolate the true dictionary, but unrelated ones fit them as well. It may work.",
		theory.Learnable:  "Learnable: %d samples are enough for the true dictionary to be the only one that fits.",
	}[*p.Regime]
	return fmt.Sprintf(opening+"\nAt least %v are necessary; %s.", p.Samples, p.SamplesMinimum, sufficient)
}

func (p *Plan) sitesVerdict() string {
	switch {
	case p.Regime == nil || p.Samples == 0:
		return setting.Sprintf("Give <samples> to see whether one site could learn alone.")
	case p.Ranks == 1:
		return "The one site holds all the samples."
	case *p.SiteRegime == theory.Learnable:
		return fmt.Sprintf("One site, with %d samples, could learn alone.", p.SiteSamples)
	case *p.SiteRegime == theory.Ambiguous && *p.Regime == theory.Ambiguous:
		return fmt.Sprintf("One site, with %d samples, is in the same regime as all together: it might learn alone, and the others improve its odds.", p.SiteSamples)
	case *p.Regime == theory.Learnable || *p.Regime == theory.Ambiguous:
		return fmt.Sprintf("One site, with %d samples, is in the %s regime: it needs the others to reach the %s one.", p.SiteSamples, *p.SiteRegime, *p.Regime)
	}
	return fmt.Sprintf("One site, with %d samples, cannot learn alone, and all together cannot either.", p.SiteSamples)
}
