package denoise

import (
	"math"
	"slices"

	"example.com/cksvd/engine/geometry"
)

// A hotRule says which pixels are hot or dead: those that stand out alone, without the wings that optics give a point.
type hotRule struct {
	// A pixel must stand out by so many σ, plus so many times the spread of those around it.
	sigmas, spreads float32
	// cluster is how many may touch. With 0 none is hot.
	cluster int
	// A neighbour is of the cluster from this share of the pixel's height on.
	alike float32
}

var (
	// A picture has few points that could pass for rareHot. Where those are many, the sensor has
	// faults, of which some are faint and some touch by chance.
	rareHot   = hotRule{6, 4, 1, 0.5}
	commonHot = hotRule{3, 0.8, 3, 0.7}
)

// commonShare is the share of the values that must be rareHot for commonHot to hold.
const commonShare = 1.0 / 4000

// find returns the indices of the hot and dead values of whitened channels.
func (r hotRule) find(given planes, channels []channel) (hot []int) {
	size := given.size
	if r.cluster == 0 || min(size[1], size[2]) < 5 {
		return nil
	}
	for c := range given.count {
		p, ch := given.plane(c), &channels[c]
		black, white := float32(ch.clip.low), float32(ch.clip.high)
		for row := range (geometry.Box{Size: size}).Rows(size) {
			y := row / size[2] % size[1]
			line := p.pix[row:][:size[2]]
			above, below := p.pix[row+(mirrored(y-1, size[1])-y)*size[2]:], p.pix[row+(mirrored(y+1, size[1])-y)*size[2]:]
			for x, v := range line {
				left, right := mirrored(x-1, size[2]), mirrored(x+1, size[2])
				d := v - (line[left]+line[right]+above[x]+below[x])/4
				if !(d*d > r.sigmas*r.sigmas) {
					continue
				}
				apart, equal := 0, 0
				for _, other := range [...]float32{above[left], above[x], above[right], line[left], line[right], below[left], below[x], below[right]} {
					if (v-other)/d > 1.2-r.alike {
						apart++
					} else if v == other {
						equal++
					}
				}
				// A fault that is stuck at black or white needs less proof.
				stuck := r.cluster > 1 && (v == black || v == white) && equal < 2
				if (stuck || apart > 8-2*r.cluster) && r.holds(p, row+x, stuck) {
					hot = append(hot, c*size.Cells()+row+x)
				}
			}
		}
	}
	return withoutDottedLines(hot, given)
}

// withoutDottedLines leaves out those that lie evenly spaced along a row or a column, as no faults do by chance.
func withoutDottedLines(hot []int, given planes) []int {
	const dots, widest = 6, 12
	size, drawn, isHot := given.size, map[int]bool{}, make(map[int]bool, len(hot))
	for _, i := range hot {
		isHot[i] = true
	}
	for _, first := range hot {
		for axis, stride := range [...]int{1: size[2], 2: 1} {
			room := size[axis] - size.Place(first % size.Cells())[axis]
			for gap := 2; stride > 0 && gap <= widest && (dots-1)*gap < room; gap++ {
				n := 1
				for n < dots && isHot[first+n*gap*stride] && (given.pix[first+n*gap*stride] > given.pix[first+(n*gap-1)*stride]) == (given.pix[first] > given.pix[first+stride]) {
					n++
				}
				for dot := 0; n == dots && dot < dots; dot++ {
					drawn[first+dot*gap*stride] = true
				}
			}
		}
	}
	return slices.DeleteFunc(hot, func(i int) bool { return drawn[i] })
}

// punchHot makes holes of those that find returns.
func (p *Plan) punchHot(given planes) []int {
	hot := p.hot.find(given, p.mixing.channels)
	for _, i := range hot {
		given.pix[i] = float32(math.NaN())
	}
	return hot
}

func mirrored(i, n int) int { return min(max(i, -i), 2*n-2-i) }

func (r hotRule) holds(p planes, pixel int, stuck bool) bool {
	var room [3][125]float32
	sides, near, far, at := room[0][:0], room[1][:0], room[2][:0], p.size.Place(pixel)
	p.around(pixel, 2, func(i int, to [3]int) {
		switch z, y, x := to[0]-at[0], to[1]-at[1], to[2]-at[2]; z*z + y*y + x*x {
		case 1:
			sides = append(sides, p.pix[i])
			fallthrough
		case 2, 3:
			near = append(near, p.pix[i])
		default:
			far = append(far, p.pix[i])
		}
	})
	if len(sides) < 2 || len(far) == 0 {
		return false
	}
	ground := quantile(near, 0.5)
	height := p.pix[pixel] - ground
	size := float32(math.Abs(float64(height)))
	inCluster := func(v float32) bool { return (v-ground)/height > r.alike }
	if near, sides = slices.DeleteFunc(near, inCluster), slices.DeleteFunc(sides, inCluster); len(sides) == 0 || len(near) == 0 {
		return false
	}
	spread := max(quantile(near, 0.85)-quantile(near, 0.15), quantile(far, 0.75)-quantile(far, 0.25))
	slices.Sort(sides)
	wings := ((sides[len(sides)/2]+sides[(len(sides)-1)/2])/2 - quantile(far, 0.5)) / height
	if !((stuck && size > r.sigmas || size > max(r.sigmas+r.spreads*spread, 4.5)) && (wings < 0.05+1/size || p.leastWing(pixel, height) < 0.05-1/size)) {
		return false
	}
	cluster := []int{pixel}
	for n := 0; n < len(cluster) && len(cluster) <= r.cluster; n++ {
		p.around(cluster[n], 1, func(i int, _ [3]int) {
			if inCluster(p.pix[i]) && !slices.Contains(cluster, i) {
				cluster = append(cluster, i)
			}
		})
	}
	return len(cluster) <= r.cluster && (r.cluster > 1 || !p.isInk(pixel, size))
}

// isInk reports whether strokes nearby have a pixel's level, as letters have that of a full stop.
func (p planes) isInk(pixel int, height float32) bool {
	const reach, fewest = 7, 5
	alike, page := 0, p.size.Place(pixel)[0]
	p.around(pixel, reach, func(i int, at [3]int) {
		if d := p.pix[i] - p.pix[pixel]; at[0] == page && max(d, -d) < height/8 {
			alike++
		}
	})
	return alike >= fewest
}

// leastWing is how far a pixel's neighbours stand out from theirs, as a share of a height, in the direction in
// which that is least. Along an edge it is 0.
func (p planes) leastWing(pixel int, height float32) float32 {
	at, least := p.size.Place(pixel), float32(math.Inf(1))
	for _, step := range [][2]int{{0, 1}, {1, 0}} {
		value := func(n int) float32 {
			return p.pix[p.size.Index([3]int{at[0], mirrored(at[1]+n*step[0], p.size[1]), mirrored(at[2]+n*step[1], p.size[2])})]
		}
		if wing := (value(-1) + value(1) - value(-2) - value(2)) / 2 / height; wing < least {
			least = max(wing, -wing)
		}
	}
	return least
}

// around visits the other pixels within a distance along each axis, but for holes.
func (p planes) around(pixel, distance int, visit func(i int, at [3]int)) {
	b := geometry.Box{At: p.size.Place(pixel), Size: geometry.Size{1, 1, 1}}.Grown(geometry.Size{distance, distance, distance}, p.size)
	for row := range b.Rows(p.size) {
		for at, i := p.size.Place(row), row; i < row+b.Size[2]; at[2], i = at[2]+1, i+1 {
			if i != pixel && !isNaN(p.pix[i]) {
				visit(i, at)
			}
		}
	}
}
