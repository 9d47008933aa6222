package audit

import (
	"fmt"
	"math"

	"example.com/cksvd/engine/theory"
)

// A Status says what an audit found out about an assumption.
type Status string

// The statuses.
const (
	Holds    Status = "holds"
	Unproven Status = "unproven" // nothing seen contradicts it
	Fails    Status = "fails"
)

// An Assumption is one premise of Theorem 1.
type Assumption struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Reason string `json:"reason"`
}

// A Theorem is Theorem 1 as it applies to one run. Where an assumption fails,
// the figures that rest on it are undefined.
type Theorem struct {
	Assumptions []Assumption `json:"assumptions"`
	Guarantee   bool         `json:"guarantee"` // every assumption holds

	C1       theory.Figure `json:"c1"`
	C2       theory.Figure `json:"c2"` // from the used supports when P2 is unproven
	C3       theory.Figure `json:"c3"` // over the atoms that some sample used
	C4       theory.Figure `json:"c4"`
	Isometry Isometry      `json:"p2"`

	Alpha   theory.Figure `json:"alpha"`
	Beta    theory.Figure `json:"beta"`
	Gamma   theory.Figure `json:"gamma"`
	Nu      theory.Figure `json:"nu"`
	Mu      theory.Figure `json:"mu"`
	Zeta    theory.Figure `json:"zeta"`
	Epsilon theory.Figure `json:"epsilon"`
	Delta   theory.Figure `json:"delta"` // the target, or less if the theorem admits only less

	MixingTime             int           `json:"mixing_time"`
	PowerItersBound        theory.Figure `json:"power_iters_bound"`
	ConsensusItersEstimate theory.Figure `json:"consensus_iters_estimate"` // with 1 for the unknown constant
}

var undefined = theory.Figure(math.NaN())

// newTheorem checks P1 to P3 and, unless one fails, evaluates Theorem 1 for a target deviation.
func newTheorem(x *extremes, mixingTime int, target float64) Theorem {
	c1 := max(x.margin, 0)
	p2, c2 := checkP2(x.isometry, c1*c1*x.tau/44)
	t := Theorem{
		Assumptions: []Assumption{checkP1(x.margin, x.tau), p2, checkP3(x)},
		C1:          theory.Figure(c1), C2: theory.Figure(c2), Isometry: x.isometry,
		C3:    theory.Figure(max(1, 1/(x.leastFirst*(1-x.nu)))),
		C4:    theory.Figure(max(1, x.largestE)),
		Alpha: theory.Figure(x.alpha), Beta: theory.Figure(x.beta), Gamma: theory.Figure(x.gamma),
		Nu: theory.Figure(x.nu), Mu: theory.Figure(x.mu),
		Zeta:    theory.Figure(x.atoms * math.Sqrt(2*x.mostSamples) * (6*math.Sqrt(x.atoms*float64(x.sparsity))/(x.tau*c2) + x.eta)),
		Epsilon: undefined, Delta: undefined, PowerItersBound: undefined, ConsensusItersEstimate: undefined,
		MixingTime: mixingTime, Guarantee: true,
	}
	for _, assumption := range t.Assumptions {
		t.Guarantee = t.Guarantee && assumption.Status == Holds
		if assumption.Status == Fails {
			return t
		}
	}
	delta := min(target, (1-rounding)*min(math.Sqrt(0.5), c1*c1*x.tau/(44*math.Sqrt(2*x.atoms))))
	logs := 2*max(x.iters*x.atoms-2, 0)*t.logGrowth(x) + (x.iters-1)*math.Log1p(float64(t.Zeta)) +
		math.Log(8*float64(t.C3*t.C4)*x.mu*x.sites*math.Sqrt(x.dim)) - math.Log(delta)
	// ε is free below a limit that depends on Tp, which in turn depends on ε.
	epsilon, powerIters := t.epsilonLimit(math.Inf(1)), 1.0
	for tooLarge := true; tooLarge; tooLarge = epsilon > 0 && epsilon >= t.epsilonLimit(powerIters) {
		epsilon /= 2
		powerIters = math.Ceil(logs / -math.Log(x.nu+4*epsilon*epsilon*epsilon))
	}
	t.Delta, t.Epsilon, t.PowerItersBound = theory.Figure(delta), theory.Figure(epsilon), theory.Figure(powerIters)
	t.ConsensusItersEstimate = theory.Figure(consensusIters(powerIters, mixingTime, x.sites, x.alpha, x.beta, x.gamma, epsilon))
	return t
}

// consensusIters is the Tc of Theorems 1 and 2, which they give only up to a constant.
func consensusIters(powerIters float64, mixingTime int, sites, alpha, beta, gamma, epsilon float64) float64 {
	return math.Ceil(float64(mixingTime) * (powerIters*math.Log(2*alpha*beta/epsilon) + math.Log(gamma*math.Sqrt(sites)/alpha)))
}

func (t Theorem) epsilonLimit(powerIters float64) float64 {
	product := float64(t.Alpha * t.Beta)
	return min(math.Pow(10*product*product, -1/(3*powerIters)), math.Cbrt(float64(1-t.Nu)/4))
}

// logGrowth is the logarithm of the factor by which one atom's update may enlarge an error.
func (t Theorem) logGrowth(x *extremes) float64 {
	return math.Log(8*float64(t.C3*t.C4*t.C4)*x.sites + 5)
}

// logAtomError is the logarithm of Theorem 3's ε = μν^Tp + 4ϵ^3Tp.
func (t Theorem) logAtomError(powerIters int) float64 {
	steps := float64(powerIters)
	power := math.Log(float64(t.Mu)) + steps*math.Log(float64(t.Nu))
	averaging := math.Log(4) + 3*steps*math.Log(t.epsilonLimit(steps)/2)
	return max(power, averaging) + math.Log1p(math.Exp(-math.Abs(power-averaging)))
}

// log10BoundOnB is Theorem 3's bound for an atom in an iteration, both counted from 1.
func (t Theorem) log10BoundOnB(x *extremes, powerIters, iteration, atom int) theory.Figure {
	switch {
	case !t.PowerItersBound.Finite():
		return undefined
	case iteration == 1 && atom == 1:
		return theory.Figure(math.Inf(-1))
	}
	before := float64(iteration - 1)
	return theory.Figure((t.logAtomError(powerIters) + before*math.Log1p(float64(t.Zeta)) + math.Log(float64(t.C4)) +
		(before*x.atoms+float64(atom)-2)*t.logGrowth(x)) / math.Ln10)
}

func checkP1(margin, tau float64) Assumption {
	if margin <= rounding*tau {
		return Assumption{"P1", Fails, "some sample has an unused atom on the point of entering its code, so the least change can alter its support"}
	}
	return Assumption{"P1", Holds, fmt.Sprintf("every unused atom stays at least %.3g short of entering a code", margin)}
}

// checkP2 also returns C₂. needed is what the least singular value must exceed.
func checkP2(iso Isometry, needed float64) (Assumption, float64) {
	status, least, basis := Unproven, iso.UsedSupports, "over the supports really used; all subsets are too many to try, and coherence proves too little"
	switch {
	case iso.AllSubsets.Finite():
		status, least, basis = Holds, float64(iso.AllSubsets), "over all subsets of atoms"
	case iso.Coherence > 1-rounding && iso.LowerBound < 1:
		least, basis = 0, "because two atoms are the same"
	case iso.LowerBound > needed*needed:
		status, least, basis = Holds, iso.LowerBound, "or more, by coherence"
	}
	reason := fmt.Sprintf("the least squared singular value is %.3g %s", least, basis)
	if room := math.Sqrt(least) - needed; room > 0 {
		return Assumption{"P2", status, reason}, room * room
	}
	return Assumption{"P2", Fails, fmt.Sprintf("%s, and must exceed %.3g", reason, needed*needed)}, 0
}

func checkP3(x *extremes) Assumption {
	switch {
	case x.unused > 0:
		return Assumption{"P3", Fails, fmt.Sprintf("in %d of %.0f updates no sample used the atom, so it had no leading direction; "+
			"a start from the data, more samples or a smaller lambda put more atoms to use", x.unused, x.iters*x.atoms)}
	case x.nu > 1-rounding:
		return Assumption{"P3", Fails, "some atom's two largest eigenvalues are equal, so its update is not unique"}
	case x.mu > 1/rounding:
		return Assumption{"P3", Fails, "the power method starts orthogonal to some atom's leading direction"}
	}
	return Assumption{"P3", Holds, fmt.Sprintf("each atom's second eigenvalue is at most %.4g of its first", x.nu)}
}
