package denoise

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
)

// A Size is a depth, rows and columns. An image has a depth of 1, and a signal also has 1 row.
type Size [3]int

func (s Size) cells() int { return s[0] * s[1] * s[2] }

// String gives the width first, as pictures are spoken of, and leaves out a depth of 1.
func (s Size) String() string {
	if s[0] == 1 {
		return fmt.Sprintf("%d × %d", s[2], s[1])
	}
	return fmt.Sprintf("%d × %d × %d", s[2], s[1], s[0])
}

// within shortens the sides that are longer than those of limit.
func (s Size) within(limit Size) Size {
	return Size{min(s[0], limit[0]), min(s[1], limit[1]), min(s[2], limit[2])}
}

// corners is the number of places for a window along each axis.
func (s Size) corners(window Size) Size {
	return Size{s[0] - window[0] + 1, s[1] - window[1] + 1, s[2] - window[2] + 1}
}

func (s Size) index(at [3]int) int { return (at[0]*s[1]+at[1])*s[2] + at[2] }

func (s Size) place(index int) [3]int {
	return [3]int{index / s[2] / s[1], index / s[2] % s[1], index % s[2]}
}

// axes is 1 for a signal, 2 for an image and 3 for a volume.
func (s Size) axes() int {
	switch {
	case s[0] > 1:
		return 3
	case s[1] > 1:
		return 2
	}
	return 1
}

// A Box is a part of a Volume.
type Box struct {
	At   [3]int
	Size Size
}

// rows yields the index of the first pixel of each of the box's rows, in a whole of that size.
func (b Box) rows(whole Size) iter.Seq[int] {
	return func(yield func(int) bool) {
		for z := range b.Size[0] {
			for y := range b.Size[1] {
				if !yield(whole.index([3]int{b.At[0] + z, b.At[1] + y, b.At[2]})) {
					return
				}
			}
		}
	}
}

// A Volume is a signal, an image or a volume that is read a box at a time.
type Volume struct {
	Size     Size
	Channels int
	// Read gives values by depth, row, column, then channel. NaN is a missing value.
	Read func(b Box, values []float64) error
}

// A piece is a box of a Volume, in memory.
type piece struct {
	size     Size
	channels int
	values   []float64
}

func (v Volume) read(b Box) (piece, error) {
	p := piece{b.Size, v.Channels, make([]float64, b.Size.cells()*v.Channels)}
	return p, v.Read(b, p.values)
}

// crop overwrites the piece with a box of it.
func (p piece) crop(b Box) []float64 {
	kept := p.values[:0]
	for row := range b.rows(p.size) {
		kept = append(kept, p.values[row*p.channels:][:b.Size[2]*p.channels]...)
	}
	return kept
}

// tilePixels bounds a tile: to a few seconds of one core, and to about 100 MB.
func (v Volume) tilePixels() int { return max(min(1<<21, 3<<21/v.Channels), 1<<10) }

// Tiles divides the volume into boxes of bounded size, which [Plan.Restore] takes one at a time.
// They depend on nothing but its size and channels.
func (v Volume) Tiles() []Box { return divide(v.Size, v.tilePixels()) }

// divide cuts a whole into boxes that are as near to cubes as can be, with at most so many pixels.
func divide(whole Size, pixels int) []Box {
	counts, largest := Size{1, 1, 1}, whole
	for largest.cells() > pixels {
		axis := slices.Index(largest[:], slices.Max(largest[:]))
		counts[axis]++
		largest[axis] = (whole[axis] + counts[axis] - 1) / counts[axis]
	}
	boxes := make([]Box, counts.cells())
	for i := range boxes {
		for axis, n := range counts.place(i) {
			boxes[i].At[axis] = n * whole[axis] / counts[axis]
			boxes[i].Size[axis] = (n+1)*whole[axis]/counts[axis] - boxes[i].At[axis]
		}
	}
	return boxes
}

// grown is the box with a margin on every side, as far as the whole reaches.
func (b Box) grown(margin, whole Size) Box {
	for axis := range 3 {
		end := min(b.At[axis]+b.Size[axis]+margin[axis], whole[axis])
		b.At[axis] = max(b.At[axis]-margin[axis], 0)
		b.Size[axis] = end - b.At[axis]
	}
	return b
}

// sample reads about so many pixels: the whole volume if it has no more, or else
// boxes from all over it, each with room for many patches.
func (v Volume) sample(pixels int, patch Size, seed uint64) ([]piece, error) {
	if v.Size.cells() <= pixels {
		whole, err := v.read(Box{Size: v.Size})
		return []piece{whole}, err
	}
	const mostBoxes = 64
	size := Size{2 * patch[0], 2 * patch[1], 2 * patch[2]}.within(v.Size)
	for size.cells() < pixels/mostBoxes {
		size = Size{size[0] + 1, size[1] + 1, size[2] + 1}.within(v.Size)
	}
	count := max(1, pixels/size.cells())
	strata := divide(v.Size.corners(size), max(1, v.Size.corners(size).cells()/count))
	random := rand.New(rand.NewPCG(seed, 1))
	random.Shuffle(len(strata), func(i, j int) { strata[i], strata[j] = strata[j], strata[i] })
	pieces := make([]piece, min(count, len(strata)))
	for i := range pieces {
		b := Box{strata[i].At, size}
		for axis, room := range strata[i].Size {
			b.At[axis] += random.IntN(room)
		}
		var err error
		if pieces[i], err = v.read(b); err != nil {
			return nil, err
		}
	}
	return pieces, nil
}
