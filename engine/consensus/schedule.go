package consensus

import "slices"

// span is the ranks at the places lo to hi-1 in a route's order, and so also their rows.
type span struct{ lo, hi int }

// rows returns the span's part of so many rows.
func (s span) rows(rows, ranks int) (lo, hi int) { return s.lo * rows / ranks, s.hi * rows / ranks }

// step is an exchange with one neighbour. A message is the head, then the rows
// of one or two spans; without a span there is no message.
type step struct {
	neighbour        int
	out, in          []span
	addHead, addRows bool // what arrives is added, not copied
}

// schedule is one rank's part in a collective on the rows of a matrix.
type schedule struct {
	steps  []step
	rounds int
}

// longVector is the length from which bytes cost more than rounds: at 10 Gbit/s
// it takes 0.2 ms, a few times a cluster's latency.
const longVector = 32 << 10

// splits says whether a sum of so many values is cheaper in parts.
func (r *route) splits(values int) bool { return values >= longVector && len(r.core) > 2 }

func (r *route) everyone(int) []span { return []span{{0, len(r.parent)}} }

func (r *route) inside(rank int) []span { return []span{r.subtree[rank]} }

func (r *route) outside(rank int) []span {
	return []span{{0, r.subtree[rank].lo}, {r.subtree[rank].hi, len(r.parent)}}
}

func (r *route) scatter(rank int) schedule {
	return schedule{r.climb(rank, r.everyone, r.inside, true, r.halving(rank)), r.rounds()}
}

func (r *route) gather(rank int) schedule {
	return schedule{r.climb(rank, r.inside, r.outside, false, r.doubling(rank)), r.rounds()}
}

// sum adds in the order of [Group.Reduce].
func (r *route) sum(rank int) schedule {
	inCore := append(r.halving(rank), r.doubling(rank)...)
	return schedule{r.climb(rank, r.everyone, r.everyone, true, inCore), r.rounds() + r.doublings()}
}

// climb returns the steps in which each child sends its parent the rows up(child),
// the core takes its own steps, and each child is sent the rows down(child).
func (r *route) climb(rank int, up, down func(child int) []span, add bool, inCore []step) (steps []step) {
	for _, child := range r.children[rank] {
		steps = append(steps, step{neighbour: child, in: up(child), addHead: true, addRows: add})
	}
	if parent := r.parent[rank]; parent >= 0 {
		steps = append(steps, step{neighbour: parent, out: up(rank), in: down(rank)})
	} else {
		steps = append(steps, inCore...)
	}
	for _, child := range r.children[rank] {
		steps = append(steps, step{neighbour: child, out: down(child)})
	}
	return steps
}

// halving is recursive halving: in each step a corner gives away half of the
// rows that it is still summing, and is left with those of its subtree.
func (r *route) halving(rank int) (steps []step) {
	corner := r.corner[rank]
	for bit := 1; bit < len(r.core); bit *= 2 {
		// The corners that agree with c up to this bit.
		half := func(c int) []span {
			first, last := c&(2*bit-1), c|(len(r.core)-2*bit)
			return []span{{r.subtree[r.core[first]].lo, r.subtree[r.core[last]].hi}}
		}
		steps = append(steps, step{neighbour: r.core[corner^bit], out: half(corner ^ bit), in: half(corner), addHead: true, addRows: true})
	}
	return steps
}

// doubling retraces halving, and leaves every corner with all rows.
func (r *route) doubling(rank int) (steps []step) {
	for _, s := range slices.Backward(r.halving(rank)) {
		steps = append(steps, step{neighbour: s.neighbour, out: s.in, in: s.out, addHead: true})
	}
	return steps
}

// rowsSent counts what the rank sends of a matrix of so many rows.
func (s schedule) rowsSent(rows, ranks int) (sent int) {
	for _, step := range s.steps {
		for _, span := range step.out {
			lo, hi := span.rows(rows, ranks)
			sent += hi - lo
		}
	}
	return sent
}
