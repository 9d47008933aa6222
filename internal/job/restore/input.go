package restore

import (
	"cmp"
	"fmt"
	"math"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/raster"
)

// An input is a file as volumes that are restored apart: its pages, or with patches that have a depth, its frames.
type input struct {
	*raster.Raster
	mask      *raster.Holes
	reference *raster.Raster
	inpaint   bool
	size      geometry.Size  // of a volume
	tiles     []geometry.Box // of each volume
}

// open reads the headers, and refuses what the settings do not suit.
func (j *Job) open(e entry) (*input, error) {
	options := raster.Options{Naming: j.Naming, Dataset: j.Dataset, Patch: j.settings.Patch, Scratch: j.Scratch, Held: j.arrays.held()}
	image, err := raster.Open(string(e.In), options)
	if err != nil {
		return nil, err
	}
	in := &input{Raster: image, inpaint: j.settings.Inpaint, size: image.Size}
	if j.settings.Patch[0] <= 1 {
		in.size[0] = 1
	}
	if err := j.settings.Suit(in.volume(0)); err != nil {
		return nil, fmt.Errorf("%s: %w", e.In, err)
	}
	in.tiles, options.Dataset, options.Axes, options.Like = in.volume(0).Tiles(), "", "", &in.Info
	if len(e.Mask) > 0 {
		if in.mask, err = raster.OpenHoles(string(e.Mask), options); err != nil {
			return nil, err
		}
		if m := in.mask; m.Size[1] != in.Size[1] || m.Size[2] != in.Size[2] || m.Size[0] > 1 && m.Size[0] != in.Size[0] || m.Frames > 1 && m.Frames != in.Frames {
			return nil, fmt.Errorf("%s is %s, but its mask %s is %s", e.In, in.Info, e.Mask, m.Info)
		}
	}
	if len(e.Reference) > 0 {
		if in.reference, err = raster.Open(string(e.Reference), options); err != nil {
			return nil, err
		}
		if t := in.reference; t.Size != in.Size || t.Frames != in.Frames || t.Channels != in.Channels && min(t.Channels, in.Channels) > 1 {
			return nil, fmt.Errorf("%s is %s, but its reference %s is %s", e.In, in.Info, e.Reference, t.Info)
		}
	}
	return in, nil
}

// rasters lists the file and those that go with it.
func (in *input) rasters() []*raster.Raster {
	all := []*raster.Raster{in.Raster}
	if in.mask != nil {
		all = append(all, in.mask.Raster)
	}
	if in.reference != nil {
		all = append(all, in.reference)
	}
	return all
}

func (in *input) close() {
	for _, r := range in.rasters() {
		r.Close()
	}
}

// floatWidth is the bytes of the narrowest float that holds every value of the file's type.
func (in *input) floatWidth() int { return in.Type.FloatType().Size() }

func (in *input) volumes() int   { return in.Frames * in.Size[0] / in.size[0] }
func (in *input) tileCount() int { return in.volumes() * len(in.tiles) }

// tile gives the place of the file's i-th tile. The tiles of a volume follow one another.
func (in *input) tile(i int) geometry.Box {
	return in.place(i/len(in.tiles), in.tiles[i%len(in.tiles)])
}

func (in *input) place(volume int, b geometry.Box) geometry.Box {
	perFrame := in.Size[0] / in.size[0]
	b.Frame, b.At[0] = volume/perFrame, b.At[0]+volume%perFrame
	return b
}

func (in *input) volume(i int) denoise.Volume {
	return denoise.Volume{Size: in.size, Channels: in.Channels, Read: func(b geometry.Box, values []float64) error {
		box := in.place(i, b)
		if err := in.Read(box, values); err != nil || in.mask == nil {
			return err
		}
		return in.punchHoles(box, values)
	}}
}

// punchHoles sets the pixels that the mask marks to NaN. A mask of one page serves all.
// An array with the image's channels marks each by itself, whereas a painted mask marks whole pixels in any colour.
func (in *input) punchHoles(b geometry.Box, values []float64) error {
	page, marks := b, in.mask.Channels
	page.Size[0] = 1
	byChannel := marks == in.Channels && (in.mask.IsArray() || in.mask.Array.Guessed || !in.mask.RGB)
	marked := make([]float64, page.Size.Cells()*marks)
	for z := range b.Size[0] {
		page.Frame, page.At[0] = min(page.Frame, in.mask.Frames-1), min(b.At[0]+z, in.mask.Size[0]-1)
		if err := in.mask.Read(page, marked); err != nil {
			return err
		}
		for i, mark := range marked {
			if mark != 0 {
				pixel := values[(z*page.Size.Cells()+i/marks)*in.Channels:][:in.Channels]
				for c := range pixel {
					if !byChannel || c == i%marks {
						pixel[c] = math.NaN()
					}
				}
			}
		}
	}
	return nil
}

// staysTransparent is true where a mask names the holes, so that transparent pixels are none.
func (in *input) staysTransparent() bool { return in.mask != nil && in.Alpha }

// discountTransparent takes the pixels that the output will hide out of a tile's counts. Any of them may have been remote.
func (in *input) discountTransparent(b geometry.Box, tile *denoise.Tile) error {
	opacity, err := in.Opacity(b)
	if err != nil {
		return err
	}
	for i, v := range tile.Values {
		switch {
		case opacity[i/in.Channels] != 0:
		case math.IsNaN(v):
			tile.Left--
		default:
			tile.Filled, tile.Remote = tile.Filled-1, max(tile.Remote-1, 0)
		}
	}
	return nil
}

// ownWhite is that of an image of 8 or 16 bits, and else the given one, which may be 0.
func ownWhite(info raster.Info, given float64) float64 {
	if info.IsArray() {
		return given
	}
	return cmp.Or(info.White(), given)
}
