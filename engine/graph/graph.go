// Package graph says which ranks are neighbours, and with what weights they
// average each other's values.
//
// The weights form W, a symmetric doubly stochastic matrix that is zero between
// ranks that are not neighbours. Every Graph is connected and safe for
// concurrent use.
package graph

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
)

// maxRanks is the size of the largest graph.
const maxRanks = 1 << 14

// maxEdges admits the complete graph on 4,096 ranks.
const maxEdges = 1 << 23

// Graph is an undirected, connected graph on ranks 0 to Size()-1.
type Graph struct {
	neighbours [][]int     // ascending
	weights    [][]float64 // beside neighbours
	self       []float64   // the diagonal of W

	spectrum func() (low, high float64)
}

func checkSize(ranks int) error {
	if ranks < 1 || ranks > maxRanks {
		return fmt.Errorf("the number of ranks must be from 1 to %d, not %d", maxRanks, ranks)
	}
	return nil
}

// adjacency is a graph under construction. It may hold an edge more than once.
type adjacency [][]int

func (a adjacency) join(i, j int) {
	if i != j {
		a[i] = append(a[i], j)
		a[j] = append(a[j], i)
	}
}

// unreachable returns the first rank with no path to rank 0, or 0 if there is none.
func (a adjacency) unreachable() int {
	seen := make([]bool, len(a))
	seen[0] = true
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		for _, j := range a[queue[0]] {
			if !seen[j] {
				seen[j] = true
				queue = append(queue, j)
			}
		}
	}
	return max(0, slices.Index(seen, false))
}

// metropolis is the weight that keeps W doubly stochastic on any graph.
func (a adjacency) metropolis(i, j int) float64 {
	return 1 / float64(1+max(len(a[i]), len(a[j])))
}

// weigh finishes the graph. Each rank keeps the weight that its edges leave over.
func (a adjacency) weigh(weight func(i, j int) float64) (*Graph, error) {
	for i := range a {
		slices.Sort(a[i])
		a[i] = slices.Clip(slices.Compact(a[i]))
	}
	if lost := a.unreachable(); lost != 0 {
		return nil, fmt.Errorf("the graph is disconnected: no path leads from rank 0 to rank %d", lost)
	}
	g := &Graph{neighbours: a, weights: make([][]float64, len(a)), self: make([]float64, len(a))}
	for i := range a {
		g.weights[i] = make([]float64, len(a[i]))
		sum := 0.0
		for n, j := range a[i] {
			g.weights[i][n] = weight(i, j)
			sum += g.weights[i][n]
		}
		g.self[i] = 1 - sum
	}
	g.spectrum = sync.OnceValues(g.lanczos)
	return g, nil
}

// Size returns the number of ranks.
func (g *Graph) Size() int { return len(g.neighbours) }

// Neighbours returns the neighbours of rank i in ascending order. The caller must not change them.
func (g *Graph) Neighbours(i int) []int { return g.neighbours[i] }

// Weight returns W[i][j].
func (g *Graph) Weight(i, j int) float64 {
	if i == j {
		return g.self[i]
	}
	if n, ok := slices.BinarySearch(g.neighbours[i], j); ok {
		return g.weights[i][n]
	}
	return 0
}

// Fingerprint is a short text that differs between graphs with other edges or weights.
func (g *Graph) Fingerprint() string {
	hash := sha256.New()
	for i := range g.neighbours {
		fmt.Fprintln(hash, g.neighbours[i], g.weights[i])
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}
