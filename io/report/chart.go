package report

import (
	"html/template"
	"image/color"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// maxPoints keeps the page of a very long run small.
const maxPoints = 1000

var (
	blue   = color.RGBA{0x1f, 0x5f, 0xa8, 0xff}
	orange = color.RGBA{0xd9, 0x6c, 0x0b, 0xff}
)

func newChart(xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	for _, style := range []*draw.TextStyle{&p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label, &p.Legend.TextStyle} {
		style.Font.Variant, style.Font.Size = "Sans", 10
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = shortTicks{}, shortTicks{}
	p.Legend.Top, p.Legend.Padding = true, 4
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{0xe4}
	p.Add(grid)
	return p
}

// shortTicks labels numbers of any size in a few characters.
type shortTicks struct{}

func (shortTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	for _, tick := range (plot.DefaultTicks{}).Ticks(low, high) {
		if !tick.IsMinor() {
			ticks = append(ticks, plot.Tick{Value: tick.Value, Label: strconv.FormatFloat(tick.Value, 'g', 6, 64)})
		}
	}
	return ticks
}

// points pairs y with x, or with 1, 2, … if x is nil. It leaves out what is not
// finite, and of very many points it keeps evenly spaced ones and the last.
func points(x, y []float64) plotter.XYs {
	var all, kept plotter.XYs
	for i, v := range y {
		point := plotter.XY{X: float64(i + 1), Y: v}
		if x != nil {
			point.X = x[i]
		}
		if isFinite(point.X) && isFinite(point.Y) {
			all = append(all, point)
		}
	}
	for i, point := range all {
		if i%(len(all)/maxPoints+1) == 0 || i == len(all)-1 {
			kept = append(kept, point)
		}
	}
	return kept
}

// inline is safe as HTML because no text in a chart comes from a file.
func inline(p *plot.Plot) (template.HTML, error) {
	canvas := vgsvg.New(380, 230)
	p.Draw(draw.Crop(draw.New(canvas), 0, -4, 2, -4))
	var file strings.Builder
	if _, err := canvas.WriteTo(&file); err != nil {
		return "", err
	}
	_, drawing, _ := strings.Cut(file.String(), "<g")
	return template.HTML(`<svg viewBox="0 0 380 230" role="img"><g` + drawing), nil
}

// lineStyle is the look of every curve.
func lineStyle(c color.Color) draw.LineStyle { return draw.LineStyle{Color: c, Width: vg.Points(1.3)} }
