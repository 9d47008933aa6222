package array

// Palette is all reds, then all greens, then all blues, of 16 bits.
type Palette []uint16

// Color gives an entry in 8 bits, since writers differ in how they stretch 8 bits to 16.
func (p Palette) Color(index int) [3]uint8 {
	n := len(p) / 3
	return [3]uint8{uint8(p[index] >> 8), uint8(p[n+index] >> 8), uint8(p[2*n+index] >> 8)}
}

// IsGray reports whether no entry has a hue.
func (p Palette) IsGray() bool {
	for i := range len(p) / 3 {
		if c := p.Color(i); c[0] != c[1] || c[1] != c[2] {
			return false
		}
	}
	return true
}

// IsRamp tells a table that displays the levels of one channel, such as blue or viridis, from the colours of a
// photograph. A ramp is full, and changes by small steps, but for a few that mark black or saturation.
func (p Palette) IsRamp() bool {
	const smallStep, marks = 12, 4
	entries, jumps, changes := len(p)/3, 0, 0
	for i := 1; i < entries; i++ {
		a, b, step := p.Color(i-1), p.Color(i), uint8(0)
		for c := range a {
			step = max(step, max(a[c], b[c])-min(a[c], b[c]))
		}
		if step > smallStep {
			jumps++
		} else if step > 0 {
			changes++
		}
	}
	return entries >= 256 && jumps <= marks && changes >= 64
}
