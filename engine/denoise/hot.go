package denoise

import (
	"math"
	"slices"

	"example.com/cksvd/engine/geometry"
)

// A speckRule says which pixels stand out alone.
type speckRule struct {
	// A pixel must stand out by so many σ, plus so many times the spread of those around it.
	sigmas, spreads float32
	// cluster is how many may touch.
	cluster int
	// A neighbour is of the cluster from this share of the pixel's height on.
	alike float32
}

var (
	// The plain specks show whether a sensor has faults. If so, some of those are faint, and some touch by chance.
	plainSpecks = speckRule{6, 4, 1, 0.5}
	allSpecks   = speckRule{3, 0.8, 3, 0.7}
)

// find returns the specks of one whitened channel. Those at a stuck level need less proof.
func (r speckRule) find(p planes, known [2]faults) (specks []speck) {
	size := p.size
	if min(size[1], size[2]) < 5 {
		return nil
	}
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
			if stuck := known[side(d)].stuckAt(v) && equal < r.cluster; stuck || apart > 8-2*r.cluster {
				if s, ok := r.measure(p, row+x, stuck); ok {
					specks = append(specks, s)
				}
			}
		}
	}
	return withoutDottedLines(specks, p)
}

// side is 0 for what is dark, and 1 for what is bright.
func side(height float32) int {
	if height > 0 {
		return 1
	}
	return 0
}

// findFaults judges the specks of each channel of a sample.
func (p *Plan) findFaults(boxes []planes) {
	for c := range p.mixing.channels {
		ch := &p.mixing.channels[c]
		var sides [2][]speck
		for _, box := range boxes {
			for _, s := range plainSpecks.find(box.plane(c), [2]faults{}) {
				sides[side(s.height)] = append(sides[side(s.height)], s)
			}
		}
		if len(sides[0])+len(sides[1]) == 0 {
			continue
		}
		t := tonesOf(boxes, c)
		for i := 0; i < len(sides) && len(t.levels) > 0; i++ {
			ch.faults[i] = t.judge(sides[i], p.settings.Hot == "fill")
		}
		p.Noise[ch.index].Specked = ch.faults[0].doubtful || ch.faults[1].doubtful
	}
}

// punchHot makes holes of the hot and dead values of whitened channels, and returns their indices in order.
func (p *Plan) punchHot(given planes) (hot []int) {
	for c := range p.mixing.channels {
		known := p.mixing.channels[c].faults
		if !known[0].any() && !known[1].any() {
			continue
		}
		for _, s := range allSpecks.find(given.plane(c), known) {
			if known[side(s.height)].include(s) {
				hot = append(hot, c*given.size.Cells()+s.at)
			}
		}
	}
	for _, i := range hot {
		given.pix[i] = float32(math.NaN())
	}
	return hot
}

// withoutHot returns a sample with holes for its hot and dead values, and whether it had any.
func (p *Plan) withoutHot(pieces []piece) (sound []piece, found bool) {
	for _, box := range pieces {
		hot, pixels := p.punchHot(p.mixing.whitened(box)), box.size.Cells()
		if len(hot) > 0 {
			box.values, found = slices.Clone(box.values), true
		}
		for _, i := range hot {
			for c, twin := range p.twins {
				if twin == p.mixing.channels[i/pixels].index {
					box.values[i%pixels*box.channels+c] = math.NaN()
				}
			}
		}
		sound = append(sound, box)
	}
	return sound, found
}

// withoutDottedLines leaves out those that lie evenly spaced along a row or a column, as no faults do by chance.
func withoutDottedLines(specks []speck, given planes) []speck {
	const dots, widest = 6, 12
	size, drawn, isHot := given.size, map[int]bool{}, make(map[int]bool, len(specks))
	for _, s := range specks {
		isHot[s.at] = true
	}
	for first := range isHot {
		for axis, stride := range [...]int{1: size[2], 2: 1} {
			room := size[axis] - size.Place(first)[axis]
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
	return slices.DeleteFunc(specks, func(s speck) bool { return drawn[s.at] })
}

func mirrored(i, n int) int { return min(max(i, -i), 2*n-2-i) }

// measure reports false of a pixel that is no speck, or has the wings that optics give a point.
func (r speckRule) measure(p planes, pixel int, stuck bool) (speck, bool) {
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
		return speck{}, false
	}
	ground := quantile(near, 0.5)
	height := p.pix[pixel] - ground
	size := float32(math.Abs(float64(height)))
	inCluster := func(v float32) bool { return (v-ground)/height > r.alike }
	if near, sides = slices.DeleteFunc(near, inCluster), slices.DeleteFunc(sides, inCluster); len(sides) == 0 || len(near) == 0 {
		return speck{}, false
	}
	spread := max(quantile(near, 0.85)-quantile(near, 0.15), quantile(far, 0.75)-quantile(far, 0.25))
	slices.Sort(sides)
	wings := ((sides[len(sides)/2]+sides[(len(sides)-1)/2])/2 - quantile(far, 0.5)) / height
	if !((stuck && size > r.sigmas || size > max(r.sigmas+r.spreads*spread, 4.5)) && (wings < 0.05+1/size || p.leastWing(pixel, height) < 0.05-1/size)) {
		return speck{}, false
	}
	cluster := []int{pixel}
	for n := 0; n < len(cluster) && len(cluster) <= r.cluster; n++ {
		p.around(cluster[n], 1, func(i int, _ [3]int) {
			if inCluster(p.pix[i]) && !slices.Contains(cluster, i) {
				cluster = append(cluster, i)
			}
		})
	}
	found := speck{pixel, p.pix[pixel], height, float32(mean(sides)-mean(far)) * height / size / max(0.56, spread/3)}
	return found, len(cluster) <= r.cluster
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
