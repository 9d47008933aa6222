package zarr

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
)

// An image is an entry of OME-Zarr's multiscales. Its datasets go from the full resolution down.
type image struct {
	Version    string       `json:"version,omitempty"`
	Name       string       `json:"name,omitempty"`
	Axes       []axis       `json:"axes,omitempty"`
	Datasets   []resolution `json:"datasets"`
	Transforms []transform  `json:"coordinateTransformations,omitempty"` // follow those of a resolution
}

type resolution struct {
	Path       string      `json:"path"`
	Transforms []transform `json:"coordinateTransformations,omitempty"`
}

type transform struct {
	Type        string    `json:"type"`
	Scale       []float64 `json:"scale,omitempty"`
	Translation []float64 `json:"translation,omitempty"`
}

type axis struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
	Unit string `json:"unit,omitempty"`
}

// UnmarshalJSON also takes a name alone, as version 0.3 has it.
func (a *axis) UnmarshalJSON(text []byte) error {
	type fields axis
	if json.Unmarshal(text, &a.Name) == nil {
		return nil
	}
	return json.Unmarshal(text, (*fields)(a))
}

// ome gives the attributes that OME-Zarr defines, which lie apart from version 0.5 on.
func ome(attributes object) object {
	var inner object
	if attributes.get("ome", &inner) {
		return inner
	}
	return attributes
}

func (n *node) image() (_ image, is bool) {
	var all []image
	if !ome(n.attributes).get("multiscales", &all) || len(all) == 0 || len(all[0].Datasets) == 0 {
		return image{}, false
	}
	return all[0], true
}

func (n *node) isImage() bool {
	_, is := n.image()
	return is
}

// readImage takes the axes and the pixel size from the group of which the array is a resolution, if it is one.
func (a *stored) readImage(group *node, within string) (_ image, is bool) {
	img, _ := group.image()
	level := slices.IndexFunc(img.Datasets, func(r resolution) bool { return path.Clean(r.Path) == within })
	if level < 0 {
		return img, false
	}
	if len(img.Datasets) > 1 {
		a.Note("the other resolutions")
	}
	if Is(group.dir + "/labels") {
		a.Note("the labels")
	}
	if img.Datasets = img.Datasets[level : level+1]; img.Axes == nil && len(a.Shape) == 5 && img.Version < "0.3" {
		img.Axes = []axis{{Name: "t"}, {Name: "c"}, {Name: "z"}, {Name: "y"}, {Name: "x"}}
	}
	scale := slices.Repeat([]float64{1}, len(a.Shape))
	for _, t := range slices.Concat(img.Datasets[0].Transforms, img.Transforms) {
		for i := range scale {
			if len(t.Scale) == len(scale) {
				scale[i] *= t.Scale[i]
			} else if t.Type == "scale" {
				scale[i] = 0
			}
		}
	}
	switch {
	case img.Axes == nil:
		a.Doubts = append(a.Doubts, errors.New("its group describes an image in a form that is not read, so its axes and pixel size were not applied"))
		return img, false
	case len(img.Axes) != len(a.Shape):
		a.Misfit = fmt.Errorf("its OME-Zarr description has %d axes, but the array has %d", len(img.Axes), len(a.Shape))
		return img, false
	}
	a.Axes = lettersOf(img.Axes)
	if x := strings.IndexByte(a.Axes, 'X'); x >= 0 {
		var sizes [3]float64
		for i, letter := range "ZYX" {
			if at := strings.IndexRune(a.Axes, letter); at >= 0 {
				sizes[i] = array.Convert(scale[at], img.Axes[at].Unit, img.Axes[x].Unit)
			}
		}
		a.SetSpacing(sizes[:], img.Axes[x].Unit)
	}
	return img, true
}

// lettersOf goes by the types, and in space by the names, or else by the order.
func lettersOf(axes []axis) string {
	names := make([]string, len(axes))
	for i, a := range axes {
		names[i] = cmp.Or(map[string]string{"time": "t", "channel": "c"}[a.Type], a.Name)
	}
	letters := []byte(cmp.Or(array.AxesOf(names), strings.Repeat("Q", len(axes))))
	for i, a := range slices.Backward(axes) {
		free := strings.IndexFunc("XYZ", func(c rune) bool { return !slices.Contains(letters, byte(c)) })
		if letters[i] == 'Q' && a.Type == "space" && free >= 0 {
			letters[i] = "XYZ"[free]
		} else if letters[i] == 'Q' && a.Type != "" {
			letters[i] = 'F'
		}
	}
	return string(letters)
}
