package pass

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/exact"
)

// Sums over samples are integers: each term is rounded to a whole number of quanta. So they are
// the same however the samples are ordered, and however threads and ranks share them.
//
// The quantum is a share of the corpus's energy, and Scale.Ceiling keeps every term well below that.
const (
	// Quantum is that of sums of a product of two numbers from a sample, such as x·r.
	Quantum = 0x1p-44
	// fineQuantum is that of sums of a product of four.
	fineQuantum = 0x1p-56
)

// A Scale makes sums free of the data's unit and of the corpus's size.
type Scale struct {
	// Peak is the squared norm that the next two are relative to.
	Peak float64
	// Energy is about the weighted sum of a batch's squared norms. Sums are shares of it.
	Energy float64
	// Ceiling is the most that one sample counts for, as a share of Energy. A larger one is weighed down to it.
	Ceiling float64
}

// weigh returns the factor that turns a sample's squares into its terms.
func weigh[T blas.Float](s Scale, p *Piece[T], i int) float64 {
	_, value := p.Code(i)
	return min(p.Weights[i]/s.Energy/s.Peak, s.Ceiling/(blas.SumSquares(value)+p.Errors[i]))
}

// The sums over whole samples.
const (
	// Squares is the squared residuals by the samples' true weights, over Scale.Peak.
	Squares = iota
	// Loss is the squared residuals as a share of Scale.Energy, with wild samples weighed down.
	Loss
	// Penalty is, in the same way, twice the lasso's penalty.
	Penalty
	// Cells is the weight of the cells present in samples that are not zero.
	Cells
	// Weight is that of those samples.
	Weight
	totals
)

// Sums are the figures of a batch, in one vector so that one exchange adds them over the ranks.
type Sums struct {
	Scale
	Lambda, Lambda2 float64
	All             []int64
	Totals          exact.Sums
	Samples         *int64
	// Window is the census of the rows which the next batch is drawn from.
	Window *draw.Census
	// Overlap is for the run to fill, by atom.
	Overlap []int64
	// BadlyFit draws samples with large residuals, when atoms may be replaced.
	BadlyFit *draw.Shortlist

	// By atom, over the samples that use it: Σ 1, Σ x², Σ x⁴ and Σ ‖x·r‖².
	uses, energy, energySquares, noise []int64
	// By atom, on this rank alone: the samples that use it, and the largest term of noise.
	users, loudest []int64
}

// NewSums returns zero sums.
func NewSums(atoms int) *Sums {
	s := &Sums{All: make([]int64, 5*atoms+draw.Levels+totals*exact.Digits+1), users: make([]int64, atoms), loudest: make([]int64, atoms)}
	rest := s.All
	next := func(n int) (part []int64) {
		part, rest = rest[:n], rest[n:]
		return part
	}
	s.uses, s.energy, s.energySquares, s.noise, s.Overlap = next(atoms), next(atoms), next(atoms), next(atoms), next(atoms)
	s.Window = (*draw.Census)(next(draw.Levels))
	s.Totals, s.Samples = next(totals*exact.Digits), &next(1)[0]
	return s
}

// Clear readies the sums for a batch.
func (s *Sums) Clear() {
	clear(s.All)
	clear(s.users)
	clear(s.loudest)
}

// Total is one of the sums over whole samples.
func (s *Sums) Total(which int) float64 { return s.Totals.At(which).Value() }

// Uses is the weight of the samples that use an atom.
func (s *Sums) Uses(atom int) float64 { return float64(s.uses[atom]) * draw.WeightQuantum }

// AtomEnergy is the sum of an atom's squared coefficients.
func (s *Sums) AtomEnergy(atom int) float64 { return float64(s.energy[atom]) * Quantum }

// Single is the part of an atom's energy that a single sample typically accounts for.
func (s *Sums) Single(atom int) float64 {
	return min(s.AtomEnergy(atom), float64(s.energySquares[atom])*fineQuantum/max(s.AtomEnergy(atom), Quantum))
}

// Noise is the squared norm that an atom's gradient would have by chance alone.
func (s *Sums) Noise(atom int) float64 { return float64(s.noise[atom]) * fineQuantum }

// leastUsers is the fewest samples that a sum may rest on, where samples must not leave their rank.
const leastUsers = 5

// Withhold takes out this rank's figures for each atom that rests on few of its samples, or mostly
// on one. It marks those atoms, and returns their share of the atoms that it uses.
func (s *Sums) Withhold(withheld []bool) float64 {
	count, used := 0.0, 0.0
	for k, users := range s.users {
		withheld[k] = users < leastUsers || 2*s.loudest[k] > s.noise[k] || 2*s.Single(k) > s.AtomEnergy(k)
		if withheld[k] {
			s.energy[k], s.energySquares[k], s.noise[k] = 0, 0, 0
			count += float64(min(users, 1))
		}
		used += float64(min(users, 1))
	}
	return count / max(used, 1)
}

func whole(x float64) int64 { return int64(x + 0.5) }

// addAtoms adds a sample's terms for some of its atoms.
func addAtoms[T blas.Float](s *Sums, weight, factor, square float64, index []int32, value []T) {
	uses, loss := whole(weight/draw.WeightQuantum), factor*square
	for j, k := range index {
		energy := factor * float64(value[j]) * float64(value[j])
		noise := whole(energy * loss / fineQuantum)
		s.uses[k] += uses
		s.energy[k] += whole(energy / Quantum)
		s.energySquares[k] += whole(energy * energy / fineQuantum)
		s.noise[k] += noise
		s.users[k]++
		s.loudest[k] = max(s.loudest[k], noise)
	}
}

// addTotals adds the terms of a piece's whole samples.
func addTotals[T blas.Float](s *Sums, p *Piece[T], factors []float64) {
	*s.Samples += int64(len(p.Rows))
	dim, cells, weights := p.dim, 0.0, 0.0
	for i, weight := range p.Weights {
		_, value := p.Code(i)
		loss := factors[i] * p.Errors[i]
		s.Totals.At(Squares).Add(weight * (p.Errors[i] / s.Peak))
		s.Totals.At(Loss).Add(loss)
		if s.Lambda > 0 {
			penalty := 0.0
			for _, x := range value {
				penalty += 2*s.Lambda*math.Abs(float64(x)) + s.Lambda2*float64(x)*float64(x)
			}
			s.Totals.At(Penalty).Add(factors[i] * penalty)
		}
		if len(value) > 0 || loss > 0 {
			cells, weights = cells+weight*float64(dim-p.holes(i)), weights+weight
		}
		if s.BadlyFit != nil && p.Errors[i] > negligible*blas.SumSquares(value) {
			s.BadlyFit.Offer(p.Rows[i], loss)
		}
	}
	s.Totals.At(Cells).Add(cells)
	s.Totals.At(Weight).Add(weights)
}

// holes is the number of cells that sample i lacks.
func (p *Piece[T]) holes(i int) (count int) {
	if len(p.Holes) > 0 {
		for _, hole := range p.Holes[i*p.dim:][:p.dim] {
			if hole {
				count++
			}
		}
	}
	return count
}

// negligible is a squared residual, relative to its code, that may be all rounding.
const negligible = 1e-10

// AddPiece adds a piece to the sums, and returns each sample's factor, in the room given.
func AddPiece[T blas.Float](s *Sums, p *Piece[T], factors []float64) []float64 {
	factors = factors[:0]
	for i, weight := range p.Weights {
		index, value := p.Code(i)
		factors = append(factors, weigh(s.Scale, p, i))
		addAtoms(s, weight, factors[i], p.Errors[i], index, value)
	}
	addTotals(s, p, factors)
	return factors
}
