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
// It must leave the bits of each number alone, as some are not floats at all.
type Links interface {
	// Send does not wait for the neighbour to call Receive, however long v is,
	// and does not keep v.
	Send(to int, v []float64) error
	// Receive waits for the neighbour's next message, which must be as long as v.
	Receive(from int, v []float64) error
}

// Group is one rank's view of all the ranks.
type Group struct {
	graph   *graph.Graph
	rank    int
	links   Links
	route   *route
	weights []float64 // of the neighbours

	scatter, gather, sum schedule
	exchanger            wire.Exchanger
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
	var direct bool
	if group.exchanger, direct = links.(wire.Exchanger); !direct {
		group.exchanger = &packer{links: links}
	}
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

// wordsFor returns how many float64 hold so many bytes.
func wordsFor(bytes int) int { return (bytes + bytesPerValue - 1) / bytesPerValue }

func (g *Group) send(v []float64, to ...int) error {
	for _, j := range to {
		if err := g.links.Send(j, v); err != nil {
			return err
		}
		g.bytesSent += bytesPerValue * int64(len(v))
	}
	return nil
}

func (g *Group) exchange(neighbour int, out [][]byte, in wire.Destination) error {
	defer clear(g.out[:]) // the caller's memory is not kept alive
	defer clear(g.in[:])
	g.bytesSent += int64(wire.Len(out))
	return g.exchanger.Exchange(neighbour, out, in)
}

func (g *Group) workspace(n int) []float64 {
	if cap(g.scratch) < n {
		g.scratch = make([]float64, n)
	}
	return g.scratch[:n]
}

// packer exchanges bytes over Links that carry only float64.
type packer struct {
	links Links
	words []float64
}

func (p *packer) Exchange(neighbour int, out [][]byte, in wire.Destination) error {
	if out != nil {
		rest := p.resize(wire.Len(out))
		for _, part := range out {
			rest = rest[copy(rest, part):]
		}
		clear(rest)
		if err := p.links.Send(neighbour, p.words); err != nil {
			return err
		}
	}
	if in == nil {
		return nil
	}
	message := p.resize(in.Len())
	if err := p.links.Receive(neighbour, p.words); err != nil {
		return err
	}
	in.Take(message)
	return nil
}

func (p *packer) resize(bytes int) []byte {
	p.words = slices.Grow(p.words[:0], wordsFor(bytes))[:wordsFor(bytes)]
	return wire.View[byte](p.words)
}
