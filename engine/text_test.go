package engine

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// textVectors are unit latent-semantic vectors of passages whose words follow Zipf's law within a few topics.
func textVectors(passages, dim int) Matrix {
	const vocabulary, topics, length = 400, 12, 14
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.2, 2, vocabulary-1)
	var meanings [topics][]int
	for i := range meanings {
		meanings[i] = random.Perm(vocabulary)
	}
	T := mat.NewDense(passages, vocabulary, nil)
	for i := range passages {
		topic := meanings[random.IntN(topics)]
		for j := range length {
			word := int(zipf.Uint64())
			if j%2 == 0 {
				word = topic[word]
			}
			T.Set(i, word, 1+math.Log1p(T.At(i, word)))
		}
	}
	var covariance mat.SymDense
	var eigen mat.EigenSym
	var vectors, Y mat.Dense
	covariance.SymOuterK(1, T.Slice(0, 1500, 0, vocabulary).T())
	eigen.Factorize(&covariance, true)
	eigen.VectorsTo(&vectors)
	Y.Mul(T, vectors.Slice(0, vocabulary, vocabulary-dim, vocabulary))
	for i := range passages {
		floats.Scale(1/floats.Norm(Y.RawRowView(i), 2), Y.RawRowView(i))
	}
	return Matrix{Rows: passages, Cols: dim, Data: Y.RawMatrix().Data}
}

// The atoms of text are so coupled that moving each by its own gradient alone does no better than K-SVD's blocks.
func TestTextIsLearnedBetterThanByBlocks(t *testing.T) {
	Y := textVectors(6000, 64)
	s := Settings{Coding: Coding{Sparsity: 12}, Atoms: 192, Iters: 50}
	heldOut := func() float64 {
		return rmseOf(t, run(t, rowsOf(Y, 0, 5000), s, Site{}).D, rowsOf(Y, 5000, 6000), Coding{Coder: "ormp", Sparsity: 12})
	}
	together := heldOut()
	s.Block = 8
	if blocks := heldOut(); together > 0.9*blocks {
		t.Errorf("the error is %g, and %g by blocks", together, blocks)
	}
}
