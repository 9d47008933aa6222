package audit

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/parallel"
)

// rounding is the relative size below which a margin or a gap counts as none.
const rounding = 1e-12

// extremes are the minima and maxima over a centralized run that the theorems
// use. Theorem 1 defines α, β, γ, μ and ν on the cloud's matrices; at its Tp
// and Tc those equal the centralized ones to far below rounding.
type extremes struct {
	sites, dim, atoms, iters, tau float64 // of the run
	sparsity                      int

	mostSamples float64 // at one site
	margin      float64 // P1: the least τ − |⟨d_j, residual⟩| off the support
	eta         float64 // the largest ‖x‖₁
	isometry    Isometry
	leastFirst  float64 // the least λ₁
	nu          float64 // the largest λ₂/λ₁, also P3's C₃′
	largestE    float64 // ‖E_i,k‖₂
	alpha, beta float64
	gamma, mu   float64
	unused      int // updates of an atom that no sample used
}

func (a *Audit) newExtremes(tau float64, sparsity int) *extremes {
	D, iters := a.start.D, a.Settings.Iters
	return &extremes{
		sites: float64(len(a.Sites)), dim: float64(D.Cols), atoms: float64(D.Rows), iters: float64(iters), tau: tau, sparsity: sparsity,
		margin: tau, isometry: newIsometry(D.Rows, sparsity, iters), leastFirst: math.Inf(1), mu: 1,
	}
}

// includeCodes takes in sites that have just been coded.
func (x *extremes) includeCodes(sites []*site) {
	x.isometry.include(sites, x.sparsity)
	for _, s := range sites {
		pull := make([]float64, s.D.Rows)
		for i, support := range s.supports {
			for k := range pull {
				pull[k] = math.Abs(floats.Dot(s.D.Row(k), s.residual.Row(i)))
			}
			for _, k := range support {
				pull[k] = 0
			}
			x.margin = min(x.margin, x.tau-floats.Max(pull))
		}
		x.eta, x.mostSamples = max(x.eta, s.mostNorm), max(x.mostSamples, float64(s.Y.Rows))
	}
}

// includeAtom takes in one atom's update: its E_R by site, and the spectrum of their stack.
func (a *Audit) includeAtom(x *extremes, sites []*site, E []engine.Matrix, eigen spectrum) {
	whole, norms, squares := make([]float64, len(E)), make([]float64, len(E)), make([]float64, len(E))
	parallel.Do(a.Threads, len(E), func(_, i int) {
		whole[i], norms[i], squares[i] = spectralNorm(sites[i].residual), spectralNorm(E[i]), squaredFrobenius(E[i])
	})
	x.largestE = max(x.largestE, floats.Max(whole))
	if eigen.first == 0 {
		x.unused++
		return
	}
	x.leastFirst, x.nu = min(x.leastFirst, eigen.first), max(x.nu, eigen.second/eigen.first)
	x.alpha, x.gamma = max(x.alpha, floats.Dot(norms, norms)), max(x.gamma, math.Sqrt(floats.Sum(squares)))

	q := a.start.QInit
	cosine := math.Abs(floats.Dot(eigen.top, q)) / floats.Norm(q, 2)
	x.mu = max(x.mu, math.Tan(math.Acos(min(cosine, 1))))
	// ‖Mq‖ only grows along the power method, so its first iterate decides β.
	once := gramTimes(q, E...)
	floats.Scale(1/floats.Norm(once, 2), once)
	x.beta = max(x.beta, 1/floats.Norm(gramTimes(once, E...), 2))
}
