package learn

import (
	"context"
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/internal/pass"
)

const (
	// stretch lengthens the step that is best for fixed codes, since the codes will follow. It is near
	// the edge of stability, where the atoms jitter enough to leave poor minima.
	stretch = 4.1
	// momentum is the share of an atom's last move that it repeats.
	momentum = 0.75
	// halfStride is the samples an atom at which a batch's noise halves the stretch.
	halfStride = 6
)

// A descent is the default rule. It moves all atoms at once, by the step that lowers the batch's error
// most for its codes, stretched and with momentum.
type descent[T blas.Float] struct {
	*Run[T]
	solver   *solver[T]
	velocity []T // atoms × dim
}

func newDescent[T blas.Float](r *Run[T]) *descent[T] {
	return &descent[T]{r, newSolver(r), dense.Aligned[T](len(r.atoms.Data))}
}

func (d *descent[T]) code(ctx context.Context, b pass.Batch, size int64) error {
	keep := 0.0
	if float64(size) > d.Kept() {
		keep = d.Kept()
	}
	return d.solver.products.Gradient(ctx, b, d.sums, keep, d.key(forKept).With(int64(d.iteration)))
}

func (d *descent[T]) update(ctx context.Context, size int64, record func() error) error {
	step, err := d.solver.solve(ctx, size, record)
	if err != nil {
		return err
	}
	if d.iteration == 0 && d.Start.Rows == d.Atoms {
		d.age = ageOf(step.gain)
	}
	length := d.stride(float64(size))
	d.eachAtom(0, d.Atoms, func(thread, k int) {
		w := d.solver.scratch[thread]
		atom, velocity, moved := d.atoms.Row(k), cast.Slice(w.direction, d.velocityOf(k)), w.row
		blas.Scale(momentum, velocity, velocity)
		for i, part := range step.lengths {
			if part != 0 {
				blas.Scatter(velocity, d.solver.direction(i, k), []int32{0}, []float64{length * part})
			}
		}
		copy(moved, atom)
		blas.Axpy(1, velocity, moved)
		if d.PositiveAtoms {
			for j, v := range moved {
				velocity[j] -= min(v, 0)
			}
		}
		if cast.Slice(d.velocityOf(k), velocity); d.project(moved) {
			copy(atom, moved)
		}
	})
	return nil
}

// stride is the stretch for a batch of that size.
func (d *descent[T]) stride(size float64) float64 {
	perAtom := size / float64(d.Atoms)
	length := stretch * perAtom / (perAtom + halfStride)
	if d.Batch == growing && d.smallCorpus() {
		// It needs whole steps all the same, to shake off the samples that its atoms know by heart.
		length = max(length, 1)
	}
	// A start that is already good is refined, not shaken up.
	return length * (1 - 0.8*d.age/(d.age+youth))
}

// A start is good, and past its youth, if its first step promises less than smallGain. None is older than oldAge.
const youth, oldAge, smallGain = 10, 100, 0.01

// ageOf is how many iterations a start seems to have behind it, by how little its first step promises.
func ageOf(gain float64) float64 { return min(oldAge, youth*math.Pow(smallGain/max(gain, 1e-9), 2)) }

func (d *descent[T]) velocityOf(atom int) []T { return d.velocity[atom*d.atoms.Cols:][:d.atoms.Cols] }

func (d *descent[T]) restart(atom int) { clear(d.velocityOf(atom)) }

func (d *descent[T]) remember(s *state) {
	s.numbers["step_length"] = &d.solver.length
	switch velocity := any(d.velocity).(type) {
	case []float32:
		s.singles["velocity"] = velocity
	case []float64:
		s.arrays["velocity"] = velocity
	}
}
