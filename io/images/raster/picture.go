package raster

import (
	"os"

	"example.com/cksvd/io/images/internal/picture"
	"example.com/cksvd/io/internal/number"
)

func openPicture(file *os.File) (*Raster, error) {
	h, err := picture.ReadHeader(file)
	if err != nil {
		return nil, err
	}
	t, path := number.Type{Kind: number.Unsigned, Size: h.Bits / 8}, file.Name()
	r := &Raster{Path: path, Info: Info{Format: h.Format, Type: typeOf(t), RGB: h.Channels == 3, Alpha: h.Alpha, Palette: h.Palette}}
	if r.setAxes([]int{h.Height, h.Width}, "YX"); h.Samples() > 1 {
		r.setAxes([]int{h.Height, h.Width, h.Samples()}, "YXC")
	}
	if min(h.PerMetre[0], h.PerMetre[1]) > 0 {
		r.Spacing, r.Unit = [3]float64{0, 1 / h.PerMetre[0], 1 / h.PerMetre[1]}, "m"
	}
	r.open = func() (source, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		samples, err := h.Decode(file)
		return decoded{samples, t}, err
	}
	return r, r.Check()
}

// decoded is a whole picture in memory.
type decoded struct {
	samples []byte
	t       number.Type
}

func (d decoded) read(dst []float64, cell int64) error {
	number.Convert(dst, d.samples[cell*int64(d.t.Size):], d.t)
	return nil
}

func (decoded) settle() error { return nil }
func (decoded) close()        {}
