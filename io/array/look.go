package array

import (
	"slices"
	"strings"
)

// Look is what a file says of its array as an image. Ordered shards record it.
type Look struct {
	// Axes has a letter for each axis, in the file's order, or none if the file does not name them: T for time, Z, Y and X
	// for depth, rows and columns, C for channels, S for the samples of a pixel, Q where it is unknown, and any other for frames.
	Axes          string `json:"axes"`
	RGB           bool   `json:"rgb,omitempty"`           // the first three channels are red, green and blue
	Alpha         bool   `json:"alpha,omitempty"`         // the last channel is the opacity
	Premultiplied bool   `json:"premultiplied,omitempty"` // the other channels are stored times the opacity
	Inverted      bool   `json:"inverted,omitempty"`      // 0 is shown as white
	Bits          int    `json:"bits,omitempty"`          // of a level, if fewer than its type has
	// Spacing is a pixel's size in Unit along Z, Y and X, or 0 where it is unknown.
	Spacing [3]float64 `json:"spacing,omitzero"`
	Unit    string     `json:"unit,omitempty"`
	NoData  *float64   `json:"no_data,omitempty"` // the stored value of a cell that is read as NaN
	Palette Palette    `json:"palette,omitempty"` // how one channel's levels are shown
	Profile []byte     `json:"profile,omitempty"` // of its colours, by the ICC
	Extras  []Extra    `json:"extras,omitempty"`
}

// An Extra is something else that a file says. An output of that Format takes it over, and any other names it in a warning.
type Extra struct {
	Name   string `json:"name"`             // as in "the gamma"; empty if its loss needs no word
	Format string `json:"format,omitempty"` // empty if no output can hold it
	Data   []byte `json:"data,omitempty"`   // as that format's writer wants it
}

// Note adds an Extra that no output can hold.
func (l *Look) Note(name string) { l.Extras = append(l.Extras, Extra{Name: name}) }

// SetSpacing takes the sizes of a pixel along the last axes, unless they are nonsense.
func (l *Look) SetSpacing(sizes []float64, unit string) {
	if unit != "" && slices.Min(sizes) >= 0 && slices.Max(sizes) < maxCells {
		l.Unit = unit
		copy(l.Spacing[3-len(sizes):], sizes)
	}
}

var metres = map[string]float64{
	"km": 1e3, "m": 1, "dm": 0.1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "µm": 1e-6, "μm": 1e-6, "nm": 1e-9, "pm": 1e-12,
	"kilometer": 1e3, "meter": 1, "centimeter": 1e-2, "millimeter": 1e-3, "micrometer": 1e-6, "nanometer": 1e-9, "picometer": 1e-12,
	"micron": 1e-6, "microns": 1e-6, "\u00c5": 1e-10, "\u212b": 1e-10, "angstrom": 1e-10, "inch": 0.0254, "in": 0.0254,
}

// Metres gives the length of a unit, or 0 if it is unknown.
func Metres(unit string) float64 { return metres[unit] }

// Convert gives a length in another unit. It is 0, for unknown, if they differ and either is unknown.
func Convert(length float64, from, to string) float64 {
	switch {
	case from == to:
		return length
	case metres[to] == 0:
		return 0
	}
	return length * (metres[from] / metres[to])
}

var axisNames = map[byte][]string{
	'X': {"x", "lon", "longitude", "rlon", "easting", "column", "columns", "col", "cols", "width"},
	'Y': {"y", "lat", "latitude", "rlat", "northing", "row", "rows"},
	'Z': {"z", "depth", "slice", "slices", "plane", "planes", "lev", "level", "plev", "altitude"},
	'T': {"t", "time", "times", "frame", "frames"},
	'C': {"c", "ch", "channel", "channels", "band", "bands", "wavelength", "rgb", "color", "colour"},
	'F': {"f", "position", "positions", "scene", "series", "tile", "batch", "image", "images", "member"},
}

// LettersAttribute is where programs that have no convention for it name an array's axes, as in "ZCYX".
const LettersAttribute = "axes"

// SplitLetters gives the names in such an attribute, or none unless it has a letter for each of so many axes.
func SplitLetters(text string, axes int) []string {
	if names := strings.Split(text, ""); len(names) == axes && strings.EqualFold(AxesOf(names), text) {
		return names
	}
	return nil
}

// AxesOf gives the letters for the names that a file has for its axes, or none if it knows none of them.
func AxesOf(names []string) string {
	axes := []byte(strings.Repeat("Q", len(names)))
	for axis, name := range names {
		for letter, known := range axisNames {
			if slices.Contains(known, strings.ToLower(name)) && (letter == 'F' || !slices.Contains(axes, letter)) {
				axes[axis] = letter
			}
		}
	}
	if strings.Trim(string(axes), "Q") == "" {
		return ""
	}
	return string(axes)
}
