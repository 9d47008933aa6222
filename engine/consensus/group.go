// Package consensus combines vectors across ranks, by messages along the edges
// of a graph only.
//
// The methods of a [Group] that exchange data are collective: every rank calls
// the same ones in the same order, from one goroutine at a time.
package consensus

import (
	"slices"

	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/graph"
)

// Links carries one rank's messages to and from its neighbours, in order.
type Links interface {
	// Exchange sends a neighbour the parts of out as one message, unless out is nil, and at the
	// same time fills in with the neighbour's next, which must be as long, unless in is nil.
	// It uses up both arguments. Two ranks may send each other any amount at once.
	Exchange(neighbour int, out [][]byte, in wire.Destination) error
}

// Group is one rank's view of all the ranks.
type Group struct {
	graph   *graph.Graph
	rank    int
	links   Links
	route   *route
	weights []float64 // of the neighbours

	scatter, gather, sum schedule
	out                  [3][]byte
	in                   [3]wire.Part
	head                 []int64 // as it is sent, while what arrives is added to the caller's

	scratch           []float64
	rounds, bytesSent int64
}

// NewGroup returns the given rank's view of g.
func NewGroup(g *graph.Graph, rank int, links Links) *Group {
	return newGroup(g, newRoute(g), rank, links)
}

func newGroup(g *graph.Graph, r *route, rank int, links Links) *Group {
	group := &Group{graph: g, rank: rank, links: links, route: r}
	group.scatter, group.gather, group.sum = r.scatter(rank), r.gather(rank), r.sum(rank)
	for _, j := range g.Neighbours(rank) {
		group.weights = append(group.weights, g.Weight(rank, j))
	}
	return group
}

// Alone returns a group of one rank, whose exchanges change nothing.
func Alone() *Group {
	g, err := graph.New("auto", 1, 0)
	if err != nil {
		panic(err)
	}
	return NewGroup(g, 0, nil)
}

// Graph returns that of the ranks.
func (g *Group) Graph() *graph.Graph { return g.graph }

// Rank returns this rank's number, from 0.
func (g *Group) Rank() int { return g.rank }

// Size returns the number of ranks.
func (g *Group) Size() int { return g.graph.Size() }

// Rounds returns the neighbour rounds so far. A round is one link's latency,
// and counts also where this rank only waits for others to pass a message on.
func (g *Group) Rounds() int64 { return g.rounds }

// BytesSent returns the bytes of the numbers that this rank has sent so far.
func (g *Group) BytesSent() int64 { return g.bytesSent }

const bytesPerValue = 8

func (g *Group) send(v []float64, to ...int) error {
	for _, j := range to {
		if err := g.exchange(j, append(g.out[:0], wire.View[byte](v)), nil); err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) receive(v []float64, from int) error {
	return g.exchange(from, nil, append(g.in[:0], wire.Part{Bytes: wire.View[byte](v)}))
}

func (g *Group) exchange(neighbour int, out [][]byte, in wire.Destination) error {
	defer clear(g.out[:]) // the caller's memory is not kept alive
	defer clear(g.in[:])
	g.bytesSent += int64(wire.Len(out))
	return g.links.Exchange(neighbour, out, in)
}

func (g *Group) workspace(n int) []float64 {
	g.scratch = slices.Grow(g.scratch[:0], n)
	return g.scratch[:n]
}
