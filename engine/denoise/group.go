package denoise

import (
	"math"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
)

// grouper gathers similar rows by halving them, again and again, across about
// their direction of greatest spread.
type grouper struct {
	rows            []float32
	dim             int
	members         []int32
	position        []float32 // of each member along the direction
	mean, direction []float32
	zero            []float32
	sample          [64]int32
}

// split hands emit every row's number once, in groups of at most size.
func (g *grouper) split(rows []float32, dim, size int, emit func(members []int32)) {
	n := len(rows) / dim
	if g.dim != dim {
		g.mean, g.direction, g.zero = make([]float32, dim), make([]float32, dim), make([]float32, dim)
	}
	g.rows, g.dim, g.members, g.position = rows, dim, g.members[:0], dense.Sized(g.position, n)
	for i := range int32(n) {
		g.members = append(g.members, i)
	}
	g.halve(g.members, (n+size-1)/size, emit)
}

func (g *grouper) halve(members []int32, groups int, emit func([]int32)) {
	if groups == 1 {
		emit(members)
		return
	}
	position := g.position[:len(members)]
	g.aim(members)
	g.project(members)
	first := groups / 2
	middle := len(members) * first / groups
	partition(members, position, middle)
	g.halve(members[:middle], first, emit)
	g.halve(members[middle:], groups-first, emit)
}

// aim sets the direction by one power step on some of the members. More steps gain nothing.
func (g *grouper) aim(members []int32) {
	sample := g.sample[:min(len(members), len(g.sample))]
	for i := range sample {
		sample[i] = members[i*len(members)/len(sample)]
	}
	position := g.position[:len(sample)]
	fill(position, -1/float32(len(sample)))
	blas.Residual(g.mean, g.zero, g.rows, sample, position)
	copy(g.direction, g.row(sample[len(sample)/2]))
	blas.Axpy(-1, g.mean, g.direction)
	g.project(sample)
	center(position)
	norm := blas.Residual(g.direction, g.zero, g.rows, sample, position)
	blas.Scale(float32(1/math.Sqrt(norm+1e-30)), g.direction, g.direction)
}

func (g *grouper) project(members []int32) {
	for i, m := range members {
		g.position[i] = blas.Dot(g.row(m), g.direction)
	}
}

func (g *grouper) row(m int32) []float32 { return g.rows[int(m)*g.dim:][:g.dim] }

// partition reorders members and their keys so that no key before middle is above any from it on.
func partition(members []int32, keys []float32, middle int) {
	for low, high := 0, len(keys)-1; low < high; {
		pivot, i, j := keys[middle], low, high
		for i <= j {
			for keys[i] < pivot {
				i++
			}
			for keys[j] > pivot {
				j--
			}
			if i <= j {
				keys[i], keys[j], members[i], members[j] = keys[j], keys[i], members[j], members[i]
				i, j = i+1, j-1
			}
		}
		if j < middle {
			low = i
		}
		if middle < i {
			high = j
		}
	}
}
