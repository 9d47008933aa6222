package graph

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

const randomPrefix = "random:"

// topologies maps each name to the function that adds rank i's edges.
var topologies = map[string]func(a adjacency, i int){
	// A hypercube, less the corners beyond the last rank.
	"auto": func(a adjacency, i int) {
		for bit := 1; bit <= i; bit *= 2 {
			if i&bit != 0 {
				a.join(i, i-bit)
			}
		}
	},
	"ring": func(a adjacency, i int) { a.join(i, (i+1)%len(a)) },
	"line": func(a adjacency, i int) { a.join(i, max(i-1, 0)) },
	"star": func(a adjacency, i int) { a.join(i, 0) },
	"complete": func(a adjacency, i int) {
		for j := range i {
			a.join(i, j)
		}
	},
	"torus": func(a adjacency, i int) {
		rows := int(math.Sqrt(float64(len(a))))
		for len(a)%rows != 0 {
			rows--
		}
		columns := len(a) / rows
		a.join(i, i-i%columns+(i+1)%columns)
		a.join(i, (i+columns)%len(a))
	},
}

// Named reports whether spec is meant for [New], and is not the path of an edge list.
func Named(spec string) bool {
	return topologies[spec] != nil || spec == "random" || strings.HasPrefix(spec, randomPrefix)
}

// New returns the topology auto, ring, line, star, complete, torus or random:P,
// with Metropolis weights. Only random:P uses the seed: it holds each edge with
// probability P, and is drawn again, up to 100 times, until it is connected.
func New(spec string, ranks int, seed uint64) (*Graph, error) {
	if err := checkSize(ranks); err != nil {
		return nil, err
	}
	if !Named(spec) {
		return nil, fmt.Errorf("unknown topology %q: use auto, ring, line, star, complete, torus, random:P or a file of edges", spec)
	}
	addEdges := topologies[spec]
	if addEdges == nil {
		return random(spec, ranks, seed)
	}
	if spec == "complete" {
		if err := checkDensity(spec, ranks, 1); err != nil {
			return nil, err
		}
	}
	a := make(adjacency, ranks)
	for i := range a {
		addEdges(a, i)
	}
	return a.weigh(a.metropolis)
}

func checkDensity(spec string, ranks int, share float64) error {
	if edges := share * float64(ranks) * float64(ranks-1) / 2; edges > maxEdges {
		return fmt.Errorf("topology %s on %d ranks has %.0f edges, over the limit of %d: use auto", spec, ranks, edges, maxEdges)
	}
	return nil
}

func random(spec string, ranks int, seed uint64) (*Graph, error) {
	p, err := strconv.ParseFloat(strings.TrimPrefix(spec, randomPrefix), 64)
	if err != nil || !(p >= 0 && p <= 1) {
		return nil, fmt.Errorf("topology %q needs the probability of an edge, from 0 to 1, as in random:0.5", spec)
	}
	if err := checkDensity(spec, ranks, p); err != nil {
		return nil, err
	}
	const draws = 100
	rng := rand.New(rand.NewPCG(seed, uint64(ranks)))
	// The gaps between edges are geometric, so a draw costs the edges and not all pairs.
	gap := func() int {
		if p == 0 {
			return ranks
		}
		return int(min(rng.ExpFloat64()/-math.Log1p(-p), float64(ranks)))
	}
	for range draws {
		a := make(adjacency, ranks)
		for i := range a {
			for j := gap(); j < i; j += 1 + gap() {
				a.join(i, j)
			}
		}
		if a.unreachable() == 0 {
			return a.weigh(a.metropolis)
		}
	}
	return nil, fmt.Errorf("topology %s on %d ranks was disconnected in each of %d draws: raise the probability", spec, ranks, draws)
}
