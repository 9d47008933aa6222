package images

import (
	"image"
	"image/color"
	"image/draw"
	"math"
)

const (
	mosaicSide = 800 // about how many pixels wide a picture of atoms is
	gutter     = 2
)

// Mosaic draws a dictionary, whose atoms are the rows of D, each dim long, in
// reading order. Given their shape (rows, columns, and optionally 1 or 3
// channels) it draws them as tiles in which zero is mid-gray; with any other
// shape, or none, as curves. Each atom is scaled by its own largest magnitude.
func Mosaic(D []float64, dim int, shape []int) image.Image {
	atoms := len(D) / dim
	columns := int(math.Ceil(math.Sqrt(float64(atoms))))
	rows := (atoms + columns - 1) / columns
	width := min(max(1000/columns, 24), 200)
	cell, paint := image.Pt(width, width/2), paintCurve
	if IsPicture(dim, shape) {
		zoom := max(1, mosaicSide/(columns*max(shape[0], shape[1])))
		cell = image.Pt(shape[1], shape[0]).Mul(zoom)
		paint = func(tile *image.RGBA, atom []float64) { paintTile(tile, atom, shape, zoom) }
	}
	picture := image.NewRGBA(image.Rect(0, 0, gutter+columns*(cell.X+gutter), gutter+rows*(cell.Y+gutter)))
	draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)
	scaled := make([]float64, dim)
	for k := range atoms {
		corner := image.Pt(gutter+k%columns*(cell.X+gutter), gutter+k/columns*(cell.Y+gutter))
		scaleToUnitRange(scaled, D[k*dim:][:dim])
		paint(picture.SubImage(image.Rectangle{Min: corner, Max: corner.Add(cell)}).(*image.RGBA), scaled)
	}
	return picture
}

// IsPicture says whether Mosaic draws atoms of this length and shape as tiles.
func IsPicture(dim int, shape []int) bool {
	if len(shape) < 2 || len(shape) > 3 || shape[0] < 2 || shape[1] < 2 {
		return false
	}
	channels := 1
	if len(shape) == 3 {
		channels = shape[2]
	}
	return (channels == 1 || channels == 3) && shape[0] <= dim && shape[1] <= dim && shape[0]*shape[1]*channels == dim
}

func scaleToUnitRange(scaled, atom []float64) {
	largest := math.SmallestNonzeroFloat64
	for _, v := range atom {
		largest = max(largest, math.Abs(v))
	}
	for i, v := range atom {
		scaled[i] = v / largest
	}
}

func paintTile(tile *image.RGBA, atom []float64, shape []int, zoom int) {
	channels := len(atom) / (shape[0] * shape[1])
	level := func(pixel, channel int) uint8 { return uint8(128 + 127.5*atom[pixel*channels+channel%channels]) }
	for y := range tile.Rect.Dy() {
		for x := range tile.Rect.Dx() {
			pixel := y/zoom*shape[1] + x/zoom
			tile.SetRGBA(tile.Rect.Min.X+x, tile.Rect.Min.Y+y, color.RGBA{level(pixel, 0), level(pixel, 1), level(pixel, 2), 0xff})
		}
	}
}

// paintCurve inks, in each column of pixels, all the values that the curve
// takes there, so that no spike of a long atom is lost between columns.
func paintCurve(tile *image.RGBA, atom []float64) {
	paper, axis, ink := color.Gray{0xf2}, color.Gray{0xc8}, color.RGBA{0x1f, 0x5f, 0xa8, 0xff}
	draw.Draw(tile, tile.Rect, image.NewUniform(paper), image.Point{}, draw.Src)
	width, height := tile.Rect.Dx(), float64(tile.Rect.Dy())
	row := func(v float64) int { return tile.Rect.Min.Y + int(math.Round(1+(1-v)*(height-3)/2)) }
	last := len(atom) - 1
	between := func(t float64) float64 {
		i := int(t)
		return atom[i] + (t-float64(i))*(atom[min(i+1, last)]-atom[i])
	}
	for x := range width {
		from, to := float64(x*last)/float64(width), float64((x+1)*last)/float64(width)
		low, high := min(between(from), between(to)), max(between(from), between(to))
		for _, v := range atom[int(from)+1 : int(to)+1] {
			low, high = min(low, v), max(high, v)
		}
		tile.Set(tile.Rect.Min.X+x, row(0), axis)
		for y := row(high); y <= row(low); y++ {
			tile.SetRGBA(tile.Rect.Min.X+x, y, ink)
		}
	}
}
