package consensus

import (
	"math/bits"
	"slices"

	"example.com/cksvd/engine/graph"
)

// route is the way that an exact reduction takes through a graph. Values flow
// up a forest to its roots, the core. The core is a hypercube, which combines
// them by recursive doubling, and the result flows back down.
//
// On the auto graph the core is as large as it can be, and the other ranks are
// its children. On a graph without those edges it is a rank or an edge in the
// middle, and the forest a breadth-first spanning tree.
type route struct {
	core     []int // a power of two of ranks; core[a] and core[a^bit] are neighbours
	parent   []int // -1 in the core
	children [][]int
	depth    int

	// The ranks stand in an order in which each subtree, and each half of the core
	// with its subtrees, is one span. A rank is the first of its subtree.
	subtree []span
	corner  []int // of each rank in the core
}

func newRoute(g *graph.Graph) *route {
	r := chooseRoute(g)
	r.subtree, r.corner = make([]span, g.Size()), make([]int, g.Size())
	next := 0
	for i := range r.core {
		// Reversed, so that the ranks nearest in number, which share a node, swap the longest parts.
		corner := int(bits.Reverse(uint(i)) >> (bits.UintSize - r.doublings()))
		r.corner[r.core[corner]] = corner
		next = r.place(r.core[corner], next)
	}
	return r
}

// place gives a subtree the places from first on, and returns the next free one.
func (r *route) place(rank, first int) int {
	next := first + 1
	for _, child := range r.children[rank] {
		next = r.place(child, next)
	}
	r.subtree[rank] = span{first, next}
	return next
}

func chooseRoute(g *graph.Graph) *route {
	if r := hypercubeRoute(g); r != nil {
		return r
	}
	// The middle of a longest shortest path, found by two sweeps, is a shallow root.
	_, end := forest(g, 0)
	fromEnd, middle := forest(g, end)
	for range fromEnd.depth / 2 {
		middle = fromEnd.parent[middle]
	}
	onRank, _ := forest(g, middle)
	if onEdge, _ := forest(g, middle, fromEnd.parent[middle]); onEdge.rounds() < onRank.rounds() {
		return onEdge
	}
	return onRank
}

// hypercubeRoute returns nil if g lacks an edge that it needs.
func hypercubeRoute(g *graph.Graph) *route {
	n := g.Size()
	corners := 1 << (bits.Len(uint(n)) - 1)
	r := &route{parent: slices.Repeat([]int{-1}, n), children: make([][]int, n)}
	for i := range corners {
		r.core = append(r.core, i)
		for bit := 1; bit < corners; bit *= 2 {
			if g.Weight(i, i^bit) == 0 {
				return nil
			}
		}
	}
	for i := corners; i < n; i++ {
		if g.Weight(i, i-corners) == 0 {
			return nil
		}
		r.parent[i], r.children[i-corners], r.depth = i-corners, []int{i}, 1
	}
	return r
}

// forest grows breadth-first trees from the core, and also returns a deepest rank.
func forest(g *graph.Graph, core ...int) (r *route, deepest int) {
	n := g.Size()
	r = &route{core: core, parent: slices.Repeat([]int{-1}, n), children: make([][]int, n)}
	depth := slices.Repeat([]int{-1}, n)
	for _, i := range core {
		depth[i] = 0
	}
	for queue := slices.Clone(core); len(queue) > 0; queue = queue[1:] {
		deepest = queue[0]
		for _, j := range g.Neighbours(deepest) {
			if depth[j] < 0 {
				depth[j], r.parent[j] = depth[deepest]+1, deepest
				r.children[deepest] = append(r.children[deepest], j)
				queue = append(queue, j)
			}
		}
	}
	r.depth = depth[deepest]
	return r, deepest
}

func (r *route) doublings() int { return bits.Len(uint(len(r.core))) - 1 }

func (r *route) rounds() int { return r.doublings() + 2*r.depth }

// messages is how many a rank sends in one reduction.
func (r *route) messages(rank int) int {
	if r.parent[rank] < 0 {
		return len(r.children[rank]) + r.doublings()
	}
	return len(r.children[rank]) + 1
}
