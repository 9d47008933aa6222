package convention

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Attributes of conventions other than netCDF's, in lower case and without punctuation. A marker of
// missing cells means the same everywhere, and is applied. A factor may multiply or divide, before
// or after its offset, so it is only named.
var (
	markerNames = []string{
		"fillvalue", "missingvalue", "missing", "missingdata", "codemissingvalue", "dataignorevalue", "ignorevalue",
		"nodata", "nodatavalue", "nodatavals", "gdalnodata", "badvalue", "badvaluescaled", "invalidvalue", "blank",
	}
	factorNames = []string{
		"scalefactor", "scale", "scales", "scaling", "scalingfactor", "slope", "sclslope", "rescaleslope", "gain", "bscale",
		"conversion", "multiplier", "quantificationvalue", "reflectancescalefactor", "reflectancescales", "radiancescales",
	}
	offsetNames = []string{
		"addoffset", "offset", "offsets", "intercept", "sclinter", "rescaleintercept", "bzero", "reflectanceoffsets", "radianceoffsets",
	}
	netCDFNames = []string{"scale_factor", "add_offset", "_FillValue", "missing_value"}
)

func (r *meaningReader) doubt(format string, args ...any) {
	r.doubts = append(r.doubts, fmt.Errorf(format, args...))
}

func (r *meaningReader) readOtherConventions(groups []Attributes) {
	r.readHDF4Packing()
	var unapplied []string
	for _, name := range r.dataset.Names {
		if isAmong(name, markerNames) {
			if a := r.attribute(name, 0); a.Numbers == nil || !slices.Contains(netCDFNames, name) {
				r.Markers = append(r.Markers, r.declare(name, numbersOf(a))...)
			}
		} else if !slices.Contains(netCDFNames, name) && changesValues(r.dataset, name) {
			unapplied = append(unapplied, name)
		}
	}
	for _, group := range groups {
		for _, name := range group.Names {
			if changesValues(group, name) && !slices.Contains(r.Declarations, name) {
				unapplied = append(unapplied, name+" of "+group.Owner)
			}
		}
	}
	if unapplied != nil {
		r.doubt("the attribute %s was not applied; if the stored numbers are not the values, give the dataset "+
			"netCDF's scale_factor and add_offset (value = stored * scale_factor + add_offset) or _FillValue", strings.Join(unapplied, ", "))
	}
}

// readHDF4Packing sees to files that were converted from HDF4, where the same two attributes mean
// scale × (stored − offset). Some of its products follow netCDF all the same; NCO's attribute
// packing_convention tells them apart.
func (r *meaningReader) readHDF4Packing() {
	convention := strings.ToLower(r.dataset.text("packing_convention"))
	if r.Offset == 0 || convention == "netcdf" {
		return
	}
	if convention != "non-netcdf" {
		if !r.attribute("calibrated_nt", 0).Exists && !r.attribute("add_offset_err", 0).Exists {
			return
		}
		r.doubt("it comes from HDF4, so value = scale_factor * (stored - add_offset) was applied; " +
			"set its attribute packing_convention to non-netCDF to confirm that, or to netCDF for stored * scale_factor + add_offset")
	}
	r.Offset *= -r.Scale
}

func isAmong(name string, names []string) bool {
	return slices.Contains(names, strings.Map(func(c rune) rune {
		if !unicode.IsLetter(c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name))
}

// changesValues reports whether an attribute would alter the stored numbers, by some convention.
func changesValues(object Attributes, name string) bool {
	neutral := math.NaN()
	switch {
	case isAmong(name, factorNames):
		neutral = 1
	case isAmong(name, offsetNames):
		neutral = 0
	case !isAmong(name, markerNames):
		return false
	}
	a, _ := object.Get(name)
	return slices.ContainsFunc(numbersOf(a), func(v float64) bool { return v != neutral && !math.IsNaN(v) })
}

// numbersOf also takes a number that was stored as text.
func numbersOf(a Attribute) []float64 {
	if v, err := strconv.ParseFloat(strings.TrimSpace(a.Text), 64); err == nil {
		return []float64{v}
	}
	return a.Numbers
}
