package consensus

import (
	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/graph"
)

// Share returns the rows lo to hi-1 that this rank owns of so many. The shares
// differ in size by one row at most, and do not follow the order of the ranks.
func (g *Group) Share(rows int) (lo, hi int) {
	place := g.route.subtree[g.rank].lo
	return span{place, place + 1}.rows(rows, g.Size())
}

// ReduceScatter sums a matrix of so many rows over the ranks, and leaves each
// rank the sums of its [Group.Share]. Its other rows are spoiled. The short head
// travels in the same messages, and is summed on every rank. Addition wraps, so
// the sums do not depend on the ranks or the graph.
//
// It takes the rounds of a [Group.Reduce]. On the auto graph a rank sends the
// matrix once at most.
func ReduceScatter(g *Group, head, numbers []int64, rows int) error {
	m := matrixOf(numbers, rows)
	m.add = addInt64
	return g.run(g.scatter, head, m)
}

// AllGather completes a matrix of so many rows, of which each rank has filled its
// [Group.Share]. The head is summed as in [ReduceScatter].
//
// It takes the rounds of a [Group.Reduce]. On the auto graph a rank sends less
// than the matrix, or than twice that when the ranks are no power of two.
func AllGather[T any](g *Group, head []int64, numbers []T, rows int) error {
	return g.run(g.gather, head, matrixOf(numbers, rows))
}

// matrix is the memory that a schedule works on.
type matrix struct {
	bytes []byte
	rows  int
	add   func(into, from []byte)
}

func matrixOf[T any](numbers []T, rows int) matrix {
	if len(numbers) != len(numbers)/max(rows, 1)*rows {
		panic("consensus: the numbers do not fill whole rows")
	}
	return matrix{bytes: wire.View[byte](numbers), rows: rows}
}

func (m *matrix) part(s span, ranks int) []byte {
	lo, hi := s.rows(m.rows, ranks)
	width := len(m.bytes) / max(m.rows, 1)
	return m.bytes[lo*width : hi*width]
}

// run takes this rank through a schedule.
func (g *Group) run(s schedule, head []int64, m matrix) error {
	for _, step := range s.steps {
		var out [][]byte
		var in wire.Destination
		if step.out != nil {
			g.head = append(g.head[:0], head...)
			out = append(g.out[:0], wire.View[byte](g.head))
			for _, span := range step.out {
				out = append(out, m.part(span, g.Size()))
			}
		}
		if step.in != nil {
			in = append(g.in[:0], wire.Part{Bytes: wire.View[byte](head)})
			for _, span := range step.in {
				in = append(in, wire.Part{Bytes: m.part(span, g.Size())})
			}
			if step.addHead {
				in[0].Add = addInt64
			}
			if step.addRows {
				in[1].Add = m.add
			}
		}
		if err := g.exchange(step.neighbour, out, in); err != nil {
			return err
		}
	}
	g.rounds += int64(s.rounds)
	return nil
}

// RowsCost returns how many times the matrix the busiest rank sends in a [ReduceScatter] and
// in an [AllGather]. Their rounds, and what their heads cost, are those of a short [Group.Sum].
func RowsCost(g *graph.Graph) (scatter, gather float64) {
	r, n := newRoute(g), g.Size()
	for rank := range n {
		scatter = max(scatter, float64(r.scatter(rank).rowsSent(n, n))/float64(n))
		gather = max(gather, float64(r.gather(rank).rowsSent(n, n))/float64(n))
	}
	return scatter, gather
}
