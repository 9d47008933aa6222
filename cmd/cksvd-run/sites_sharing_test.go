package main

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// copiesAmong counts the atoms that are parallel to a sample.
func copiesAmong(atoms, samples []float64, dim int) (copies int) {
	for atom := range slices.Chunk(atoms, dim) {
		if slices.ContainsFunc(slices.Collect(slices.Chunk(samples, dim)), func(y []float64) bool {
			return math.Abs(floats.Dot(atom, y)) > 0.99*floats.Norm(y, 2)
		}) {
			copies++
		}
	}
	return copies
}

func TestASitesModelHoldsNoSampleOfAnother(t *testing.T) {
	const dim = 64
	for name, c := range map[string]struct {
		rows           int
		flags, warning string
	}{
		"the start":      {2000, "--atoms 256 --sparsity 8 --iters 0", ""},
		"tiny sites":     {50, "--atoms 64 --sparsity 1 --iters 30", "too few samples"},
		"a random start": {50, "--atoms 64 --sparsity 1 --iters 30 --init random --replace off", "too few samples"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			theirs := gaussian(c.rows*dim, 2)
			f.writeShard("site-0.h5", dim, gaussian(c.rows*dim, 1))
			f.writeShard("site-1.h5", dim, theirs)
			for _, shared := range []bool{false, true} {
				line := "train site-{rank}.h5 --out model-{rank}.h5 " + c.flags
				if shared {
					line, c.warning = line+" --share-samples on", ""
				}
				for _, site := range f.startSites(2, line) {
					site.wait().expect(t, 0, c.warning)
				}
				if copies := copiesAmong(f.model("model-0.h5").D, theirs, dim); (copies > 0) != shared {
					t.Errorf("%d atoms of site 0 are samples of site 1, after %s", copies, line)
				}
			}
		})
	}
}
