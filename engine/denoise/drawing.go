package denoise

import (
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/geometry"
)

// The highest frequencies of a picture without noise, such as a phantom, are those of its edges.
// This file tells the two apart: noise leaves no area of one value.

// usable are the blocks to measure the noise in. There are none in a picture without noise.
func (all blocks) usable() []block {
	busy, isSparse := slices.Concat(all.whole, all.edged), func(b block) bool { return b.sparse }
	sparse, specked := howMany(busy, isSparse), howMany(busy, func(b block) bool { return b.specked })
	if 10*specked < sparse { // these are fine lines, and not a few counts
		all.whole, all.edged = slices.DeleteFunc(slices.Clone(all.whole), isSparse), slices.DeleteFunc(slices.Clone(all.edged), isSparse)
		all.drawn += sparse
	}
	noisy, list := len(all.whole)+len(all.edged), all.whole
	if len(list) < len(all.edged)/10 {
		list = slices.Concat(all.whole, all.edged)
	}
	// A drawing's few busy blocks hold its corners. Noise within a mask gives more, and they are white.
	if flat := all.constant + all.drawn; 3*flat > noisy && len(list) > 0 && (noisy < all.drawn/4 || !anyWhite(list)) {
		return nil
	}
	return list
}

// whiteRatio is what middle/fine stays below in six of seven blocks of white noise.
const whiteRatio = 1.6

func (b block) isWhite() bool { return b.middle < whiteRatio*b.fine[0] }

// anyWhite reports whether more blocks are white than chance makes so in a picture without noise.
func anyWhite(list []block) bool { return 50*howMany(list, block.isWhite) >= len(list) }

func howMany[T any](list []T, is func(T) bool) (n int) {
	for _, item := range list {
		if is(item) {
			n++
		}
	}
	return n
}

// specks reports whether most of a block has one value, and if so, whether that surrounds a single pixel of another.
func specks(patch []float64, w geometry.Size) (sparse, specked bool) {
	ground, lead := 0.0, 0
	for _, v := range patch { // Boyer and Moore's vote
		if lead == 0 {
			ground = v
		}
		if lead--; v == ground {
			lead += 2
		}
	}
	others := func(b geometry.Box) (n int) {
		for row := range b.Rows(w) {
			n += howMany(patch[row:][:b.Size[2]], func(v float64) bool { return v != ground })
		}
		return n
	}
	if 2*others(geometry.Box{Size: w}) >= len(patch) {
		return false, false
	}
	for i, v := range patch {
		if v == ground {
			continue
		}
		around := geometry.Box{At: w.Place(i), Size: geometry.Size{1, 1, 1}}.Grown(geometry.Size{0, 1, 1}, w)
		if around.Size == (geometry.Size{1, 3, 3}).Within(w) && others(around) == 1 {
			return true, true
		}
	}
	return true, false
}

// changes are the shares of neighbours, and of pixels half a block apart, that differ. With noise they are alike.
func changes(patch []float64, w geometry.Size) (near, far float64) {
	differing := func(down, across int) (differ, pairs int) {
		for y := range w[1] - down {
			other := patch[(y+down)*w[2]+across:]
			for x, v := range patch[y*w[2]:][:w[2]-across] {
				if v != other[x] {
					differ++
				}
			}
		}
		return differ, (w[1] - down) * (w[2] - across)
	}
	share := func(down, across int) float64 {
		a, ofA := differing(down, 0)
		b, ofB := differing(0, across)
		return float64(a+b) / float64(ofA+ofB)
	}
	return share(1, 1), share((w[1]+1)/2, (w[2]+1)/2)
}

func hasConstantEdge[T blas.Float](patch []T, w geometry.Size) bool {
	constant := func(first, step, n int) bool {
		for i := range n {
			if patch[first+i*step] != patch[first] {
				return false
			}
		}
		return n > 1
	}
	height, width := w[1], w[2]
	return constant(0, 1, width) || constant(len(patch)-width, 1, width) ||
		constant(0, width, height) || constant(width-1, width, height)
}
