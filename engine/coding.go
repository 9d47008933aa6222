package engine

import (
	"cmp"

	"example.com/cksvd/engine/internal/coder"
	"example.com/cksvd/engine/setting"
)

// Coding says how samples are coded. A zero field takes its default. Each field is declared here
// alone, with its meaning as its help: package setting makes a flag, a Python parameter and more of it.
type Coding struct {
	Coder        string  `json:"coder" group:"Coding" placeholder:"NAME" choices:"omp,ormp,shortlist,lars,lasso" help:"How codes are found: omp, ormp, shortlist (for many atoms) or lars, which take <sparsity>, or lasso, which takes <lambda>. Default: the model's or the preset's."`
	Sparsity     int     `json:"sparsity,omitempty" group:"Coding" placeholder:"T0" above:"0" help:"The most atoms in one sample's code. More fit better, and take longer."`
	MeanSparsity float64 `json:"mean_sparsity,omitempty" group:"Coding" placeholder:"M" above:"0" help:"Atoms per sample on average, spent where they lower the error most."`
	Lambda       float64 `json:"lambda,omitempty" py:"alpha" group:"Coding" placeholder:"TAU" above:"0" help:"The lasso's τ in ½‖y − xD‖² + τ‖x‖₁. A larger one gives sparser codes."`
	Lambda2      float64 `json:"lambda2,omitempty" name:"lambda2" group:"Coding" placeholder:"R" least:"0" help:"The R of a further penalty ½R‖x‖² for the lasso: the elastic net, which shares a code among similar atoms."`
	MaxError     float64 `json:"max_error,omitempty" group:"Coding" placeholder:"E" least:"0" help:"Add no more atoms to a code once the norm of its residual is at most this."`
	Solver       string  `json:"solver,omitempty" group:"Coding" placeholder:"NAME" choices:"auto,sweeps,homotopy" help:"How the lasso is solved: homotopy (for short codes), sweeps (for long codes or many atoms) or auto, the default, which chooses. All reach the same minimiser."`
	Positive     bool    `json:"positive_codes,omitempty" name:"positive codes" py:"positive_code" kong:"-" help:"Codes are never negative."`
	Missing      string  `json:"missing,omitempty" pydefault:"refuse" group:"Coding" placeholder:"HOW" choices:"refuse,skip,mask" help:"For NaN and other missing cells: refuse (the default for shards), skip such samples (that for images), or mask those cells and fit the rest."`
	Center       bool    `json:"center,omitempty" group:"Coding" negatable:"" help:"Remove each sample's own mean first."`
	Precision    string  `json:"precision" group:"Coding" placeholder:"f32|f64" choices:"f32,f64" help:"The arithmetic, however the samples are stored; f32 is faster. Default: the model's or the preset's."`
}

var (
	methods = map[string]coder.Method{"omp": coder.OMP, "ormp": coder.ORMP, "lars": coder.LARS, "lasso": coder.Lasso, "shortlist": coder.Shortlist}
	solvers = map[string]coder.Solver{"auto": coder.Auto, "sweeps": coder.Sweeps, "homotopy": coder.Homotopy}
)

// Resolve fills in an Encoder's defaults and checks c for a dictionary of that many atoms.
func (c Coding) Resolve(atoms int) (Coding, error) { return c.resolve(atoms, anyDim, "omp", "f64") }

func (c Coding) resolve(atoms, dim int, greedy, precision string) (Coding, error) {
	if c.Coder == "" && c.Lambda != 0 {
		c.Coder = "lasso"
	}
	c.Coder, c.Precision = cmp.Or(c.Coder, c.usualCoder(greedy, atoms, dim)), cmp.Or(c.Precision, precision)
	if c.Missing == "refuse" {
		c.Missing = ""
	}
	lasso := c.Coder == "lasso"
	if lasso {
		c.Solver = cmp.Or(c.Solver, "auto")
	}
	if err := setting.Check(&c); err != nil {
		return c, err
	}
	switch {
	case atoms > MaxGramAtoms && lasso && !c.Sweeps(atoms):
		return c, setting.Errorf("the lasso's homotopy takes at most %d atoms, not %d: give <solver=sweeps>, and no <max-error>", MaxGramAtoms, atoms)
	case atoms > MaxGramAtoms && !lasso && c.Coder != "shortlist":
		return c, setting.Errorf("the coder %s takes at most %d atoms, not %d: give <coder=shortlist>", c.Coder, MaxGramAtoms, atoms)
	case c.Sparsity > atoms:
		return c, setting.Errorf("<sparsity> %d is more than the %d atoms", c.Sparsity, atoms)
	case c.MeanSparsity > float64(cmp.Or(c.Sparsity, atoms)):
		return c, setting.Errorf("<mean-sparsity> %g is more than the %d atoms that a sample may use", c.MeanSparsity, cmp.Or(c.Sparsity, atoms))
	case c.MeanSparsity > 0 && (lasso || c.Coder == "lars"):
		return c, setting.Errorf("<mean-sparsity> needs the coder shortlist, omp or ormp, not %s", c.Coder)
	case c.MeanSparsity > 0 && c.MeanSparsity < leastMeanSparsity:
		return c, setting.Errorf("<mean-sparsity> %g is below the least that can be met, %g", c.MeanSparsity, leastMeanSparsity)
	case lasso && c.Lambda == 0:
		return c, setting.Errorf("the coder lasso needs a penalty above 0: give <lambda>")
	case !lasso && c.Lambda != 0:
		return c, setting.Errorf("<lambda> is for the coder lasso; %s takes a sparsity", c.Coder)
	case !lasso && c.Lambda2 != 0:
		return c, setting.Errorf("<lambda2> needs <lambda>: the elastic net is the lasso with a second penalty")
	case c.Lambda2 != 0 && c.MaxError != 0:
		return c, setting.Errorf("<lambda2> cannot go with <max-error>, since its penalty may keep the error above any limit; drop one")
	case !lasso && c.Sparsity == 0 && c.MaxError == 0 && c.MeanSparsity == 0:
		return c, setting.Errorf("the coder %s needs a sparsity: give <sparsity>, or else <mean-sparsity>, <max-error> or <lambda>", c.Coder)
	}
	return c, nil
}

// Sweeps reports whether the codes in so many atoms are the lasso's and are found by sweeps, which hold no Gram matrix.
func (c Coding) Sweeps(atoms int) bool { return c.forCoder(atoms, 1).Sweeps(atoms) }

// shortlist overtakes ormp at shortlistAtoms, and sooner at a fixed sparsity, where ormp's work is atoms × sparsity.
const shortlistAtoms, leastShortlistAtoms, shortlistWork = 1 << 14, 1 << 12, 1 << 17

// cellsPerAtom is the fewest cells for each atom of a code with which shortlist fits as well as ormp. anyDim has enough.
const cellsPerAtom, anyDim = 8, maxValues

// usualCoder is the default for so many atoms, in place of a greedy one. A preset that names omp is after the classic result, and keeps it as long as it can.
func (c Coding) usualCoder(greedy string, atoms, dim int) string {
	overtaken := atoms >= shortlistAtoms || atoms >= leastShortlistAtoms && atoms*c.Sparsity >= shortlistWork && c.MeanSparsity == 0 && c.MaxError == 0
	if atoms > MaxGramAtoms || greedy == "ormp" && overtaken && c.typicalSparsity(dim) <= float64(dim)/cellsPerAtom {
		return "shortlist"
	}
	return greedy
}

const leastMeanSparsity = 1e-6

func (c Coding) forCoder(atoms, dim int) coder.Settings {
	s := coder.Settings{
		Method: methods[c.Coder], Solver: solvers[c.Solver], Lambda: c.Lambda, Lambda2: c.Lambda2, MaxError: c.MaxError,
		Positive: c.Positive, Masked: c.Missing == "mask", Skips: c.Missing == "skip",
	}
	if s.Method != coder.Lasso {
		s.Sparsity = min(cmp.Or(c.Sparsity, atoms), dim)
	}
	return s
}

// typicalSparsity sizes batches and arrays. Where the settings do not say, it is a guess.
func (c Coding) typicalSparsity(dim int) float64 {
	return cmp.Or(c.MeanSparsity, float64(min(c.Sparsity, dim)), max(1, float64(dim)/8))
}
