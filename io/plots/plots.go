// Package plots draws the line charts of select and the theory commands.
package plots

import (
	"image/color"
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"example.com/cksvd/io/store"
)

// A Chart is one panel. Points that its axes cannot show are left out.
type Chart struct {
	Title, X, Y string
	LogX, LogY  bool
	Series      []Series
}

// A Style is how a Series is drawn.
type Style int

// The styles.
const (
	Measured Style = iota // a line with markers
	Dashed
	Dotted
	Area // a filled outline
	Marker
)

// A Series is one entry of a Chart.
type Series struct {
	Name   string // for the legend; may be empty
	Style  Style
	Colour int // an index into the palette
	X, Y   []float64
}

// Add appends a point.
func (s *Series) Add(x, y float64) { s.X, s.Y = append(s.X, x), append(s.Y, y) }

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.NRGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
	{230, 159, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255},
}

// Black is the last Colour.
const Black = 6

const (
	panelWidth  = 4.2 * vg.Inch
	panelHeight = 3.4 * vg.Inch
	legendWidth = 2.4 * vg.Inch
	margin      = 10 // points
)

// Write draws charts side by side in a PNG, with the first one's legend to their right.
func Write(out store.Output, charts ...Chart) error {
	width := panelWidth * vg.Length(len(charts))
	image := vgimg.NewWith(vgimg.UseWH(width+legendWidth, panelHeight), vgimg.UseDPI(110))
	page := draw.New(image)
	for i, chart := range charts {
		panel, legend, err := chart.build()
		if err != nil {
			return err
		}
		left := panelWidth * vg.Length(i)
		panel.Draw(draw.Crop(page, left+margin, left+panelWidth-width-legendWidth-margin, margin, -margin))
		if i == 0 {
			legend.Draw(draw.Crop(page, width, 0, margin, -3*margin))
		}
	}
	return out.Write(func(w io.Writer) error {
		_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
		return err
	})
}

func (c Chart) build() (*plot.Plot, plot.Legend, error) {
	panel, legend := plot.New(), plot.NewLegend()
	panel.Title.Text, panel.X.Label.Text, panel.Y.Label.Text = c.Title, c.X, c.Y
	legend.Top, legend.Left, legend.Padding, legend.TextStyle.Font.Size = true, true, 3, 10
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 230}, color.Gray{Y: 230}
	panel.Add(grid)
	for _, series := range c.Series {
		var points plotter.XYs
		for i, x := range series.X {
			if shows(x, c.LogX) && shows(series.Y[i], c.LogY) {
				points = append(points, plotter.XY{X: x, Y: series.Y[i]})
			}
		}
		if len(points) == 0 {
			continue
		}
		thumbnails, err := series.addTo(panel, points)
		if err != nil {
			return nil, legend, err
		}
		if series.Name != "" {
			legend.Add(series.Name, thumbnails...)
		}
	}
	scale(&panel.X, c.LogX)
	scale(&panel.Y, c.LogY)
	return panel, legend, nil
}

func shows(value float64, log bool) bool {
	return math.Abs(value) <= math.MaxFloat64 && (value > 0 || !log)
}

func scale(axis *plot.Axis, log bool) {
	if !log || axis.Min > axis.Max {
		return
	}
	axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: 5}
	if axis.Max < 10*axis.Min { // too narrow to hold a labelled power of ten
		axis.Min, axis.Max, axis.Tick.Marker = axis.Min/1.1, axis.Max*1.1, plot.DefaultTicks{}
	}
}

func (s Series) addTo(panel *plot.Plot, points plotter.XYs) ([]plot.Thumbnailer, error) {
	colour := palette[s.Colour%len(palette)]
	if s.Style == Area {
		area, err := plotter.NewPolygon(points)
		if err != nil {
			return nil, err
		}
		colour.A = 70
		area.Color, area.Width = colour, 0
		panel.Add(area)
		return []plot.Thumbnailer{area}, nil
	}
	line, markers, err := plotter.NewLinePoints(points)
	if err != nil {
		return nil, err
	}
	line.Color, line.Width, markers.Color, markers.Shape = colour, 1.3, colour, draw.CircleGlyph{}
	switch s.Style {
	case Measured:
		markers.Radius = 2
		panel.Add(line, markers)
		return []plot.Thumbnailer{line, markers}, nil
	case Marker:
		panel.Add(markers)
		return []plot.Thumbnailer{markers}, nil
	case Dashed:
		line.Dashes = plotutil.Dashes(1)
	case Dotted:
		line.Dashes = plotutil.Dashes(2)
	}
	panel.Add(line)
	return []plot.Thumbnailer{line}, nil
}
