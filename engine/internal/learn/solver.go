package learn

import (
	"context"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/internal/exact"
	"example.com/cksvd/engine/internal/pass"
)

// A solver finds the step S of the atoms that lowers a batch's error most for its codes: H·S = G, with
// the gradient G = XᵀR and the curvature H = XᵀX. Atoms that share samples each correct the same residual,
// and would overshoot together if they ignored H. It takes two steps of conjugate gradients,
// preconditioned by H's diagonal, among the moves that keep the atoms' norms. While the
// atoms hardly bear on each other it takes only the first, at half the messages.
//
// Each rank owns some atoms. It receives their sums, and sends their directions to all.
type solver[T blas.Float] struct {
	*Run[T]
	products *pass.Products[T]
	lo, hi   int // the atoms owned
	// directions are two matrices of atoms × dim, whose best mix is the step. The second takes the place of the last product.
	directions [2][]T
	// damping is what is added to each owned atom's diagonal of H.
	damping []float64
	// batches is how many of this size make a fair one.
	batches float64
	// present is the share of the cells that are not masked, which H's diagonal shrinks to.
	present float64
	// length is that of the last best step along the first direction: 1 if H is its diagonal.
	length  float64
	terms   [][3]float64 // by owned atom, of sums over all atoms
	scratch []rowScratch
}

type rowScratch struct{ row, gradient, product, direction []float64 }

const (
	// damping, a share of an atom's energy, keeps the step out of directions that the batch says little about.
	damping = 0.3
	// uncoupled is the length from which the second direction adds next to nothing.
	uncoupled = 0.85
)

// leastEnergy keeps an atom's step clear of its sums' rounding.
const leastEnergy = 0x1p14 * pass.Quantum

func newSolver[T blas.Float](r *Run[T]) *solver[T] {
	dim := r.atoms.Cols
	kept := min(float64(r.For(r.samples).BatchSize(math.MaxInt64)), r.Kept()) * r.NonZeros / float64(r.Group.Size())
	s := &solver[T]{Run: r, products: pass.NewProducts(r.pass, r.Atoms, int(1.05*kept)), hi: r.Atoms, present: 1}
	if r.exact() {
		s.lo, s.hi = r.Group.Share(r.Atoms)
	}
	s.directions = [2][]T{dense.Aligned[T](r.Atoms * dim), wire.View[T](s.products.Sum)[:r.Atoms*dim]}
	s.damping, s.terms = make([]float64, s.hi-s.lo), make([][3]float64, s.hi-s.lo)
	for range r.Threads {
		s.scratch = append(s.scratch, rowScratch{make([]float64, dim), make([]float64, dim), make([]float64, dim), make([]float64, dim)})
	}
	return s
}

func (s *solver[T]) direction(i, k int) []T { return s.directions[i][k*s.atoms.Cols:][:s.atoms.Cols] }

// A step is the solver's directions times these lengths.
type step struct {
	lengths [2]float64
	// gain is the share of the error that the step promises to remove, beyond fitting the batch's noise.
	gain float64
}

// solve is collective. It calls record once the run's sums are those of all ranks.
func (s *solver[T]) solve(ctx context.Context, size int64, record func() error) (step, error) {
	if s.KeepSamples {
		s.products.Withhold(s.withheld)
	}
	if err := s.reduce(s.sums.All); err != nil {
		return step{}, err
	}
	if err := record(); err != nil {
		return step{}, err
	}

	s.batches = max(1, float64(s.fairBatch())/float64(size))
	if cells := s.sums.Total(pass.Cells); s.Coder.Masked && cells > 0 {
		s.present = cells / s.sums.Total(pass.Weight) / float64(s.atoms.Cols)
	}

	// P is the preconditioned gradient.
	first, err := s.share(0, s.firstDirection)
	if err != nil {
		return step{}, err
	}
	// The last length foretells this one, unless the batches are too small to say much.
	coupled := s.length < uncoupled || s.batches > 1
	curvature, err := s.curvature(ctx, 0, coupled)
	GP, PHP := first[0], first[1]+curvature
	s.length = ratio(GP, PHP)
	gain := ratio(GP-first[2], s.sums.Total(pass.Loss))
	if err != nil || !coupled {
		return step{[2]float64{s.length, 0}, gain}, err
	}

	// Q is the same for what the best step along P leaves of the gradient.
	second, err := s.share(1, s.secondDirection)
	if err != nil {
		return step{}, err
	}
	curvature, err = s.curvature(ctx, 1, false)
	GQ, QHQ, PHQ := second[0], second[1]+curvature, second[2]

	// Q, less its part along P, is conjugate to P.
	along := ratio(PHQ, PHP)
	further := 0.0
	if rest := QHQ - along*PHQ; rest > 1e-3*QHQ {
		further = (GQ - along*GP) / rest
		// A length near 1 says that the atoms are hardly coupled along Q. Greedy codes then do better without it.
		further *= max(0, 1-further)
	}
	return step{[2]float64{s.length - along*further, further}, gain}, err
}

// curvature returns P·H·P for direction i, without the damping. With product set, it also leaves the owned rows of H·P.
func (s *solver[T]) curvature(ctx context.Context, i int, product bool) (float64, error) {
	square := exact.NewSums(1)
	err := s.products.Curvature(ctx, s.directions[i], square.At(0), product)
	switch {
	case err != nil:
	case product:
		err = s.reduce(square)
	default:
		err = s.Group.SumIntegers(square)
	}
	return square.At(0).Value(), err
}

func ratio(a, b float64) float64 {
	if b > 0 {
		return a / b
	}
	return 0
}

// firstDirection sets an atom's row of P, and returns its terms of G·P, of the damping's part of P·H·P, and of G·P by chance.
func (s *solver[T]) firstDirection(w rowScratch, k int) [3]float64 {
	energy := s.sums.AtomEnergy(k)
	G := s.row(w.gradient, k)
	s.tangent(G, k)
	// An atom also holds back if it rests on fewer samples than a fair batch gives it.
	s.damping[k-s.lo] = s.present*(damping*energy+max(0, s.batches*s.memory.energy[k]-energy)) + leastEnergy
	P := s.precondition(w.direction, G, G, 0, k)
	return [3]float64{blas.Dot(G, P), s.damping[k-s.lo] * blas.Dot(P, P), s.sums.Noise(k) / (energy + s.damping[k-s.lo])}
}

// secondDirection sets an atom's row of Q, and returns its terms of G·Q, of the damping's part of Q·H·Q, and of P·H·Q.
func (s *solver[T]) secondDirection(w rowScratch, k int) [3]float64 {
	damping := s.damping[k-s.lo]
	// P gives the gradient back, but for cells that are held at zero, where Q is zero too.
	G, HP := cast.Slice(w.gradient, s.direction(0, k)), s.row(w.product, k)
	blas.Scale(s.diagonal(k), G, G)
	blas.Scatter(HP, s.direction(0, k), []int32{0}, []float64{damping})
	s.tangent(HP, k)
	copy(w.row, G)
	blas.Axpy(-s.length, HP, w.row)
	Q := s.precondition(w.direction, w.row, G, 1, k)
	return [3]float64{blas.Dot(G, Q), damping * blas.Dot(Q, Q), blas.Dot(HP, Q)}
}

// row returns, in to, an atom's row of the last product.
func (s *solver[T]) row(to []float64, k int) []float64 {
	for j, quanta := range s.products.Sum[k*len(to):][:len(to)] {
		to[j] = float64(quanta) * pass.Quantum
	}
	return to
}

// tangent takes out of v its part along an atom.
func (s *solver[T]) tangent(v []float64, k int) {
	blas.Axpy(-blas.Dot(v, s.atoms.Row(k)), s.atoms.Row(k), v)
}

// diagonal is H's, for an owned atom.
func (s *solver[T]) diagonal(k int) float64 {
	return s.present*s.sums.AtomEnergy(k) + s.damping[k-s.lo]
}

// precondition divides v by an atom's diagonal, into to and into its row of direction i.
func (s *solver[T]) precondition(to, v, gradient []float64, i, k int) []float64 {
	blas.Scale(1/s.diagonal(k), v, to)
	if s.PositiveAtoms {
		for j, cell := range s.atoms.Row(k) {
			if cell == 0 && gradient[j] <= 0 {
				to[j] = 0
			}
		}
	}
	cast.Slice(s.direction(i, k), to)
	return to
}

// reduce adds the head over the ranks, and leaves each the sums of the last product's rows that it owns.
// Without exact consensus each owns all rows, and gets an estimate of their sums.
func (s *solver[T]) reduce(head []int64) error {
	rows := s.products.Sum
	if s.exact() {
		return consensus.ReduceScatter(s.Group, head, rows, s.Atoms)
	}
	mean := make([]float64, len(rows))
	for j, quanta := range rows {
		mean[j] = float64(quanta)
	}
	if err := s.mix(mean); err != nil {
		return err
	}
	for j := range rows {
		rows[j] = int64(math.Round(mean[j] * float64(s.Group.Size())))
	}
	return s.Group.SumIntegers(head)
}

// share has each rank set its atoms' rows of direction i. It completes the matrix, and returns the sums of the rows' terms.
func (s *solver[T]) share(i int, set func(w rowScratch, k int) [3]float64) (total [3]float64, err error) {
	for lo, hi := s.lo, s.hi; lo < s.hi; lo = hi {
		if i == 1 {
			// In float32, row k of Q covers half of row k/2 of the product, which must have been read by then.
			hi = min(s.hi, max(2*lo, 1))
		}
		s.eachAtom(lo, hi, func(thread, k int) { s.terms[k-s.lo] = set(s.scratch[thread], k) })
	}
	head, copies := exact.NewSums(len(total)), 1.0
	for _, terms := range s.terms {
		for j, term := range terms {
			head.At(j).Add(term)
		}
	}
	if s.exact() {
		err = consensus.AllGather(s.Group, head, s.directions[i], s.Atoms)
	} else {
		err, copies = s.Group.SumIntegers(head), float64(s.Group.Size())
	}
	for j := range total {
		total[j] = head.At(j).Value() / copies
	}
	return total, err
}
