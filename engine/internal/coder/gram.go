package coder

import (
	"example.com/cksvd/blas/kernel"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/parallel"
)

// The Gram matrix is made of square tiles. Those on and above the diagonal are computed,
// each the same way whichever thread or rank takes it, and then mirrored.

const tileSide = 64

type tile struct{ top, left, rows, columns int }

func upperTiles(n int) (tiles []tile) {
	for left := 0; left < n; left += tileSide {
		for top := 0; top <= left; top += tileSide {
			tiles = append(tiles, tile{top, left, min(tileSide, n-top), min(tileSide, n-left)})
		}
	}
	return tiles
}

// SharedGramDim is the dim, for each thread, from which a number of the Gram matrix costs more to compute than to receive.
const SharedGramDim = 192

func (d *gramDictionary[T]) makeGram(threads int, group *consensus.Group) error {
	shares := group != nil && group.Size() >= 3 && d.dim >= SharedGramDim
	if shares && d.fewestThreads == 0 {
		most := []float64{-float64(threads)}
		if err := group.Max(most); err != nil {
			return err
		}
		d.fewestThreads = int(-most[0])
	}
	if !shares || d.dim < SharedGramDim*d.fewestThreads {
		d.computeTiles(threads)
		return nil
	}
	rows := min(kernel.Width[T](d.atoms), d.tiledSide()/(2*tileSide)*tileSide+tileSide)
	lo, hi := group.Share(rows)
	d.computeFolded(lo, hi, threads)
	err := consensus.AllGather(group, nil, d.gram[:rows*d.width], rows)
	d.unfold(threads)
	return err
}

func (d *gramDictionary[T]) computeTiles(threads int) {
	parallel.Do(threads, len(d.tiles), func(_, i int) {
		t := d.tiles[i]
		d.computeTile(t.top, t.left, t)
		d.finishTile(t)
	})
}

// Ranks share that work in a folded form, which needs no memory of its own. The tiles of the
// matrix's lower half lie in the upper half, left of the diagonal, where there is just room.

// tiledSide is the matrix's side, rounded up to whole tiles.
func (d *gramDictionary[T]) tiledSide() int { return d.tiles[len(d.tiles)-1].top + tileSide }

// folded is where a tile lies in the folded form.
func (d *gramDictionary[T]) folded(t tile) (top, left int) {
	if 2*t.top <= d.tiledSide() {
		return t.top, t.left
	}
	return d.tiledSide() - t.top, t.left - t.top
}

// computeFolded fills the rows of the folded form from lo up to hi.
func (d *gramDictionary[T]) computeFolded(lo, hi, threads int) {
	parallel.Do(threads, len(d.tiles), func(_, i int) {
		t := d.tiles[i]
		top, left := d.folded(t)
		if from, to := max(lo, top), min(hi, top+t.rows); from < to {
			d.computeTile(from, left, tile{t.top + from - top, t.left, to - from, t.columns})
		}
	})
}

// unfold makes the Gram matrix from the whole folded form.
func (d *gramDictionary[T]) unfold(threads int) {
	// The tiles that are out of place go first, since the mirrors of the others overwrite them.
	for _, outOfPlace := range []bool{true, false} {
		parallel.Do(threads, len(d.tiles), func(_, i int) {
			t := d.tiles[i]
			top, left := d.folded(t)
			if outOfPlace != (top != t.top) {
				return
			}
			for row := 0; outOfPlace && row < t.rows; row++ {
				copy(d.gramRow(t.top + row)[t.left:], d.gramRow(top + row)[left:][:t.columns])
			}
			d.finishTile(t)
		})
	}
}

// computeTile puts a tile's numbers at the given place.
func (d *gramDictionary[T]) computeTile(top, left int, t tile) {
	d.packed.Correlate(d.gram[top*d.width+left:], d.width, d.unit[t.top*d.dim:][:t.rows*d.dim], t.left, t.left+t.columns)
}

// finishTile writes all that follows from a tile while that is in the cache.
func (d *gramDictionary[T]) finishTile(t tile) {
	if t.top == t.left {
		for k := t.top; k < min(t.top+t.rows, d.atoms); k++ {
			d.gramRow(k)[k] = 1
		}
	} else {
		kernel.Transpose(d.gram[t.left*d.width+t.top:], d.width, d.gram[t.top*d.width+t.left:], d.width, t.rows, t.columns)
	}
	if d.coarse != nil {
		d.coarse.Update(t.top, t.left, t.rows, t.columns)
		d.coarse.Update(t.left, t.top, t.columns, t.rows)
	}
}

func (d *gramDictionary[T]) coarseGram() *kernel.Coarse[T] {
	d.makeCoarse.Do(func() {
		d.coarse = kernel.NewCoarse(d.gram, d.width)
		if d.gram[0] != 0 { // it has been computed
			d.coarse.Update(0, 0, d.width, d.width)
		}
	})
	return d.coarse
}

func (d *gramDictionary[T]) Cosines(lo, hi, threads int, visit func(k, first int, cosines []T) T) {
	const task = 4
	d.withRows(d.atoms, func() {
		parallel.Do(threads, (hi-lo+task-1)/task, func(_, i int) {
			for k := lo + i*task; k < min(hi, lo+(i+1)*task); k++ {
				visit(k, 0, d.gramRow(k)[:d.atoms])
			}
		})
	})
}

func (d *gramDictionary[T]) gramRow(k int) []T { return d.gram[k*d.width:][:d.width] }
