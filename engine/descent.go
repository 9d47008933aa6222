package engine

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/engine/internal/eigen"
)

const (
	// momentum is the share of an atom's last move that it repeats. Alternating
	// between codes and atoms creeps without it.
	momentum = 0.6
	// mostRecoil is the share of the last move that the next step may undo.
	mostRecoil = 0.5
	// crowding is how much of the worst case to assume when atoms rest on the same few samples.
	crowding = 0.15
	// averagedShare is how much of the run, counted back from its end, the result averages.
	averagedShare = 0.15
)

// A descent turns the power steps of the preset "fast" into moves of all atoms at once.
type descent struct {
	velocity Matrix
	// gain shortens the steps while they overshoot.
	gain float64
	// average is the result. The atoms themselves jitter with each mini-batch, which
	// carries them past poor minima; their recent average is free of that noise.
	average Matrix
}

func newDescent(atoms, dim int) descent {
	return descent{newMatrix(atoms, dim), 1, newMatrix(atoms, dim)}
}

// move steps every atom by its pull, which it overwrites. A step of pull/energy
// is exactly one power step; the energy is taken from memory, so that a batch
// counts for more where it has more to say.
//
// Atoms that share samples each correct the same residual, and together overshoot.
// Two things guard against that. An atom that rests on few samples takes a shorter
// step, the more so the more atoms each of those uses. And when steps recoil
// against the moves before them, which measures the true curvature, the gain falls.
// Pace, at most 1, scales the steps besides.
func (d *descent) move(atoms, pull Matrix, sums *tally, memory *atomMemory, nonZeros, pace float64) {
	var recoil, travel float64
	for k := range atoms.Rows {
		atom, step, velocity, energy := atoms.row(k), pull.row(k), d.velocity.row(k), sums.energy[k]
		if energy == 0 {
			continue
		}
		lumpiness := sums.energySquares[k] / energy / energy
		stiffness := max(memory.energy[k], energy/2) * (1 + crowding*max(0, nonZeros-1)*lumpiness)
		blas.Axpy(-blas.Dot(step, atom), atom, step)
		blas.Scale(d.gain*pace/stiffness, step, step)
		recoil -= memory.energy[k] * blas.Dot(step, velocity)
		travel += memory.energy[k] * blas.Dot(velocity, velocity)

		blas.Scale(momentum, velocity, velocity)
		blas.Axpy(1, step, velocity)
		blas.Axpy(1, velocity, atom)
		eigen.Normalize(atom)
	}
	if recoil > mostRecoil*travel {
		d.gain *= max(0.7, mostRecoil*travel/recoil)
	} else {
		d.gain = min(1, 1.05*d.gain)
	}
}

// blend takes the atoms after an iteration, counted from 1, into the average.
func (d *descent) blend(atoms Matrix, iteration float64) {
	share := min(1, 1/(averagedShare*iteration))
	blas.Scale(1-share, d.average.Data, d.average.Data)
	blas.Axpy(share, atoms.Data, d.average.Data)
}

// restart forgets the past of an atom that was replaced.
func (d *descent) restart(k int, atom []float64) {
	clear(d.velocity.row(k))
	copy(d.average.row(k), atom)
}
