// Package planted draws samples from a known dictionary, and says how much of
// it a learner got back.
//
// Atoms are uniform on the unit sphere, non-zero weights are standard normal,
// and Y = X·D + noise. Matrices are row-major; samples and atoms are rows.
package planted

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// A Model describes a corpus. Exactly one of Sparsity and Density is set.
type Model struct {
	Dim      int     `required:"" help:"Length of a sample." placeholder:"N"`
	Atoms    int     `required:"" help:"Atoms in the true dictionary." placeholder:"K"`
	Samples  int64   `required:"" help:"Samples in all shards together." placeholder:"S"`
	Sparsity int     `help:"Non-zeros in every sample's code." placeholder:"T0"`
	Density  float64 `help:"Instead of <sparsity>: the share of non-zeros over all codes together." placeholder:"RHO"`
	Noise    float64 `kong:"-"` // expected energy of the white noise over that of the signal; see [NoiseAt]
	Seed     uint64  `default:"1" help:"Fixes every random draw."`
}

// WhiteNoise is the setting from which [Model.Noise] follows.
type WhiteNoise struct {
	SNR *float64 `name:"snr" most:"Inf" help:"Add white noise at this signal-to-noise ratio." placeholder:"DB"`
}

// Energy is [Model.Noise].
func (w WhiteNoise) Energy() float64 {
	if w.SNR == nil {
		return 0
	}
	return NoiseAt(*w.SNR)
}

// NoiseAt converts a signal-to-noise ratio in decibels to [Model.Noise].
func NoiseAt(decibels float64) float64 { return math.Pow(10, -decibels/10) }

// maxEntries bounds the dictionary at 2 GiB.
const maxEntries = 1 << 28

func (m Model) check() error {
	switch {
	case m.Dim < 1 || m.Atoms < 1 || m.Samples < 1:
		return fmt.Errorf("dim, atoms and samples must be at least 1, not %d, %d and %d", m.Dim, m.Atoms, m.Samples)
	case m.Dim > maxEntries/m.Atoms:
		return fmt.Errorf("%d atoms of dim %d are above the limit of %d numbers in a dictionary", m.Atoms, m.Dim, maxEntries)
	case (m.Sparsity == 0) == (m.Density == 0):
		return fmt.Errorf("give one of sparsity and density, above 0 (found %d and %g)", m.Sparsity, m.Density)
	case m.Sparsity < 0 || m.Sparsity > m.Atoms:
		return fmt.Errorf("sparsity %d must lie between 1 and the %d atoms", m.Sparsity, m.Atoms)
	case !(m.Density >= 0 && m.Density <= 1):
		return fmt.Errorf("density %g must be a share above 0 and at most 1", m.Density)
	case !(m.Noise >= 0 && m.Noise <= NoiseAt(-200)):
		return fmt.Errorf("a signal-to-noise ratio must be a number of at least -200 dB, not %g", -10*math.Log10(m.Noise))
	}
	return nil
}

// A Corpus draws a Model's samples on demand. Each depends only on the model
// and its row number, so any number of goroutines may draw any ranges.
type Corpus struct {
	D []float64 // the true dictionary, atoms × dim

	model Model
	sigma float64 // of the noise in one element
}

// Plant draws the dictionary.
func (m Model) Plant() (*Corpus, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	nonZeros := float64(m.Sparsity) + m.Density*float64(m.Atoms)
	c := &Corpus{D: make([]float64, m.Atoms*m.Dim), model: m, sigma: math.Sqrt(m.Noise * nonZeros / float64(m.Dim))}
	draws := newStream()
	for k := range m.Atoms {
		draws.seek(m.Seed, atomDraws, int64(k))
		atom := c.atom(k)
		for j := range atom {
			atom[j] = draws.NormFloat64()
		}
		floats.Scale(1/floats.Norm(atom, 2), atom)
	}
	return c, nil
}

func (c *Corpus) atom(k int) []float64 { return c.D[k*c.model.Dim:][:c.model.Dim] }

// Rows overwrites Y with the len(Y)/dim samples from row first on, and X, if
// it is not nil, with their true codes as dense rows.
func (c *Corpus) Rows(first int64, Y, X []float64) {
	m := c.model
	clear(Y)
	clear(X)
	draws, supports := newStream(), newSupports(m)
	for i := range len(Y) / m.Dim {
		row, y := first+int64(i), Y[i*m.Dim:][:m.Dim]
		draws.seek(m.Seed, sampleDraws, row)
		for _, k := range supports.of(row, draws) {
			weight := draws.NormFloat64()
			floats.AddScaled(y, weight, c.atom(k))
			if X != nil {
				X[i*m.Atoms+k] = weight
			}
		}
		if c.sigma > 0 {
			for j := range y {
				y[j] += c.sigma * draws.NormFloat64()
			}
		}
	}
}

// The purposes of random draws. They are unlike the trainer's, so that a random
// start with the same seed knows nothing of the truth.
const (
	atomDraws = 0x706c616e74656400 + iota
	sampleDraws
	supportDraws
)

// A stream is a generator that can jump to the draws of any item.
type stream struct {
	*rand.Rand
	state *rand.PCG
}

func newStream() stream {
	state := new(rand.PCG)
	return stream{rand.New(state), state}
}

func (s stream) seek(seed, purpose uint64, item int64) {
	// Neighbouring states give related outputs, so the generator hashes its own seed first.
	s.state.Seed(seed, purpose)
	s.state.Seed(s.state.Uint64(), s.state.Uint64()^uint64(item))
	s.state.Seed(s.state.Uint64(), s.state.Uint64())
}
