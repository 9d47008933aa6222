package raster

import (
	"bufio"
	"cmp"
	"fmt"
	"math"

	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/array/picture"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/store"
)

// scaledCanvas keeps a picture in memory, and on commit scales its levels to 8 or 16 bits and encodes it.
type scaledCanvas struct {
	*Writer
	out        *store.File
	cells      []byte
	white, top float64 // the level that becomes the highest value, and that value
}

func (w *Writer) fitsPicture() error {
	switch like := w.like; {
	case like.Frames > 1 || like.Size[0] > 1 || like.Channels != 1 && like.Channels != 3:
		return fmt.Errorf("%s cannot hold %s, of shape %v; write .tif, .npy or .h5", w.path, like, like.Shape)
	case like.Size.Cells() > picture.MaxPixels:
		return fmt.Errorf("%s: %s is over the limit of %d pixels; write .tif, .npy or .h5", w.path, like, picture.MaxPixels)
	}
	return nil
}

func (w *Writer) startPicture() error {
	if err := w.fitsPicture(); err != nil {
		return err
	}
	w.to.Masked, w.to.Bits = false, 0
	w.to.NoData, w.to.TIFF, w.to.RGB, w.to.Alpha = nil, nil, w.to.Channels == 3, (w.like.Alpha || w.like.Masked) && w.to.Format == "png"
	w.to.setAxes([]int64{int64(w.like.Size[1]), int64(w.like.Size[2]), int64(w.to.samples())}, "YXC")
	c := &scaledCanvas{Writer: w, white: cmp.Or(w.like.White(), w.Output.White)}
	if w.like.IsArray() {
		c.white = cmp.Or(w.Output.White, c.white)
	}
	if c.white == 0 || c.white != w.like.White() {
		w.to.Type = typeOf(number.Float32)
	}
	w.stored = w.to.Type.number()
	var err error
	if c.out, err = w.place.Create(); err != nil {
		return err
	}
	c.cells = make([]byte, w.to.cells()*int64(w.stored.Size))
	w.canvas, w.scaled = c, c
	return nil
}

func (c *scaledCanvas) WriteAt(raw []byte, offset int64) error {
	copy(c.cells[offset:], raw)
	return nil
}

func (c *scaledCanvas) Abort() { c.out.Abort() }

func (c *scaledCanvas) Commit() error {
	if c.white == 0 {
		var levels Brightness
		for _, v := range number.View[float32](c.cells) {
			levels.Add(float64(v))
		}
		c.white = levels.White()
	}
	h := picture.Header{Format: c.to.Format, Height: c.to.Size[1], Width: c.to.Size[2], Channels: c.to.Channels, Alpha: c.to.Alpha, Bits: 8, PerMetre: c.like.perMetre()}
	if c.white > 255 && (h.Format == "png" || h.Format == "tiff") {
		h.Bits = 16
	}
	c.top = float64(int(1)<<h.Bits - 1)
	if len(c.like.Palette) != 3*256 || h.Bits != 8 || h.Format == "jpeg" || h.Alpha {
		c.to.Palette = nil
	}
	h.Palette, h.Profile, h.Extras = c.to.Palette, c.to.profile(), c.like.Extras
	buffered := bufio.NewWriterSize(c.out, 64<<10)
	err := h.Encode(buffered, c.scale(h.Bits))
	if !h.HoldsDensity() {
		c.losePixelSize()
	}
	if h.Format == "jpeg" {
		c.lose("is a JPEG, whose compression loses fine detail; a .png keeps it")
	}
	if err = cmp.Or(buffered.Flush(), err); err != nil {
		return err
	}
	return c.out.Commit()
}

// scale gives the samples of the picture, and notes what they lack.
func (c *scaledCanvas) scale(bits int) []byte {
	t := number.Type{Kind: number.Unsigned, Size: bits / 8}
	if t == c.stored && c.white == c.top && !c.like.Inverted {
		return c.cells
	}
	samples, stride, opaque := make([]byte, c.to.cells()*int64(t.Size)), c.to.samples(), c.to.opaque()
	row := make([]float64, c.to.Size[2]*stride)
	var clipped int64
	lowest, highest := math.Inf(1), math.Inf(-1)
	for y := range c.to.Size[1] {
		number.Convert(row, c.cells[y*len(row)*c.stored.Size:], c.stored)
		for i, v := range row {
			level := v * c.top / c.white
			switch {
			case i%stride == c.to.Channels:
				level = v * c.top / opaque
			case v != v:
				level = 0
				c.tally.missing++
			default:
				if lowest, highest = min(lowest, v), max(highest, v); level < -0.5 || level > c.top+0.5 {
					clipped++
				}
				if c.like.Inverted {
					level = c.top - level
				}
			}
			row[i] = min(max(math.Floor(level+0.5), 0), c.top)
		}
		number.Store(samples[y*len(row)*t.Size:], row, t)
	}
	if c.like.Inverted {
		c.lose("cannot show 0 as white, so its levels are inverted to look the same; a .tif keeps them")
	}
	step, values := c.white/c.top, c.to.cells()/int64(stride)*int64(c.to.Channels)
	loss := fmt.Sprintf("holds 0 to %g in steps of %.3g, but the values run from %.4g to %.4g", c.white, step, lowest, highest)
	const remedy = "; <white> sets another range, and a .tif or .npy keeps them all"
	if clipped > 0 {
		c.lose("%s: %s are clipped, and the rest rounded"+remedy, loss, share(clipped, values))
	} else if step > 1 || c.like.Type.IsFloat() {
		c.lose("%s: they are rounded to %s"+remedy, loss, words.Counted(int(math.Round(highest/step)-math.Round(lowest/step))+1, "level"))
	}
	return samples
}
