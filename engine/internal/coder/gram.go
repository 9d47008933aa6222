package coder

import (
	"example.com/cksvd/engine/internal/coder/kernel"
	"example.com/cksvd/engine/internal/parallel"
)

// The Gram matrix is made of square tiles. Those on and above the diagonal are computed,
// each the same way whichever thread or rank takes it, and then mirrored.

const tileSide = 64

type tile struct{ top, left, rows, columns int }

// upperTiles also returns where each tile starts if they are laid end to end, and where the last ends.
func upperTiles(n int) (tiles []tile, starts []int) {
	starts = []int{0}
	for left := 0; left < n; left += tileSide {
		for top := 0; top <= left; top += tileSide {
			t := tile{top, left, min(tileSide, n-top), min(tileSide, n-left)}
			tiles, starts = append(tiles, t), append(starts, starts[len(tiles)]+t.rows*t.columns)
		}
	}
	return tiles, starts
}

// ComputeGram brings the Gram matrix up to date with SetAtoms.
func (d *Dictionary[T]) ComputeGram(threads int) {
	parallel.Do(threads, len(d.tiles), func(_, i int) {
		t := d.tiles[i]
		d.computeTile(d.gram[t.top*d.width+t.left:], d.width, t)
		d.finishTile(t)
	})
}

// HalfGram returns the room in which ranks share the work of ComputeGram: tile i is
// half[starts[i]:starts[i+1]]. Each computes some with ComputeHalfGram, receives the
// others, and calls UnpackHalfGram.
func (d *Dictionary[T]) HalfGram() (half []T, starts []int) {
	if d.half == nil {
		d.half = kernel.Aligned[T](d.starts[len(d.tiles)])
	}
	return d.half, d.starts
}

// ComputeHalfGram fills the tiles of HalfGram from lo up to hi.
func (d *Dictionary[T]) ComputeHalfGram(lo, hi, threads int) {
	half, starts := d.HalfGram()
	parallel.Do(threads, hi-lo, func(_, i int) {
		t := d.tiles[lo+i]
		d.computeTile(half[starts[lo+i]:], t.columns, t)
	})
}

// UnpackHalfGram makes the Gram matrix from a full HalfGram.
func (d *Dictionary[T]) UnpackHalfGram(threads int) {
	parallel.Do(threads, len(d.tiles), func(_, i int) {
		t := d.tiles[i]
		for row := range t.rows {
			copy(d.gramRow(t.top + row)[t.left:], d.half[d.starts[i]+row*t.columns:][:t.columns])
		}
		d.finishTile(t)
	})
}

func (d *Dictionary[T]) computeTile(to []T, stride int, t tile) {
	d.packed.Correlate(to, stride, d.unit[t.top*d.dim:][:t.rows*d.dim], t.left, t.left+t.columns)
}

// finishTile writes all that follows from a tile while that is in the cache.
func (d *Dictionary[T]) finishTile(t tile) {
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

func (d *Dictionary[T]) coarseGram() *kernel.Coarse[T] {
	d.makeCoarse.Do(func() {
		d.coarse = kernel.NewCoarse(d.gram, d.width)
		if d.gram[0] != 0 { // it has been computed
			d.coarse.Update(0, 0, d.width, d.width)
		}
	})
	return d.coarse
}

// GramRow returns the cosines of atom k with every atom. They must not be changed.
func (d *Dictionary[T]) GramRow(k int) []T { return d.gramRow(k)[:d.atoms] }

func (d *Dictionary[T]) gramRow(k int) []T { return d.gram[k*d.width:][:d.width] }
