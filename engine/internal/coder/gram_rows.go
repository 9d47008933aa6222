package coder

import (
	"sync"
	"sync/atomic"
)

// A sample reads only the Gram matrix's rows for the atoms that it takes. So a Brief dictionary leaves
// each row until it is asked for, and makes the whole matrix only once the rows cease to be few.
// The product gives a number the same bits in a row as in a tile, on either side of the diagonal.

// atomsPerRow: the whole matrix costs as much as one row for every so many atoms, since a row alone is bound by memory.
const atomsPerRow = 16

// gramRows says which of them are known, while the matrix is incomplete.
type gramRows struct {
	incomplete atomic.Bool
	lock       sync.Mutex // for the rest, and for all of the matrix while it is incomplete
	known      []bool
	spare      int // how many more are worth computing one by one
	threads    int
}

func (d *gramDictionary[T]) deferGram(threads int) {
	d.known, d.spare, d.threads = make([]bool, d.atoms), d.atoms/atomsPerRow, threads
	d.incomplete.Store(true)
}

// withRows runs work, which is likely to ask for so many rows.
func (d *gramDictionary[T]) withRows(rows int, work func()) {
	if d.incomplete.Load() && d.runIncomplete(rows, work) {
		return
	}
	work()
}

func (d *gramDictionary[T]) runIncomplete(rows int, work func()) (ran bool) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if !d.incomplete.Load() {
		return false
	}
	if rows > d.spare {
		d.completeGram()
		return false
	}
	work()
	return true
}

func (d *gramDictionary[T]) completeGram() {
	d.computeTiles(d.threads)
	d.incomplete.Store(false)
}

// demandRow is gramRow, within withRows.
func (d *gramDictionary[T]) demandRow(k int) []T {
	row := d.gramRow(k)
	if !d.incomplete.Load() || d.known[k] {
		return row
	}
	if d.spare--; d.spare < 0 {
		d.completeGram()
		return row
	}
	d.correlate(row, d.unitAtom(k))
	if row[k], d.known[k] = 1, true; d.coarse != nil {
		d.coarse.Update(k, 0, 1, d.width)
	}
	return row
}
