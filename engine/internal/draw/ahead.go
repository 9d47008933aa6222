package draw

import "sync/atomic"

// runsAhead is how many ranges are asked for before they are needed: 32 MiB of runs in float32.
const runsAhead = 64

// A ReadAhead keeps the disk ahead of those who go through a list of ranges, on any number of threads.
type ReadAhead struct {
	Rows Rows
	// At is the range at a position of the list. Beyond its end it is empty.
	At   func(position int64) Range
	next atomic.Int64
}

// Reach says that reading has come to a position.
func (r *ReadAhead) Reach(position int64) {
	for next := r.next.Load(); next < position+runsAhead; next = r.next.Load() {
		if at := max(next, position); r.next.CompareAndSwap(next, at+1) {
			r.Rows.Prefetch(r.At(at))
		}
	}
}
