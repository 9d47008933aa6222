package coder

// Method is what a code minimises, and how.
type Method int

const (
	// OMP takes the atom most correlated with the residual, Sparsity times.
	OMP Method = iota
	// ORMP takes the atom that lowers the residual most, Sparsity times.
	ORMP
	// LARS follows the lasso's path to where atom Sparsity+1 would first enter.
	LARS
	// Lasso minimises ½‖y − xD‖² + Lambda·‖x‖₁.
	Lasso
	// Shortlist comes near ORMP, by a few rounds of it on the atoms that a coarse product proposes.
	Shortlist
)

// Solver is a way to the lasso's minimiser. All reach the same one.
type Solver int

const (
	// Auto is Sweeps beyond mostPathAtoms. Up to there it is Homotopy, which hands long codes over to them.
	Auto Solver = iota
	// Sweeps solves on working sets, which products with all the atoms propose. It needs no Gram matrix.
	Sweeps
	// Homotopy follows the path of minimisers down to Lambda.
	Homotopy
)

// Settings choose a method and say when it stops.
type Settings struct {
	Method   Method
	Solver   Solver // for Lasso; a MaxError is a point on the path, so it implies Homotopy
	Sparsity int    // for all but Lasso
	Lambda   float64
	MaxError float64 // stop a sample once ‖residual‖ ≤ MaxError
	MinGain  float64 // OMP, ORMP, Shortlist: stop before an atom that would lower ‖residual‖² by less
	Gains    bool    // OMP, ORMP, Shortlist: fill Codes.Gain
	Errors   bool    // fill Codes.Error
	Sorted   bool    // put each row's atoms in ascending order
	Rough    bool    // Shortlist: take few rounds, whose codes fit worse but teach the atoms as well

	// These cannot be adjusted.
	Positive bool    // no coefficient is negative
	Lambda2  float64 // Lasso without MaxError: add ½·Lambda2·‖x‖², which makes the elastic net
	Masked   bool    // a NaN is a missing cell: fit and measure each sample on its other cells alone
	Skips    bool    // a sample with a NaN gets an empty code and no error
	Brief    bool    // few samples will come, so prepare no more than they need; the codes are the same, but there are no Atoms
}

func (s *Settings) adjust(to Settings) {
	if to.Method != s.Method || to.Positive != s.Positive || to.Lambda2 != s.Lambda2 || to.Masked != s.Masked {
		panic("coder: the method and its constraints cannot change")
	}
	*s = to
}

// maySweep reports whether sweeps can find the code.
func (s Settings) maySweep() bool { return s.Method == Lasso && s.MaxError == 0 }

// mostPathAtoms is as far as a Gram matrix is worth holding for the short codes, on which the homotopy wins.
const mostPathAtoms = 8192

// Sweeps reports whether they alone find the codes in so many atoms.
func (s Settings) Sweeps(atoms int) bool {
	return s.maySweep() && (s.Solver == Sweeps || s.Solver == Auto && atoms > mostPathAtoms)
}
