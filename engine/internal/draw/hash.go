// Package draw picks rows of a corpus at random. Every choice is a function of
// the seed and of a row's place in the corpus, never of the rank that holds the
// row, so that any split of the corpus makes the same choices.
package draw

import (
	"math/rand/v2"

	"example.com/cksvd/engine/splitmix"
)

// A Key names an independent source of random numbers.
type Key uint64

// With derives the key numbered i.
func (k Key) With(i int64) Key { return splitmix.At(k, i) }

// Uniform is the key's number in (0, 1].
func (k Key) Uniform() float64 {
	return float64(k>>11+1) * 0x1p-53
}

// Normals fills v with the key's standard normal numbers.
func (k Key) Normals(v []float64) {
	source := rand.New(rand.NewPCG(uint64(k), uint64(k.With(0))))
	for i := range v {
		v[i] = source.NormFloat64()
	}
}
