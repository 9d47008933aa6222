package denoise

import (
	"math/rand/v2"
	"slices"

	"example.com/cksvd/engine/geometry"
)

// A Volume is a signal, an image or a volume that is read a box at a time.
type Volume struct {
	Size     geometry.Size
	Channels int
	// Read gives values by depth, row, column, then channel. NaN is a missing value.
	Read func(b geometry.Box, values []float64) error
}

// A piece is a box of a Volume, in memory.
type piece struct {
	size     geometry.Size
	channels int
	values   []float64
}

func (v Volume) read(b geometry.Box) (piece, error) {
	p := piece{b.Size, v.Channels, make([]float64, b.Size.Cells()*v.Channels)}
	return p, v.Read(b, p.values)
}

// crop overwrites the piece with a box of it.
func (p piece) crop(b geometry.Box) []float64 {
	kept := p.values[:0]
	for row := range b.Rows(p.size) {
		kept = append(kept, p.values[row*p.channels:][:b.Size[2]*p.channels]...)
	}
	return kept
}

// tilePixels bounds a tile: to a few seconds of one core, and to about 100 MB.
func (v Volume) tilePixels() int { return max(min(1<<21, 3<<21/v.Channels), 1<<10) }

// Tiles divides the volume into boxes of bounded size, which [Plan.Restore] takes one at a time.
// They depend on nothing but its size and channels.
func (v Volume) Tiles() []geometry.Box { return divide(v.Size, v.tilePixels()) }

// divide cuts a whole into boxes that are as near to cubes as can be, with at most so many pixels.
func divide(whole geometry.Size, pixels int) []geometry.Box {
	counts, largest := geometry.Size{1, 1, 1}, whole
	for largest.Cells() > pixels {
		axis := slices.Index(largest[:], slices.Max(largest[:]))
		counts[axis]++
		largest[axis] = (whole[axis] + counts[axis] - 1) / counts[axis]
	}
	return split(whole, counts)
}

// split cuts a whole into so many boxes along each axis.
func split(whole, counts geometry.Size) []geometry.Box {
	boxes := make([]geometry.Box, counts.Cells())
	for i := range boxes {
		for axis, n := range counts.Place(i) {
			boxes[i].At[axis] = n * whole[axis] / counts[axis]
			boxes[i].Size[axis] = (n+1)*whole[axis]/counts[axis] - boxes[i].At[axis]
		}
	}
	return boxes
}

// sample reads about so many pixels: the whole volume if it has no more, or else
// boxes from all over it, each with room for many patches.
func (v Volume) sample(pixels int, patch geometry.Size, seed uint64) ([]piece, error) {
	if v.Size.Cells() <= pixels {
		whole, err := v.read(geometry.Box{Size: v.Size})
		return []piece{whole}, err
	}
	const mostBoxes = 64
	size := geometry.Size{2 * patch[0], 2 * patch[1], 2 * patch[2]}.Within(v.Size)
	for size.Cells() < pixels/mostBoxes {
		size = geometry.Size{size[0] + 1, size[1] + 1, size[2] + 1}.Within(v.Size)
	}
	count := max(1, pixels/size.Cells())
	strata := divide(v.Size.Corners(size), max(1, v.Size.Corners(size).Cells()/count))
	random := rand.New(rand.NewPCG(seed, 1))
	random.Shuffle(len(strata), func(i, j int) { strata[i], strata[j] = strata[j], strata[i] })
	pieces := make([]piece, min(count, len(strata)))
	for i := range pieces {
		b := geometry.Box{At: strata[i].At, Size: size}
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
