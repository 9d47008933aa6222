package audit

import (
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"example.com/cksvd/engine/theory"
)

// maxSubsets is how many subsets of atoms an audit tries, over all its iterations, to settle P2 exactly.
const maxSubsets = 300_000

// Isometry holds what is known of P2's C₂′, the least squared singular value
// of any T0 atoms in any iteration.
type Isometry struct {
	Coherence    float64       `json:"coherence"`       // the largest |cos| between two atoms
	LowerBound   float64       `json:"coherence_bound"` // 1 − (T0 − 1)·coherence, by Gershgorin: proved, and void if negative
	UsedSupports float64       `json:"used_supports"`   // over the supports that the lasso chose: never below C₂′
	AllSubsets   theory.Figure `json:"all_subsets"`     // C₂′ itself; undefined if the subsets are too many
}

func newIsometry(atoms, sparsity, iters int) Isometry {
	iso := Isometry{LowerBound: 1, UsedSupports: 1, AllSubsets: 1}
	if combin.LogGeneralizedBinomial(float64(atoms), float64(sparsity)) > math.Log(maxSubsets/float64(iters)) {
		iso.AllSubsets = theory.Figure(math.NaN())
	}
	return iso
}

// include takes in one iteration, whose sites have just been coded.
func (iso *Isometry) include(sites []*site, sparsity int) {
	D := sites[0].D
	gram := new(mat.SymDense)
	gram.SymOuterK(1, dense(D))
	for k := range D.Rows {
		for j := range k {
			iso.Coherence = max(iso.Coherence, math.Abs(gram.At(j, k)))
		}
	}
	iso.LowerBound = 1 - float64(sparsity-1)*iso.Coherence
	for _, s := range sites {
		for _, support := range s.supports {
			iso.UsedSupports = min(iso.UsedSupports, leastEigenvalue(gram, support))
		}
	}
	if iso.AllSubsets.Finite() {
		subset := make([]int, sparsity)
		for subsets := combin.NewCombinationGenerator(D.Rows, sparsity); subsets.Next(); {
			iso.AllSubsets = min(iso.AllSubsets, theory.Figure(leastEigenvalue(gram, subsets.Combination(subset))))
		}
	}
}

// leastEigenvalue is the least squared singular value of some atoms, or zero
// where rounding cannot tell them from dependent ones.
func leastEigenvalue(gram *mat.SymDense, atoms []int) float64 {
	if len(atoms) < 2 {
		return 1
	}
	var part mat.SymDense
	part.SubsetSym(gram, atoms)
	var eigen mat.EigenSym
	if !eigen.Factorize(&part, false) || eigen.RawValues()[0] < rounding {
		return 0
	}
	return eigen.RawValues()[0]
}
