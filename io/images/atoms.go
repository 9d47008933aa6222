package images

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	ckio "example.com/cksvd/io"
)

const (
	mosaicSide = 800 // about how many pixels wide a picture of atoms is
	gutter     = 2
)

// Mosaic draws a dictionary, whose atoms are the rows of D, each dim long, in reading order.
// Each is drawn as by a Painter, from minus its largest magnitude to plus that.
func Mosaic(D []float64, dim int, shape []int) image.Image {
	atoms, painter := len(D)/dim, NewPainter(dim, shape, 1)
	columns := int(math.Ceil(math.Sqrt(float64(atoms))))
	if painter.panels > 1 { // keep the whole about square
		columns = int(math.Ceil(math.Sqrt(float64(atoms*painter.Size.Y) / float64(painter.Size.X))))
	}
	if painter.panels > 0 {
		painter = NewPainter(dim, shape, max(1, mosaicSide/(columns*max(painter.Size.X, painter.Size.Y))))
	} else {
		width := min(max(1000/columns, 24), 200)
		painter.Size = image.Pt(width, width/2)
	}
	rows, gap := (atoms+columns-1)/columns, gutter
	if painter.panels > 1 {
		gap = 3 * painter.gap()
	}
	picture := image.NewRGBA(image.Rect(0, 0, gap+columns*(painter.Size.X+gap), gap+rows*(painter.Size.Y+gap)))
	draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)
	for k := range atoms {
		atom, corner := D[k*dim:][:dim], image.Pt(gap+k%columns*(painter.Size.X+gap), gap+k/columns*(painter.Size.Y+gap))
		largest := Magnitude(atom)
		painter.Paint(picture.SubImage(image.Rectangle{Min: corner, Max: corner.Add(painter.Size)}).(*image.RGBA), atom, -largest, largest)
	}
	return picture
}

// Magnitude is the largest size of the values, and above 0.
func Magnitude(values []float64) float64 {
	largest := 0x1p-1000
	for _, v := range values {
		largest = max(largest, math.Abs(v))
	}
	return largest
}

// IsPicture says whether Mosaic draws atoms of this length and shape as tiles.
func IsPicture(dim int, shape []int) bool { return NewPainter(dim, shape, 1).panels > 0 }

// Painter draws samples or atoms of one shape. A patch is a tile. The slices of a block stand side by side, as do
// channels other than red, green and blue. Anything else is a curve, or one for each channel of a signal.
type Painter struct {
	Size image.Point // of a drawing; for curves it may be changed

	sides                  [3]int
	channels, zoom         int
	panels, across, colour int // panels is 0 for curves, and colour counts the channels of one
}

// NewPainter takes a shape as ckio.PatchInfo has it, and ignores one that does not fit dim. Each value gets zoom × zoom pixels.
func NewPainter(dim int, shape []int, zoom int) Painter {
	const mostAcross = 8
	p := Painter{Size: image.Pt(240, 100), channels: 1, zoom: zoom, colour: 1}
	sides, channels, known := ckio.PatchInfo{Shape: shape}.Sides()
	if !known || min(sides[0], sides[1], sides[2], channels) < 1 || float64(sides[0])*float64(sides[1])*float64(sides[2])*float64(channels) != float64(dim) {
		return p
	}
	if sides[1] < 2 || sides[2] < 2 {
		if channels <= len(inks) && channels < dim { // else a spectrum
			p.channels = channels
		}
		return p
	}
	if p.sides, p.channels = sides, channels; channels == 3 {
		p.colour = 3
	}
	p.panels = sides[0] * channels / p.colour
	rows := (p.panels + mostAcross - 1) / mostAcross
	p.across = (p.panels + rows - 1) / rows
	p.Size = image.Pt(p.across*(sides[2]*zoom+p.gap())-p.gap(), rows*(sides[1]*zoom+p.gap())-p.gap())
	return p
}

func (p Painter) gap() int { return (p.zoom + 3) / 4 }

// Paint fills tile, which has p.Size, with values from low, as black or the bottom, to high. Missing values are orange, or a gap in a curve.
func (p Painter) Paint(tile *image.RGBA, values []float64, low, high float64) {
	scaled := make([]float64, len(values)) // from -1 to 1
	toUnit := func(v float64) float64 { return min(max((v-(low/2+high/2))/(high/2-low/2), -1), 1) }
	for i, v := range values {
		scaled[i] = toUnit(v)
	}
	if p.panels == 0 {
		p.paintCurves(tile, scaled, toUnit(0))
		return
	}
	layers, height, width := p.channels/p.colour, p.sides[1]*p.zoom, p.sides[2]*p.zoom
	for panel := range p.panels {
		corner := tile.Rect.Min.Add(image.Pt(panel%p.across*(width+p.gap()), panel/p.across*(height+p.gap())))
		slice := scaled[panel%p.sides[0]*len(scaled)/p.sides[0]:]
		for y := range height {
			for x := range width {
				pixel := slice[(y/p.zoom*p.sides[2]+x/p.zoom)*p.channels+panel/p.sides[0]%layers:][:p.colour]
				level := func(channel int) uint8 { return uint8(128 + 127.5*pixel[channel%p.colour]) }
				c := color.RGBA{level(0), level(1), level(2), 0xff}
				if math.IsNaN(pixel[0] + pixel[p.colour/2] + pixel[p.colour-1]) {
					c = inks[1]
				}
				tile.SetRGBA(corner.X+x, corner.Y+y, c)
			}
		}
	}
}

var inks = [...]color.RGBA{
	{0x1f, 0x5f, 0xa8, 0xff}, {0xd9, 0x6c, 0x0b, 0xff}, {0x3f, 0x9b, 0x6d, 0xff}, {0x8a, 0x5c, 0xb8, 0xff}, {0xc0, 0x39, 0x4b, 0xff}, {0x40, 0x46, 0x4e, 0xff},
}

// paintCurves inks, in each column of pixels, all the values that a curve
// takes there, so that no spike of a long atom is lost between columns.
func (p Painter) paintCurves(tile *image.RGBA, values []float64, zero float64) {
	paper, axis := color.Gray{0xf2}, color.Gray{0xc8}
	draw.Draw(tile, tile.Rect, image.NewUniform(paper), image.Point{}, draw.Src)
	width, height, pen := tile.Rect.Dx(), float64(tile.Rect.Dy()), tile.Rect.Dy()/100
	row := func(v float64) int { return tile.Rect.Min.Y + int(math.Round(1+(1-v)*(height-3)/2)) }
	draw.Draw(tile, image.Rect(tile.Rect.Min.X, row(zero), tile.Rect.Max.X, row(zero)+1), image.NewUniform(axis), image.Point{}, draw.Src)
	last := len(values)/p.channels - 1
	for channel := range p.channels {
		at := func(i int) float64 { return values[min(i, last)*p.channels+channel] }
		between := func(t float64) float64 { return at(int(t)) + (t-math.Floor(t))*(at(int(t)+1)-at(int(t))) }
		for x := range width {
			from, to := float64(x*last)/float64(width), float64((x+1)*last)/float64(width)
			low, high := math.Inf(1), math.Inf(-1)
			reach := func(v float64) {
				if v == v {
					low, high = min(low, v), max(high, v)
				}
			}
			reach(between(from))
			reach(between(to))
			for i := int(math.Ceil(from)); i <= int(to); i++ {
				reach(at(i))
			}
			if left := tile.Rect.Min.X + x; low <= high {
				draw.Draw(tile, image.Rect(left, row(high), left+1+pen, row(low)+1+pen), image.NewUniform(inks[channel]), image.Point{}, draw.Src)
			}
		}
	}
}
