package consensus

import (
	"bytes"
	"testing"

	"example.com/cksvd/engine/graph"
)

func TestBroadcastFromEveryRank(t *testing.T) {
	// The first eight bytes are a signalling NaN.
	text := []byte("\x01\x00\x00\x00\x00\x00\xf0\x7fand some more bytes")
	eachGraph(t, func(t *testing.T, g *graph.Graph) {
		everywhere(t, g, func(group *Group) error {
			for root := range g.Size() {
				want, mine := text[:root%len(text)], []byte("ignored")
				if group.Rank() == root {
					mine = want
				}
				if got, err := group.Broadcast(root, mine); err != nil || !bytes.Equal(got, want) {
					t.Errorf("rank %d got %q and %v from rank %d, want %q", group.Rank(), got, err, root, want)
				}
			}
			return nil
		})
	})
}
