package learn

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/dense"
	"example.com/cksvd/engine/internal/pass"
)

const (
	// momentum is the share of an atom's last move that it repeats. Alternating
	// between codes and atoms creeps without it.
	momentum = 0.6
	// mostReversal is the share of the last move that the next step may undo.
	mostReversal = 0.5
	// crowding is how much of the worst case to assume when atoms rest on the same few samples.
	crowding = 0.15
)

// A descent moves all atoms at once, along their gradients.
type descent[T blas.Float] struct {
	*Run[T]
	velocity dense.Matrix
	// gain shortens the steps while they overshoot.
	gain float64
}

func (d *descent[T]) code(ctx context.Context, b pass.Batch, _ int64) error {
	return d.pass.SumGradient(ctx, b, d.sums, d.peak)
}

func (d *descent[T]) update(_ context.Context, size int64, record func()) (err error) {
	if d.exact() {
		err = d.Group.Sum(d.sums.All)
	} else if err = d.mix(d.sums.Gradient); err == nil {
		blas.Scale(float64(d.Group.Size()), d.sums.Gradient, d.sums.Gradient)
		err = d.Group.Sum(d.sums.Figures)
	}
	record()
	// A batch that is held small keeps its noise, so it takes shorter steps instead.
	d.move(min(1, float64(size)/float64(d.growingBatch(d.work))))
	return err
}

// move steps every atom by its gradient, which it overwrites. A step of gradient/energy
// is exactly one power step; the energy is taken from memory, so that a batch
// counts for more where it has more to say.
//
// Atoms that share samples each correct the same residual, and together overshoot.
// Two things guard against that. An atom that rests on few samples takes a shorter
// step, the more so the more atoms each of those uses. And when steps reverse
// the moves before them, which measures the true curvature, the gain falls.
// Pace, at most 1, scales the steps besides.
func (d *descent[T]) move(pace float64) {
	var reversal, travel float64
	nonZeros := floats.Sum(d.usage)
	for k, energy := range d.sums.Energy {
		if energy == 0 {
			continue
		}
		atom, step, velocity := d.atoms.Row(k), d.sums.Gradient[k*d.atoms.Cols:][:d.atoms.Cols], d.velocity.Row(k)
		curvature := max(d.memory.energy[k], energy/2) * (1 + crowding*max(0, nonZeros-1)*(d.sums.EnergySquares[k]/energy/energy))
		blas.Axpy(-blas.Dot(step, atom), atom, step)
		blas.Scale(d.gain*pace/curvature, step, step)
		reversal -= d.memory.energy[k] * blas.Dot(step, velocity)
		travel += d.memory.energy[k] * blas.Dot(velocity, velocity)

		blas.Scale(momentum, velocity, velocity)
		blas.Axpy(1, step, velocity)
		blas.Axpy(1, velocity, atom)
		d.project(atom)
	}
	if reversal > mostReversal*travel {
		d.gain *= max(0.7, mostReversal*travel/reversal)
	} else {
		d.gain = min(1, 1.05*d.gain)
	}
}

func (d *descent[T]) restart(atom int) { clear(d.velocity.Row(atom)) }

func (d *descent[T]) remember(s *state) {
	s.arrays["velocity"], s.numbers["gain"] = d.velocity.Data, &d.gain
}
