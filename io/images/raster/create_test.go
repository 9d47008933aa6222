package raster

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/tiff"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/store/storetest"
)

const reported = "../../testdata/reported/"

func TestAnOutputSaysWhatItLoses(t *testing.T) {
	for _, c := range []struct {
		in, out string
		white   float64
		words   []string // of the warnings; none means no warning
		t       Type
	}{
		{"attenuation.npy", "o.tif", 0, nil, "float32"},
		{"hounsfield.npy", "o.h5", 0, nil, "float32"},
		{"rgb.tif", "o.png", 0, nil, "uint8"},
		{"blue_lut.tif", "o.png", 0, nil, "uint8"},
		{"calibrated.tif", "o.png", 0, nil, "uint16"},
		{"bigtiff.tif", "o.npy", 0, nil, "float64"},
		{"attenuation.npy", "o.png", 0, []string{"0 to 1 in steps of 0.00392", "rounded to 1 level"}, "uint8"},
		{"hounsfield.npy", "o.png", 0, []string{"61.2% are clipped", "-1102"}, "uint16"},
		{"hounsfield.npy", "o.tif", 255, []string{"0 to 255", "clipped"}, "uint8"},
		{"calibrated.tif", "o.npy", 0, []string{"pixel size of 0.125 um"}, "float64"},
		{"calibrated.tif", "o.jpg", 0, []string{"steps of 257", "pixel size", "JPEG"}, "uint8"},
		{"inverted_lut.tif", "o.bmp", 0, []string{"inverted"}, "uint8"},
	} {
		r, path := mustOpen(t, reported+c.in), filepath.Join(t.TempDir(), c.out)
		warnings, got := copyTo(t, path, r, Output{White: c.white}), mustOpen(t, path)
		if slices.ContainsFunc(c.words, func(w string) bool { return !strings.Contains(warnings, w) }) || c.words == nil && warnings != "" {
			t.Errorf("%s as %s warns %q, want %q", c.in, c.out, warnings, c.words)
		}
		if got.Type != c.t || got.Size != r.Size || got.Channels != r.Channels || got.Alpha {
			t.Errorf("%s as %s is %s", c.in, c.out, got.Info)
		}
		if whole := (geometry.Box{Size: r.Size}); c.words == nil && (!same(mustRead(t, got, whole), mustRead(t, r, whole)) || math.Abs(got.perMetre()[1]-r.perMetre()[1]) > 1) {
			t.Errorf("%s as %s has other values or another pixel size, in silence", c.in, c.out)
		}
	}
}

func TestLevelsNeverBecomeTheMarkOfNoData(t *testing.T) {
	like, path := Matrix(1, 6, "uint8"), filepath.Join(t.TempDir(), "o.tif")
	like.NoData = new(float64)
	var warnings string
	w, err := Create(storetest.At(path), like, Output{Warn: func(loss error) { warnings += loss.Error() }})
	if err != nil {
		t.Fatal(err)
	}
	if err := cmp.Or(w.Write(geometry.Box{Size: like.Size}, []float64{math.NaN(), -3, 0.2, 7.5, 260, 1000}), w.Commit()); err != nil {
		t.Fatal(err)
	}
	if got := mustRead(t, mustOpen(t, path), geometry.Box{Size: like.Size}); !same(got, []float64{math.NaN(), 1, 1, 8, 255, 255}) || !strings.Contains(warnings, "16.7%") {
		t.Errorf("got %v, with the warning %q", got, warnings)
	}
}

func TestAnOutputAppearsWholeOrNotAtAll(t *testing.T) {
	for _, name := range []string{"o.tif", "o.png", "o.npy", "o.h5"} {
		dir := t.TempDir()
		w, err := Create(storetest.At(filepath.Join(dir, name)), Matrix(2, 2, "uint8"), Output{})
		if err != nil {
			t.Fatal(err)
		}
		err = cmp.Or(w.Write(geometry.Box{Size: geometry.Size{1, 1, 2}}, []float64{1, 2}), w.Commit())
		if left, _ := os.ReadDir(dir); err == nil || len(left) > 0 {
			t.Errorf("%s with half its pixels: %v, and the folder holds %v", name, err, left)
		}
	}
	if _, err := Create(storetest.At(filepath.Join(t.TempDir(), "o.png")), mustOpen(t, reported+"stack.tif").Info, Output{}); err == nil {
		t.Error("a stack was taken for a PNG")
	}
}

// The files are sparse: only a header and the last pixel are written.
func TestStacksOver4GB(t *testing.T) {
	for magic, description := range map[string]string{"II*": "ImageJ=1.54\nimages=600\nslices=600\n", "II+": "any other"} {
		like := Info{Format: "tiff", Type: "uint16", TIFF: &tiff.Layout{
			Page: [3]int{2000, 2000, 1}, Photometric: tiff.BlackIsZero, Tags: tiff.Tags{tiff.Text(tiff.TagDescription, description)},
		}}
		like.setAxes([]int64{600, 2000, 2000}, "ZYX")
		stack, err := like.stack("")
		file, createErr := os.Create(filepath.Join(t.TempDir(), "large.tif"))
		if err := cmp.Or(err, createErr); err != nil {
			t.Fatal(err)
		}
		header := stack.Header()
		_, err = file.Write(header)
		_, lastErr := file.WriteAt([]byte{1, 2}, int64(len(header))+2*like.cells()-2)
		if err := cmp.Or(err, lastErr, file.Close()); err != nil {
			t.Fatal(err)
		}
		r := mustOpen(t, file.Name())
		if got := mustRead(t, r, geometry.Box{At: [3]int{599, 1999, 1998}, Size: geometry.Size{1, 1, 2}}); r.Size != like.Size || !same(got, []float64{0, 513}) || string(header[:3]) != magic {
			t.Errorf("%q: %s ends in %v", header[:3], r.Info, got)
		}
	}
}

func TestDamagedFilesGiveErrorsThatNameThem(t *testing.T) {
	for _, name := range []string{
		"stack.tif", "bigtiff.tif", "blue_lut.tif", "rgbn.tif",
		"../meaning/positions.ome.tif", "../meaning/metamorph.stk", "../meaning/internal_mask.tif", "../meaning/nodata_palette.tif",
	} {
		content, err := os.ReadFile(reported + name)
		name = filepath.Base(name)
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), name)
		read := func(content []byte) (err error) {
			if err := os.WriteFile(path, content, 0o666); err != nil {
				t.Fatal(err)
			}
			all, err := OpenAll(path, Options{})
			for _, r := range all {
				if cells := r.Size.Cells() * r.Channels; cells < 1<<18 && err == nil {
					err = r.Read(geometry.Box{Size: r.Size}, make([]float64, cells))
					r.Close()
				}
			}
			if err != nil && !strings.Contains(err.Error(), name) {
				t.Errorf("%v does not name %s", err, name)
			}
			return err
		}
		if read(content[:len(content)/2]) == nil {
			t.Errorf("half of %s was read", name)
		}
		for at := range 260 {
			changed := slices.Clone(content)
			changed[at] ^= 1 << (at * 5 % 8)
			_ = read(changed)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]geometry.Size{"8": {1, 8, 8}, "4,16": {1, 4, 16}, "6,6,6": {6, 6, 6}, "128,": {1, 1, 128}, "": {}, "0": {}, "1,2,3,4": {}, "8x8": {}, ",8": {}} {
		var got geometry.Size
		if err := got.UnmarshalText([]byte(text)); got != want || (err == nil) != (want != geometry.Size{}) {
			t.Errorf("%q is %v (%v)", text, got, err)
		}
	}
}

func TestAMapLiesWhereItsImageDoes(t *testing.T) {
	for name, channels := range map[string]int{"geo_rgb.tif": 1, "nodata_palette.tif": 3, "internal_mask.tif": 1, "ome_two.ome.tif": 2, "profile.png": 1} {
		r, path := mustOpen(t, "../../testdata/meaning/"+name), filepath.Join(t.TempDir(), "map.tif")
		like := r.Measure(channels > 1)
		w, err := Create(storetest.At(path), like, Output{Warn: func(loss error) { t.Error(loss) }})
		want := make([]float64, like.Size.Cells()*channels)
		for i := range want {
			want[i] = float64(i)
		}
		for frame := 0; frame < like.Frames && err == nil; frame++ {
			err = w.Write(geometry.Box{Frame: frame, Size: like.Size}, want)
		}
		if err != nil || w.Commit() != nil {
			t.Fatal(name, err)
		}
		got := mustOpen(t, path)
		placed := func(i Info) bool {
			return slices.ContainsFunc(i.Extras, func(e array.Extra) bool { return strings.Contains(e.Name, "Earth") })
		}
		if !same(mustRead(t, got, geometry.Box{Size: like.Size}), want) || placed(got.Info) != placed(r.Info) {
			t.Errorf("the map of %s is %+v", name, got.Info)
		}
	}
}

// netCDF's tools refuse a fill value of another type.
func TestTheFillValueHasTheDatasType(t *testing.T) {
	path := filepath.Join(t.TempDir(), "o.h5")
	copyTo(t, path, mustOpen(t, "../../testdata/meaning/fill.nc"), Output{})
	file, err := hdf5.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	dataset, err := file.Open("Y")
	if err != nil {
		t.Fatal(err)
	}
	defer dataset.Close()
	if fill, err := dataset.Attribute("_FillValue"); fill.Element.Name != "int16" || !slices.Equal(fill.Numbers, []float64{-999}) {
		t.Errorf("got %+v (%v)", fill, err)
	}
}
