package consensus

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/graph"
)

// Simulate runs site once for each rank of g, each in a goroutine of this
// process, with messages passed through memory. The first error cancels the
// sites' context, breaks their exchanges, and is returned once all have ended.
func Simulate(ctx context.Context, g *graph.Graph, site func(ctx context.Context, group *Group) error) error {
	sites, ctx := errgroup.WithContext(ctx)
	boxes := make([]mailbox, g.Size())
	for i := range boxes {
		boxes[i].changed.L = &boxes[i].mu
		boxes[i].queues = make([]queue, len(g.Neighbours(i)))
	}
	context.AfterFunc(ctx, func() {
		for i := range boxes {
			boxes[i].change(func(b *mailbox) { b.err = context.Cause(ctx) })
		}
	})

	route := newRoute(g)
	for rank := range boxes {
		sites.Go(func() error {
			links := memoryLinks{g, rank, boxes}
			if err := site(ctx, newGroup(g, route, rank, links)); err != nil {
				return err
			}
			for _, j := range g.Neighbours(rank) {
				boxes[j].change(func(b *mailbox) { b.queues[links.slot(j, rank)].ended = true })
			}
			return nil
		})
	}
	return sites.Wait()
}

// mailbox holds the messages on their way to one site. One lock a site is much
// cheaper than a channel an edge, each selected against a shared cancellation.
type mailbox struct {
	mu      sync.Mutex
	changed sync.Cond
	queues  []queue // one for each neighbour
	awaited *queue
	err     error
}

type queue struct {
	messages []*[]byte
	ended    bool // the sender has returned
}

// buffers recycles messages across sites, so that memory follows what is in flight.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (b *mailbox) change(edit func(*mailbox)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit(b)
	b.changed.Signal()
}

type memoryLinks struct {
	graph *graph.Graph
	rank  int
	boxes []mailbox
}

// slot returns the index of sender's queue in receiver's mailbox.
func (l memoryLinks) slot(receiver, sender int) int {
	n, ok := slices.BinarySearch(l.graph.Neighbours(receiver), sender)
	if !ok {
		panic(fmt.Sprintf("consensus: ranks %d and %d are not neighbours", sender, receiver))
	}
	return n
}

func (l memoryLinks) Exchange(neighbour int, out [][]byte, in wire.Destination) (err error) {
	if out != nil {
		err = l.send(neighbour, out)
	}
	if err != nil || in == nil {
		return err
	}
	return l.receive(neighbour, in)
}

func (l memoryLinks) send(to int, parts [][]byte) error {
	message := buffers.Get().(*[]byte)
	*message = (*message)[:0]
	for _, part := range parts {
		*message = append(*message, part...)
	}
	b := &l.boxes[to]
	q := &b.queues[l.slot(to, l.rank)]
	b.mu.Lock()
	defer b.mu.Unlock()
	q.messages = append(q.messages, message)
	if b.awaited == q {
		b.changed.Signal()
	}
	return b.err
}

func (l memoryLinks) receive(from int, in wire.Destination) error {
	b := &l.boxes[l.rank]
	q := &b.queues[l.slot(l.rank, from)]
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.awaited = q; len(q.messages) == 0 && !q.ended && b.err == nil; {
		b.changed.Wait()
	}
	b.awaited = nil
	if b.err != nil {
		return b.err
	}
	if len(q.messages) == 0 {
		return fmt.Errorf("site %d ended while site %d was waiting for it", from, l.rank)
	}
	message := q.messages[0]
	q.messages = slices.Delete(q.messages, 0, 1)
	defer buffers.Put(message)
	if len(*message) != in.Len() {
		return fmt.Errorf("site %d sent %d bytes where site %d expected %d", from, len(*message), l.rank, in.Len())
	}
	in.Take(*message)
	return nil
}
