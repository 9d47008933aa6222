package report

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/png"
	"math"
	"slices"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
)

const (
	maxAtomsDrawn = 4096
	examplesShown = 8
)

type drawing struct {
	Source  template.URL
	Caption string
}

// gallery is drawings of one shape.
type gallery struct {
	Drawings      []drawing
	Width, Height int  // on the page
	AsTiles       bool // and not curves
	Slices        bool // a drawing has several panels
	Omitted       int

	painter images.Painter
	encoder png.Encoder
	buffer  *png.EncoderBuffer
}

func newGallery(m *ckio.Model) *gallery {
	const panelPixels, mostPixels = 48, 400
	g := &gallery{AsTiles: images.IsPicture(m.Dim, m.Patch.Shape), painter: images.NewPainter(m.Dim, m.Patch.Shape, 1)}
	g.encoder.BufferPool, g.Width, g.Height = g, g.painter.Size.X/2, g.painter.Size.Y/2
	if sides, _, _ := m.Patch.Sides(); g.AsTiles {
		g.Slices = g.painter.Size != image.Pt(sides[2], sides[1])
		zoom := max(min(panelPixels/min(sides[1], sides[2]), mostPixels/2/g.painter.Size.X), 1)
		if g.Width, g.Height = zoom*g.painter.Size.X, zoom*g.painter.Size.Y; g.Slices { // drawn large, for thin gaps
			g.painter = images.NewPainter(m.Dim, m.Patch.Shape, zoom)
			g.Width, g.Height = g.painter.Size.X, g.painter.Size.Y
		}
	}
	return g
}

// Get and Put let thousands of small pictures share one compressor.
func (g *gallery) Get() *png.EncoderBuffer  { return g.buffer }
func (g *gallery) Put(b *png.EncoderBuffer) { g.buffer = b }

func (g *gallery) add(values []float64, low, high float64, caption string) {
	tile := image.NewRGBA(image.Rectangle{Max: g.painter.Size})
	g.painter.Paint(tile, values, low, high)
	var file bytes.Buffer
	_ = g.encoder.Encode(&file, tile) // memory takes any picture
	g.Drawings = append(g.Drawings, drawing{template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())), caption})
}

func drawAtoms(m *ckio.Model) *gallery {
	g := newGallery(m)
	g.Omitted = max(m.Atoms-maxAtomsDrawn, 0)
	for k := range m.Atoms - g.Omitted {
		atom := m.D[k*m.Dim:][:m.Dim]
		largest := images.Magnitude(atom)
		g.add(atom, -largest, largest, fmt.Sprint(k))
	}
	return g
}

// Trial is some samples, and what a model makes of them.
type Trial struct {
	Samples, Rebuilt []float64 // rows; a missing cell of a sample is NaN
	NonZeros         int64
}

type trialPart struct {
	Samples           int
	Relative, Entries float64 // ‖Y − rebuilt‖ over ‖Y‖, and the non-zeros of a code
	Given, Rebuilt    *gallery
}

// squares sums over the cells that the samples have.
func squares(samples, rebuilt []float64) (energy, residual float64) {
	for i, y := range samples {
		if !math.IsNaN(y) {
			energy, residual = energy+y*y, residual+(y-rebuilt[i])*(y-rebuilt[i])
		}
	}
	return energy, residual
}

func describeTrial(t *Trial, m *ckio.Model) *trialPart {
	if t == nil {
		return nil
	}
	row := func(of []float64, i int) []float64 { return of[i*m.Dim:][:m.Dim] }
	part := &trialPart{Samples: len(t.Samples) / m.Dim, Given: newGallery(m), Rebuilt: newGallery(m)}
	energy, residual := squares(t.Samples, t.Rebuilt)
	part.Relative, part.Entries = math.Sqrt(residual/cmp.Or(energy, 1)), float64(t.NonZeros)/float64(part.Samples)

	// The examples go by the samples alone, so they are the same for every model, and none is chosen for its fit.
	energies, order := make([]float64, part.Samples), []int(nil)
	for i := range energies {
		if energies[i], _ = squares(row(t.Samples, i), row(t.Rebuilt, i)); energies[i] > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(energies[b], energies[a]) })
	shown := min(examplesShown, len(order))
	for place := range shown {
		i := order[(2*place+1)*len(order)/(2*shown)]
		sample, rebuilt := row(t.Samples, i), row(t.Rebuilt, i)
		low, high := math.Inf(1), math.Inf(-1)
		for _, v := range sample {
			if !math.IsNaN(v) {
				low, high = min(low, v), max(high, v)
			}
		}
		margin := cmp.Or(high-low, math.Abs(high)) / 10
		_, residual := squares(sample, rebuilt)
		part.Given.add(sample, low-margin, high+margin, "sample")
		part.Rebuilt.add(rebuilt, low-margin, high+margin, fmt.Sprintf("%.1f%%", 100*math.Sqrt(residual/energies[i])))
	}
	return part
}
