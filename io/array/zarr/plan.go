package zarr

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/number"
)

// SealAttribute is ours, at the root of a store that we wrote. Its eight digits are zeros until the store is whole.
const SealAttribute = "cksvd_checksum"

// A Plan is a store to write: in the version and the form of the Zarr that its Look came from, or else in version 2.
type Plan struct {
	Shape []int64
	Type  number.Type
	array.Look
	Roles   string // what each axis is to a patch: Z, Y, X, C or F
	AsImage bool   // an array that came from no Zarr becomes an OME-Zarr; its Axes are some of TCZYX, in that order
}

// inherited gives the layout of the Zarr that the Look came from, less the channels if those are gone.
func (p Plan) inherited() (l layout, is bool) {
	at := slices.IndexFunc(p.Extras, func(e array.Extra) bool { return e.Format == "zarr" })
	if at < 0 || json.Unmarshal(p.Extras[at].Data, &l) != nil || !l.isSound() {
		return layout{}, false
	}
	if !slices.Equal(l.Shape, p.Shape) {
		delete(l.Group, "omero") // it describes each channel
		if inner := ome(l.Group); l.Group["ome"] != nil {
			delete(inner, "omero")
			l.Group.set("ome", inner)
		}
	}
	if len(l.Shape) == len(p.Shape)+1 {
		gone := strings.IndexByte(l.Axes, 'C')
		if gone < 0 || !slices.Equal(without(l.Shape, gone), p.Shape) {
			for gone = 0; gone < len(p.Shape) && l.Shape[gone] == p.Shape[gone]; {
				gone++
			}
		}
		l.Shape, l.Chunk, l.Dimensions = without(l.Shape, gone), without(l.Chunk, gone), without(l.Dimensions, gone)
		l.Image.drop(gone)
	}
	return l, len(l.Shape) == len(p.Shape)
}

// Inherits reports whether the Look came from a Zarr whose form can be kept.
func (p Plan) Inherits() bool {
	_, is := p.inherited()
	return is
}

// isSound guards against a layout from a damaged file of codes.
func (l layout) isSound() bool {
	for name := range l.Beside {
		if !filepath.IsLocal(name) {
			return false
		}
	}
	return (l.Version == 2 || l.Version == 3) && (l.Name == "" || filepath.IsLocal(l.Name)) && (l.Image == nil || len(l.Image.Datasets) == 1) &&
		(l.Chunk == nil || len(l.Chunk) == len(l.Shape) && slices.Min(l.Chunk) > 0)
}

func without[T any](values []T, at int) []T {
	if at >= len(values) {
		return values
	}
	return slices.Delete(slices.Clone(values), at, at+1)
}

func (i *image) drop(axis int) {
	if i == nil {
		return
	}
	i.Axes = without(i.Axes, axis)
	for _, transforms := range [][]transform{i.Transforms, i.Datasets[0].Transforms} {
		for j, t := range transforms {
			transforms[j].Scale, transforms[j].Translation = without(t.Scale, axis), without(t.Translation, axis)
		}
	}
}

var unitNames = map[string]float64{"nanometer": 1e-9, "micrometer": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "meter": 1, "inch": 0.0254}

// layout describes what came from another format.
func (p Plan) layout() layout {
	l, is := p.inherited()
	if is {
		return l
	}
	l = layout{Version: 2}
	for i, letter := range strings.ToLower(strings.ReplaceAll(p.Axes, "S", "C")) {
		if l.Dimensions = append(l.Dimensions, string(letter)); slices.Contains(l.Dimensions[:i], string(letter)) {
			l.Dimensions[i] += strconv.Itoa(i)
		}
	}
	unit := "micrometer"
	for name, metres := range unitNames {
		if metres == array.Metres(p.Unit) {
			unit = name
		}
	}
	if !p.AsImage {
		return l
	}
	img, scale := &image{}, make([]float64, len(p.Shape))
	for i, name := range l.Dimensions {
		img.Axes, scale[i] = append(img.Axes, axis{Name: name}), 1
		if at := strings.Index("zyx", name); at >= 0 && array.Convert(p.Spacing[at], p.Unit, unit) > 0 {
			img.Axes[i].Unit, scale[i] = unit, array.Convert(p.Spacing[at], p.Unit, unit)
		}
	}
	img.Datasets = []resolution{{Transforms: []transform{{Type: "scale", Scale: scale}}}}
	l.Name, l.Image = "0", img
	return l
}

// chunk is the input's, or else about a megabyte of one plane. But it is only so deep that a layer of unfinished chunks fits in memory.
func (p Plan) chunk(l layout) []int64 {
	const cells, width, layerBytes = 1 << 18, 512, 64 << 20
	side := func(role byte) int64 {
		if at := strings.IndexByte(p.Roles, role); at >= 0 {
			return p.Shape[at]
		}
		return 1
	}
	across := min(side('X'), max(width, cells/side('Y')))
	down := min(side('Y'), max(1, cells/across))
	own := map[byte]int64{'X': across, 'Y': down, 'Z': cells / (across * down), 'C': 1}
	if strings.HasSuffix(p.Roles, "C") {
		own['C'] = side('C')
	}
	most := map[byte]int64{'F': 1, 'Z': layerBytes / (side('X') * side('Y') * side('C') * int64(p.Type.Size))}
	most['Y'] = layerBytes / (side('X') * side('C') * int64(p.Type.Size))
	chunk := slices.Clone(p.Shape)
	for axis, role := range []byte(p.Roles) {
		wanted := own[role]
		if l.Chunk != nil {
			wanted = l.Chunk[axis]
		}
		if limit, limited := most[role]; limited {
			wanted = min(wanted, limit)
		}
		chunk[axis] = max(1, min(chunk[axis], wanted))
	}
	return chunk
}

func (o *object) set(name string, value any) {
	if *o == nil {
		*o = object{}
	}
	(*o)[name], _ = json.Marshal(value) // numbers here are finite
}

// stale are the attributes that describe how the input's values were stored.
var stale = []string{"scale_factor", "add_offset", "_Unsigned", fillAttribute, "missing_value", "valid_min", "valid_max", "valid_range", dimensionsAttribute, SealAttribute}

// files gives all but the chunks.
func (p Plan) files(l layout, g grid) map[string][]byte {
	attributes, fill := maps.Clone(l.Attributes), any(0)
	maps.DeleteFunc(attributes, func(name string, _ json.RawMessage) bool { return slices.Contains(stale, name) })
	if l.Image != nil {
		l.describeImage()
	} else if sizes := p.Spacing; attributes[spacingAttribute] == nil && array.Convert(sizes[2], p.Unit, "µm") > 0 {
		for i, size := range sizes {
			sizes[i] = array.Convert(size, p.Unit, "µm")
		}
		attributes.set(spacingAttribute, slices.DeleteFunc(sizes[:], func(size float64) bool { return size == 0 }))
	}
	if l.Version == 2 && len(l.Dimensions) == len(p.Shape) {
		if attributes.set(dimensionsAttribute, l.Dimensions); l.Image == nil {
			fill = nil // which xarray would mask
		}
	}
	if p.NoData != nil && !math.IsNaN(*p.NoData-*p.NoData) {
		if fill = *p.NoData; l.Version == 3 && p.Type.Kind == number.Float {
			attributes.set(fillAttribute, base64.StdEncoding.EncodeToString(number.Bytes([]float64{*p.NoData})))
		} else {
			attributes.set(fillAttribute, fill)
		}
	}
	files := map[string][]byte{}
	maps.Copy(files, l.Beside)
	add := func(dir, name string, fields map[string]any, attributes object) {
		if dir == "" {
			attributes.set(SealAttribute, "00000000")
		}
		if fields["zarr_format"] = l.Version; l.Version == 3 {
			name, fields["attributes"] = "zarr.json", attributes.orEmpty()
		} else {
			files[filepath.Join(dir, ".zattrs")], _ = json.MarshalIndent(attributes.orEmpty(), "", "  ")
			delete(fields, "node_type")
		}
		files[filepath.Join(dir, name)], _ = json.MarshalIndent(fields, "", "  ")
	}
	if add(l.Name, ".zarray", p.fields(l, g, fill), attributes); l.Name != "" {
		add("", ".zgroup", map[string]any{"node_type": "group"}, l.Group)
	}
	return files
}

func (o object) orEmpty() object {
	if o == nil {
		return object{}
	}
	return o
}

func (p Plan) fields(l layout, g grid, fill any) map[string]any {
	type fields = map[string]any
	if l.Version == 2 {
		return fields{
			"shape": p.Shape, "chunks": g.extent, "dtype": map[bool]string{true: "|", false: "<"}[p.Type.Size == 1] + string(p.Type.Kind) + strconv.Itoa(p.Type.Size),
			"compressor": fields{"id": "zstd", "level": 3}, "fill_value": fill, "order": "C", "filters": nil, "dimension_separator": g.separator,
		}
	}
	named := func(name string, options fields) fields { return fields{"name": name, "configuration": options} }
	f := fields{
		"node_type": "array", "shape": p.Shape, "data_type": p.Type.String(), "fill_value": fill,
		"chunk_grid": named("regular", fields{"chunk_shape": g.extent}), "chunk_key_encoding": named("default", fields{"separator": g.separator}),
		"codecs": []fields{named("bytes", fields{"endian": "little"}), named("zstd", fields{"level": 3, "checksum": true})},
	}
	if len(l.Dimensions) == len(p.Shape) {
		f["dimension_names"] = l.Dimensions
	}
	return f
}

// describeImage gives the group the one resolution, as OME-Zarr 0.4 has it or a later version that the input had.
func (l *layout) describeImage() {
	img := l.Image
	img.Datasets[0].Path, l.Dimensions = l.Name, nil
	if img.Datasets[0].Transforms == nil {
		img.Datasets[0].Transforms = []transform{{Type: "scale", Scale: slices.Repeat([]float64{1}, len(img.Axes))}}
	}
	for i, a := range img.Axes {
		img.Axes[i].Type = cmp.Or(a.Type, map[string]string{"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}[a.Name])
		l.Dimensions = append(l.Dimensions, a.Name)
	}
	if inner := ome(l.Group); l.Group["ome"] != nil {
		inner.set("multiscales", []*image{img})
		l.Group.set("ome", inner)
	} else {
		img.Version = "0.4"
		l.Group.set("multiscales", []*image{img})
	}
}
