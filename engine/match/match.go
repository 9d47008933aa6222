// Package match pairs the atoms of dictionaries one to one, whatever their signs, norms and order.
package match

import (
	"container/heap"
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas/dense"
)

// A Matching gives each atom of one dictionary an atom of its own in another.
type Matching struct {
	// Partner is -1 for an atom that is left over, since the other dictionary has fewer.
	Partner []int
	// Cosine has its sign. It is 0 without a partner, and for an atom that is zero.
	Cosine []float64
}

// Closest pairs the atoms of A with those of B, which have the same dim. It takes the pair with the largest |cos| first,
// then the largest among the rest, and so on: the best total could split a close pair to improve two distant ones.
//
// It holds no table of all pairs. Each atom of A lists its few nearest free atoms, and lists more only when those
// are taken and it may be next. The lists are found in float32, so cosines within 1e-6 may count as a tie.
func Closest(ctx context.Context, A, B dense.Matrix, threads int) (Matching, error) {
	m := Matching{slices.Repeat([]int{-1}, A.Rows), make([]float64, A.Rows)}
	s, waiting := newSearch(A, B, threads), make(queue, A.Rows)
	for k := range waiting {
		waiting[k] = &seeker{atom: k}
	}
	err := s.list(ctx, waiting)
	for heap.Init(&waiting); err == nil && len(waiting) > 0 && s.free > 0; {
		next := waiting[0]
		switch before := next.bound; {
		case !next.skip(s.taken) && next.bound == before:
			err = s.relist(ctx, &waiting)
		case next.bound < before:
			heap.Fix(&waiting, 0)
		default:
			m.Partner[next.atom], m.Cosine[next.atom] = next.nearest[0].atom, next.nearest[0].cosine
			s.taken[next.nearest[0].atom], s.free = true, s.free-1
			heap.Pop(&waiting)
		}
	}
	return m, err
}

// relist renews the spent lists at the head of the queue. It takes many, since a product is slow for a few rows.
func (s *search) relist(ctx context.Context, waiting *queue) error {
	const mostSpent, mostLooked = 4 * blockRows, 16 * blockRows
	var looked, spent []*seeker
	for len(*waiting) > 0 && len(spent) < mostSpent && len(looked) < mostLooked {
		next := heap.Pop(waiting).(*seeker)
		if looked = append(looked, next); !next.skip(s.taken) {
			spent = append(spent, next)
		}
	}
	err := s.list(ctx, spent)
	for _, next := range looked {
		heap.Push(waiting, next)
	}
	return err
}

// A seeker is an atom of A without a partner yet.
type seeker struct {
	atom    int
	nearest []candidate // the closest first
	bound   float64     // no free atom has a larger |cos| with it
}

type candidate struct {
	atom   int
	cosine float64
}

// skip drops the first candidates that are taken, and reports whether any is left.
func (s *seeker) skip(taken []bool) bool {
	for ; len(s.nearest) > 0; s.nearest = s.nearest[1:] {
		if s.bound = math.Abs(s.nearest[0].cosine); !taken[s.nearest[0].atom] {
			return true
		}
	}
	return false
}

// A queue is a heap with the largest bound first, and of equal ones the first atom.
type queue []*seeker

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(s any)   { *q = append(*q, s.(*seeker)) }

func (q queue) Less(i, j int) bool {
	return q[i].bound > q[j].bound || q[i].bound == q[j].bound && q[i].atom < q[j].atom
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
