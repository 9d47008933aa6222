package coder

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/engine/splitmix"
)

// A whitening shrinks the few directions that hold the most of the atoms' energy. Whatever atoms a code has will
// span those, so it is the rest of an atom that decides its worth, and that the screen and the bytes should see.
// What is taken out is the vector's lead, a few numbers such that v·w = whitened(v)·whitened(w) + lead(v)·lead(w).
type whitening[T blas.Float] struct {
	directions []T // orthonormal rows
	counting   []int32
	// A direction's part of a vector, times these, is what is taken out and what goes into the lead.
	taken, led []T
	// room is the energy outside the directions found, in units of the last one's: about how many more there are.
	room float64
	// The directions, and the same transposed, for products with many vectors.
	across, back *kernel.Packed[T]
}

const (
	// mostDirections bounds the cost of the leads, and seenAtoms are enough to find so many.
	mostDirections, seenAtoms = 64, 256
	// leadStep divides the length of a lead, for the kernels.
	leadStep = 8
)

// flatRange is how far the energy of a direction may exceed that of the last one found, and be left as it is.
const flatRange = 1.2

// find takes up to so many principal directions of the rows, and leaves the rows whitened.
func (w *whitening[T]) find(rows []T, dim, most int) {
	count, given := len(rows)/dim, slices.Clone(rows)
	most = min(most, mostDirections, count/4, dim/2)
	w.directions, w.counting = w.directions[:0], w.counting[:0]
	for i := range int32(max(count, most+1)) {
		w.counting = append(w.counting, i)
	}
	along, zeros, energies := make([]T, count), make([]T, dim), make([]float64, 0, most+1)
	project := func(v []T) {
		for i := range along {
			along[i] = blas.Dot(rows[i*dim:][:dim], v)
		}
	}
	for found := 0; found <= most; found++ {
		w.directions = append(w.directions, zeros...)
		v := w.directions[found*dim:]
		for i := range along {
			along[i] = T(1 - 2*int(splitmix.At(uint64(found), int64(i))>>63))
		}
		// A few steps of the power method do, since any orthonormal directions keep the inner products.
		for range 3 {
			blas.Residual(v, zeros, rows, w.counting[:count], along)
			for range 2 {
				for at := 0; at < found*dim; at += dim {
					blas.Axpy(-blas.Dot(v, w.directions[at:][:dim]), w.directions[at:][:dim], v)
				}
				if square := blas.SumSquares(v); square > 1e-60 {
					blas.Scale(T(1/math.Sqrt(square)), v, v)
				} else {
					clear(v)
				}
			}
			project(v)
		}
		energies = append(energies, blas.SumSquares(along))
		for i, part := range along {
			blas.Axpy(-part, v, rows[i*dim:][:dim])
		}
	}
	w.room = blas.SumSquares(rows) / slices.Min(energies)
	// Below the floor there is only rounding.
	level := max(flatRange*slices.Min(energies), float64(kernel.Noise[T]()*kernel.Noise[T]())*energies[0]*1e4)
	w.taken, w.led = w.taken[:0], w.led[:0]
	for i, energy := range energies {
		if left := level / energy; left < 1 {
			copy(w.directions[len(w.taken)*dim:][:dim], w.directions[i*dim:])
			w.taken, w.led = append(w.taken, T(1-math.Sqrt(left))), append(w.led, T(math.Sqrt(1-left)))
		}
	}
	for i, lead := 0, make([]float32, w.width()); i < count; i++ {
		w.apply(rows[i*dim:][:dim], lead, given[i*dim:][:dim], 1, zeros)
	}
	w.pack(dim)
}

func (w *whitening[T]) pack(dim int) {
	depth, width := kernel.Width[T](max(len(w.led), 1)), kernel.Width[T](dim)
	rows, columns := make([]T, depth*dim), make([]T, width*depth)
	copy(rows, w.directions[:len(w.led)*dim])
	kernel.Transpose(columns, depth, rows, dim, depth, dim)
	w.across, w.back = kernel.NewPacked[T](depth, dim), kernel.NewPacked[T](width, depth)
	w.across.Set(0, rows)
	w.back.Set(0, columns)
}

// width is the length of a lead.
func (w *whitening[T]) width() int { return (len(w.led) + leadStep - 1) / leadStep * leadStep }

// apply sets to, which may be v, to v whitened, and returns its squared norm. The lead is that of factor·v. taken is scratch.
func (w *whitening[T]) apply(to []T, lead []float32, v []T, factor float64, taken []T) float64 {
	for i, led := range w.led {
		along := blas.Dot(v, w.directions[i*len(v):][:len(v)])
		taken[i], lead[i] = along*w.taken[i], float32(float64(along*led)*factor)
	}
	clear(lead[len(w.led):])
	return blas.Residual(to, v, w.directions, w.counting[:len(w.led)], taken[:len(w.led)])
}

// applyAll is apply for each row of V, with a factor each. It returns the whitened rows, which lie a Width apart, in the room given if that is enough.
func (w *whitening[T]) applyAll(room []T, leads []float32, V []T, factors []float64) []T {
	rows, dim := len(factors), len(V)/len(factors)
	depth, width := kernel.Width[T](max(len(w.led), 1)), kernel.Width[T](dim)
	room = dense.Sized(room, rows*(width+depth))
	white, along := room[:rows*width], room[rows*width:]
	w.across.Correlate(along, depth, V, 0, depth)
	clear(leads)
	for k, factor := range factors {
		copy(white[k*width:], V[k*dim:][:dim])
		for i, part := range along[k*depth:][:len(w.led)] {
			along[k*depth+i], leads[k*w.width()+i] = -part*w.taken[i], float32(float64(part*w.led[i])*factor)
		}
	}
	w.back.Add(white, width, along, 0, width)
	return white
}

// restore adds to v what makes its inner products with whitened vectors take in factor times those of a lead with theirs. It returns v's squared norm.
func (w *whitening[T]) restore(v []T, lead []float32, factor float64, taken []T) float64 {
	for i, led := range w.led {
		taken[i] = -T(float64(lead[i])*factor) * led / max(1-w.taken[i], kernel.Noise[T]())
	}
	return blas.Residual(v, v, w.directions, w.counting[:len(w.led)], taken[:len(w.led)])
}

// someRows returns a few of the rows of D, at norm 1.
func someRows[T blas.Float](D []float64, dim int) []T {
	count := len(D) / dim
	rows := make([]T, min(count, seenAtoms)*dim)
	for i := range min(count, seenAtoms) {
		// One from each stretch, but not at even steps, which might fall in with the order of the atoms.
		k := i
		if count > seenAtoms {
			k = (i*count + int(splitmix.At(uint64(count), int64(i))%uint64(count))) / seenAtoms
		}
		atom := D[k*dim:][:dim]
		scale, energy := measure(atom)
		inverse := 1 / math.Sqrt(max(energy, 1e-300))
		for j, v := range atom {
			rows[i*dim+j] = T(v * scale * inverse)
		}
	}
	return rows
}
