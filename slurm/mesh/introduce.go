package mesh

import (
	"context"
	"encoding/json"

	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/graph"
)

// Introduce is for ranks that know only rank 0's address. Each tells rank 0
// where it listens, and learns the Addresses of its neighbours for [Connect].
// Only rank 0 needs a Listener here. Errors are as in Connect; since rank 0
// hears from all, they name every rank that did not start.
func Introduce(ctx context.Context, config Config, listening []string) (map[int][]string, error) {
	g, mine := config.Graph, config.hello()
	mine.Addresses = listening
	var err error
	if config.Graph, err = graph.New("star", g.Size(), 0); err != nil {
		return nil, err
	}
	m, err := connect(ctx, config, mine)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { m.Fail(context.Cause(ctx), false) })()

	var addresses map[int][]string
	if config.Rank == 0 {
		addresses = m.handOutAddresses(g, listening)
	} else if addresses, err = m.learnAddresses(); err != nil {
		m.Fail(err, false)
	}
	if err := m.Close(); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	return addresses, nil
}

// handOutAddresses sends every other rank those of its neighbours in g, and returns rank 0's.
func (m *Mesh) handOutAddresses(g *graph.Graph, own []string) map[int][]string {
	around := func(rank int) map[int][]string {
		addresses := make(map[int][]string)
		for _, neighbour := range g.Neighbours(rank) {
			if addresses[neighbour] = own; neighbour != 0 {
				addresses[neighbour] = m.links[neighbour].peer.Addresses
			}
		}
		return addresses
	}
	for rank := range m.links {
		text := marshal(around(rank))
		if m.Send(rank, []float64{float64(len(text))}) != nil || m.Exchange(rank, [][]byte{text}, nil) != nil {
			break // Close says why
		}
	}
	return around(0)
}

func (m *Mesh) learnAddresses() (addresses map[int][]string, err error) {
	length := []float64{0}
	if err := m.Receive(0, length); err != nil {
		return nil, err
	}
	text := make([]byte, int(length[0]))
	if err := m.Exchange(0, nil, wire.Destination{{Bytes: text}}); err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &addresses)
	return addresses, err
}
