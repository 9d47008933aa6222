package restore

import (
	"cmp"
	"math"

	"example.com/cksvd/io/images/raster"
)

// psnr scores the file as it was written, rounding included. It and the reference are each taken relative to their
// white. scaledWhite is the input's level that became the file's white, or 0 if the levels were kept.
func (r *run) psnr(in *input, path string, scaledWhite float64) (*float64, error) {
	written, err := raster.Open(path, raster.Options{Patch: r.settings.Patch, Scratch: r.Scratch, Like: &in.Info})
	if err != nil {
		return nil, err
	}
	defer written.Close()
	truth, scale := in.reference, 1.0
	if scaledWhite > 0 {
		scale = scaledWhite / written.White()
	}
	white, trueWhite := ownWhite(in.Info, r.White), ownWhite(truth.Info, r.White)
	switch {
	case trueWhite == 0:
		trueWhite, err = in.leastWhite(truth, 1)
		white = cmp.Or(white, trueWhite) // two arrays share their levels
	case white == 0:
		white, err = in.leastWhite(written, scale)
	}
	if err != nil {
		return nil, err
	}
	var squares, count float64
	channels := max(written.Channels, truth.Channels)
	for i := range in.tileCount() {
		box := in.tile(i)
		a, b := make([]float64, box.Size.Cells()*written.Channels), make([]float64, box.Size.Cells()*truth.Channels)
		if err := cmp.Or(written.Read(box, a), truth.Read(box, b)); err != nil {
			return nil, err
		}
		for pixel := range box.Size.Cells() {
			for c := range channels {
				if d := a[pixel*written.Channels+c%written.Channels]*scale/white - b[pixel*truth.Channels+c%truth.Channels]/trueWhite; !math.IsNaN(d) {
					squares, count = squares+d*d, count+1
				}
			}
		}
	}
	if psnr := 10 * math.Log10(count/squares); psnr-psnr == 0 {
		return &psnr, nil
	}
	return nil, nil
}

// leastWhite is that of an image whose levels are scaled.
func (in *input) leastWhite(image *raster.Raster, scale float64) (float64, error) {
	var levels raster.Brightness
	for i := range in.tileCount() {
		values := make([]float64, in.tile(i).Size.Cells()*image.Channels)
		if err := image.Read(in.tile(i), values); err != nil {
			return 0, err
		}
		for _, v := range values {
			levels.Add(v * scale)
		}
	}
	return levels.White(), nil
}
