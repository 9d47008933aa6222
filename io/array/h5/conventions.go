package h5

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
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

func (r *meaningReader) readOtherConventions(file hdf5.Object, dataset string) {
	r.readHDF4Packing()
	var unapplied []string
	for _, name := range r.dataset.AttributeNames() {
		if isAmong(name, markerNames) {
			if a := r.attribute(name, 0); a.Numbers == nil || !slices.Contains(netCDFNames, name) {
				r.Markers = append(r.Markers, r.declare(name, numbersOf(a))...)
			}
		} else if !slices.Contains(netCDFNames, name) && changesValues(r.dataset, name) {
			unapplied = append(unapplied, name)
		}
	}
	// Some products keep these on the group, and weather radars in a group "what" beside the data.
	for _, groupName := range []string{path.Dir(dataset), path.Join(path.Dir(dataset), "what")} {
		if !file.Has(groupName) && groupName != "/" {
			continue
		}
		if group, err := file.Open(groupName); err == nil {
			for _, name := range group.AttributeNames() {
				if changesValues(group, name) && !slices.Contains(r.Declarations, name) {
					unapplied = append(unapplied, name+" of "+groupName)
				}
			}
			group.Close()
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
	convention := strings.ToLower(text(r.dataset, "packing_convention"))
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
func changesValues(object hdf5.Object, name string) bool {
	neutral := math.NaN()
	switch {
	case isAmong(name, factorNames):
		neutral = 1
	case isAmong(name, offsetNames):
		neutral = 0
	case !isAmong(name, markerNames):
		return false
	}
	a, _ := object.Attribute(name)
	return slices.ContainsFunc(numbersOf(a), func(v float64) bool { return v != neutral && !math.IsNaN(v) })
}

// numbersOf also takes a number that was stored as text.
func numbersOf(a hdf5.Attribute) []float64 {
	if v, err := strconv.ParseFloat(strings.TrimSpace(a.Text), 64); err == nil {
		return []float64{v}
	}
	return a.Numbers
}

const mincImage = "/minc-2.0/image/0/image"

// isScaledMINC recognises integers that MINC maps to another range in each slice.
func isScaledMINC(file hdf5.Object, a *array.Array) bool {
	return path.Base(a.Dataset) == "image" && a.Type.Kind != number.Float && file.Has(a.Dataset+"-max")
}

var minc = array.Foreign{Name: "MINC, whose integers stand for another range in each slice", Advice: "convert it",
	Script: `import h5py; g=h5py.File(a[1])["minc-2.0/image/0"]; v=g["image"]; t=np.iinfo(v.dtype); p,q=v.attrs.get("valid_range",(t.min,t.max)); ` +
		`l,h=(g[k][()] for k in ("image-min","image-max")); np.save(a[2],((v[()].T-float(p))/(float(q)-p)*(h-l).T+l.T).T)`}

// sparseError knows the layouts of AnnData, of 10x Genomics, whose columns are the samples, and of MATLAB.
func sparseError(group hdf5.Object, name string) error {
	matrix := `s.csr_matrix((g["data"],g["indices"],g["indptr"]))`
	switch shape := sparseShape(group); {
	case group.Has("jc"):
		matrix = `s.csr_matrix((g["data"],g["ir"],g["jc"]),(len(g["jc"])-1,int(g.attrs["MATLAB_sparse"])))`
	case group.Has("shape"):
		matrix = `s.csc_matrix((g["data"],g["indices"],g["indptr"]),g["shape"][:]).T`
	case shape != nil && text(group, "encoding-type") == "csc_matrix":
		matrix = `s.csc_matrix((g["data"],g["indices"],g["indptr"]),g.attrs["shape"])`
	case shape != nil:
		matrix = `s.csr_matrix((g["data"],g["indices"],g["indptr"]),g.attrs["shape"])`
	}
	dense := array.Foreign{Advice: "make it dense",
		Script: `import h5py,scipy.sparse as s; g=h5py.File(a[1])[a[3]]; np.save(a[2],` + matrix + `.toarray())`}
	file, _, _ := group.Home()
	return fmt.Errorf("%s is a sparse matrix; %w", name, dense.Remedy(file, name))
}
