package images

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/raster"
)

// grid is where the patches of one image lie. They are numbered by frame, channel, depth, row and column.
// Ordered shards and their codes record it, so that the image can be made again.
type grid struct {
	Image    raster.Info   `json:"image"`
	Sides    geometry.Size `json:"sides"`
	Steps    geometry.Size `json:"steps"`
	Channels int           `json:"channels"` // of a patch
	// Flush adds a last patch along each axis where the steps leave pixels over, flush with the edge.
	Flush  bool   `json:"flush"`
	Source []byte `json:"source"` // the file's absolute path, which no output may replace
}

// parse reports whether a record is of a grid that covers its image.
func (g *grid) parse(layout []byte) bool {
	return json.Unmarshal(layout, g) == nil && g.Image.Check() == nil && g.Flush && g.Image.Size.Holds(g.Sides) && g.Sides.Holds(g.Steps) &&
		slices.Min(g.Steps[:]) > 0 && g.Channels > 0 && (g.Channels == 1 || g.Image.Channels == 1 || g.Channels == g.Image.Channels)
}

func (g *grid) dim() int { return g.Sides.Cells() * g.Channels }

// white is the level that is 1 in a patch.
func (g *grid) white() float64 { return cmp.Or(g.Image.White(), 1) }

func (g *grid) isLuma() bool { return g.Channels == 1 && g.Image.Channels == 3 && g.Image.RGB }

// layers counts the channels that are cut one by one, or is 1.
func (g *grid) layers() int {
	if g.Channels == 1 && !g.isLuma() {
		return g.Image.Channels
	}
	return 1
}

// along counts the patches along an axis.
func (g *grid) along(axis int) int {
	spare := g.Image.Size[axis] - g.Sides[axis]
	if spare%g.Steps[axis] != 0 && g.Flush {
		return spare/g.Steps[axis] + 2
	}
	return spare/g.Steps[axis] + 1
}

// start is the first pixel of the i-th patch along an axis.
func (g *grid) start(axis, i int) int { return min(i*g.Steps[axis], g.Image.Size[axis]-g.Sides[axis]) }

// over gives the patches along an axis, from first up to end, that touch n pixels from at.
func (g *grid) over(axis, at, n int) (first, end int) {
	first = max(at-g.Sides[axis]+g.Steps[axis], 0) / g.Steps[axis]
	if end = (at+n-1)/g.Steps[axis] + 1; at+n > g.Image.Size[axis]-g.Sides[axis] {
		end = g.along(axis)
	}
	return first, end
}

func (g *grid) patches() int64 {
	return int64(g.Image.Frames*g.layers()) * int64(g.along(0)) * int64(g.along(1)) * int64(g.along(2))
}

// spot is a patch's place in the grid.
type spot struct {
	frame, layer int
	at           [3]int
}

func (g *grid) number(s spot) int64 {
	n := int64(s.frame*g.layers() + s.layer)
	for axis, i := range s.at {
		n = n*int64(g.along(axis)) + int64(i)
	}
	return n
}

func (g *grid) spot(number int64) (s spot) {
	for axis := 2; axis >= 0; axis-- {
		along := int64(g.along(axis))
		s.at[axis], number = int(number%along), number/along
	}
	s.frame, s.layer = int(number)/g.layers(), int(number)%g.layers()
	return s
}

// spots gives the places of n patches from first.
func (g *grid) spots(first int64, n int) iter.Seq[spot] {
	return func(yield func(spot) bool) {
		s, across := g.spot(first), g.along(2)
		for i := 1; i <= n && yield(s); i++ {
			if s.at[2]++; s.at[2] == across {
				s = g.spot(first + int64(i))
			}
		}
	}
}

// band is patches with successive numbers that are cut from one box: whole rows of the grid, or a part of one.
type band struct {
	spot          // the first
	rows, columns int
}

// bandValues bounds the box of a band.
const bandValues = 1 << 18

func (b band) patches() int64 { return int64(b.rows * b.columns) }

// bandAt gives the one that has a patch, where the grid is divided into bands of at most so many.
func (g *grid) bandAt(number int64, most int) band {
	across, depth := g.along(2), g.Sides[0]*max(g.Image.Channels, g.Channels)
	widest := min(most, across, bandValues/(depth*g.Sides[1])/g.Steps[2]+1)
	b := band{spot: g.spot(number), rows: 1}
	b.at[2] -= b.at[2] % widest
	if b.columns = min(widest, across-b.at[2]); widest == across {
		tallest := min(most/across, bandValues/depth/g.Image.Size[2]/g.Steps[1]+1)
		b.at[1] -= b.at[1] % tallest
		b.rows = min(tallest, g.along(1)-b.at[1])
	}
	return b
}

// bands gives those that begin among the patches from first up to end.
func (g *grid) bands(first, end int64, most int) iter.Seq[band] {
	return func(yield func(band) bool) {
		for next := max(first, 0); next < min(end, g.patches()); {
			b := g.bandAt(next, most)
			if g.number(b.spot) == next && !yield(b) {
				return
			}
			next = g.number(b.spot) + b.patches()
		}
	}
}

func (g *grid) box(b band) geometry.Box {
	box := geometry.Box{Frame: b.frame}
	for axis, count := range [3]int{1, b.rows, b.columns} {
		box.At[axis] = g.start(axis, b.at[axis])
		box.Size[axis] = g.start(axis, b.at[axis]+count-1) + g.Sides[axis] - box.At[axis]
	}
	return box
}
