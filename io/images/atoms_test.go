package images

import (
	"image"
	"image/color"
	"testing"
)

func TestMosaicTiles(t *testing.T) {
	D := make([]float64, 3*12)
	D[12+3*1+0], D[12+3*2+2] = 0.5, -0.5 // in atom 1, red at the top right and less blue at the bottom left
	m := Mosaic(D, 12, []int{2, 2, 3})
	cell := (m.Bounds().Dx() - gutter) / 2
	for at, want := range map[image.Point]color.RGBA{
		{0, 0}: {128, 128, 128, 255}, {3, 0}: {255, 128, 128, 255}, {2, 1}: {128, 128, 0, 255}, {3, 3}: {255, 255, 255, 255},
	} {
		if got := m.At(at.X*cell/2+cell/4, at.Y*cell/2+cell/4); got != want {
			t.Errorf("pixel %v of the mosaic is %v, want %v", at, got, want)
		}
	}
}

func TestABlockIsDrawnSliceBySlice(t *testing.T) {
	p, atom := NewPainter(12, []int{3, 2, 2, 1}, 1), make([]float64, 12)
	atom[4+1], atom[8+2] = 1, -1 // top right of the second slice, and bottom left of the third
	tile := image.NewRGBA(image.Rectangle{Max: p.Size})
	p.Paint(tile, atom, -1, 1)
	if p.Size != image.Pt(8, 2) || tile.RGBAAt(4, 0).R != 255 || tile.RGBAAt(6, 1).R != 0 || tile.RGBAAt(0, 0).R != 128 || tile.RGBAAt(2, 0).A != 0 {
		t.Errorf("a drawing of %v: %v", p.Size, tile.Pix)
	}
}

func TestCurvesKeepASpike(t *testing.T) {
	for _, dim := range []int{1, 2, 64, 5000} {
		atom := make([]float64, dim)
		atom[dim/2] = 3
		m := Mosaic(atom, dim, nil).(*image.RGBA)
		inked := func(y int) bool {
			for x := range m.Rect.Dx() {
				if c := m.RGBAAt(x, y); c.B > c.R {
					return true
				}
			}
			return false
		}
		if !inked(gutter+1) || inked(m.Rect.Dy()*3/4) {
			t.Errorf("dim %d: the curve does not reach the top, or goes below zero", dim)
		}
	}
}
