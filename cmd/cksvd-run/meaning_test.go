package main

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/tiff"
	"example.com/cksvd/io/images/raster"
)

// meaningFolder holds files that were once misread.
func meaningFolder(t *testing.T) folder {
	f := newFolder(t)
	f.check(os.CopyFS(f.dir, os.DirFS("../../io/testdata/meaning")))
	return f
}

// quickly learns small patches, and does not refine.
const quickly = " --size 4 --plain --sigma 3"

func (f folder) bytesOf(name string) []byte {
	data, err := os.ReadFile(f.path(name))
	f.check(err)
	return data
}

func tagOf(i raster.Info, id uint16) []byte {
	for _, tag := range i.TIFF.Tags {
		if tag.ID == id {
			return tag.Data
		}
	}
	return nil
}

func holesIn(levels []float64) (at []int) {
	for i, v := range levels {
		if math.IsNaN(v) {
			at = append(at, i)
		}
	}
	return at
}

func TestInspectGivesTheAxesOfEachImage(t *testing.T) {
	f := meaningFolder(t)
	for line, want := range map[string]string{
		"metamorph.stk": "ZYX [6 48 48]", "channels.tif": "CYX [3 16 16]", "rgb48.tif": "YXC [48 48 3]", "set_T0.ome.tif": "ZCYX [4 2 32 32]",
		"positions.ome.tif": "ZYX [3 16 16] ZYX [3 16 16]", "ilastik_txyzc.h5": "TXYZC [10 32 32 1 1]", "padded.ims": "ZYX [5 45 50]",
		"spaced.h5": "ZYX? [5 32 32]", "spaced.h5 --axes tyx": "TYX [5 32 32]", "positions.ome.tif --axes CYX": "CYX [3 16 16] CYX [3 16 16]",
		"profile.*": "YXC [32 32 3] YXC [32 32 3]",
	} {
		var summary struct{ Files []ckio.Summary }
		f.mustRun("inspect --json "+line).decode(t, &summary)
		var got []string
		for _, s := range summary.Files {
			got = append(got, fmt.Sprint(s.Axes, map[bool]string{true: "?"}[s.AxesGuessed], " ", s.Shape))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s is %s, not %s", line, got, want)
		}
	}
	f.mustRun("inspect ilastik_txyzc.h5 padded.ims").expectNo(t, "warning") // of samples and their dim
	f.mustRefuse("inspect channels.tif --axes TZCYX", "--axes TZCYX does not fit", "3 x 16 x 16")
	f.mustRefuse("inspect channels.tif --axes YYX", "a letter for each axis")
	f.mustRefuse("inspect jpeg_damaged.tif", "damaged")
	f.mustRun("patches spaced.h5 --out guessed --stride 8", "ZYX is a guess", "--axes")
}

func TestPatchesFollowTheFilesAxes(t *testing.T) {
	f := meaningFolder(t)
	for line, count := range map[string]int{
		"positions.ome.tif --size 2,8,8 --stride 1,8,8 --ordered": 16, "ome_two.ome.tif --size 3,8,8 --stride 1,8,8": 128,
		"set_T0.ome.tif --size 3,8,8 --stride 1,8,8": 64, "padded.ims --stride 8": 150, "channels.tif --size 3,8,8 --stride 8 --axes ZYX": 4,
	} {
		var summary struct{ Patches, Dim int }
		f.mustRun("patches --out p --keep-mean --json "+line).decode(t, &summary)
		for patch := range slices.Chunk(f.array("p/shard-0000.h5", ""), summary.Dim) {
			// Channels and positions lie over 100 levels of 8 bits or 500 of 16 apart, and padding is 0.
			mixed := !strings.HasPrefix(line, "padded") && slices.Max(patch)-slices.Min(patch) > map[bool]float64{true: 100. / 255, false: 500. / 65535}[strings.Contains(line, "3,8,8 --stride 1")]
			if summary.Patches != count || slices.Min(patch) == 0 || mixed != strings.Contains(line, "--axes") {
				t.Fatalf("%s: %d patches, one from %g to %g", line, summary.Patches, slices.Min(patch), slices.Max(patch))
			}
		}
	}
	f.mustRun("patches channels.tif --out p --stride 8 --color --keep-mean --ordered", "wrote 4 patches")
	f.expectClose("a pixel", f.array("p/shard-0000.h5", "")[:3], []float64{1000. / 65535, 2000. / 65535, 3000. / 65535}, 1e-7)
	f.mustRefuse("patches channels.tif --out p --size 3,8,8", "gave no patch")
}

func TestDenoiseGivesTheValuesThatAFileMeans(t *testing.T) {
	f := meaningFolder(t)
	for line, want := range map[string]struct {
		shape string
		mean  float64
	}{
		"metamorph.stk --out o.tif":     {"uint16 [6 48 48]", 9232515. / (6 * 48 * 48)},
		"rgb48.tif --out o.tif":         {"uint16 [48 48 3]", 4660561. / (48 * 48 * 3)},
		"premultiplied.tif --out o.png": {"uint8 [32 32 4]", 198},
		"premultiplied.tif --out o.tif": {"uint8 [32 32 4]", 198},
		"bits12.tif --out o.png":        {"uint16 [32 32]", 64000},
		"imagej_signed.tif --out o.npy": {"float64 [64 64]", -314},
		"imagej_signed.tif --out o.tif": {"int16 [64 64]", -314},
	} {
		f.mustRun("denoise " + line + quickly)
		info, levels := f.levelsOf(line[len(line)-5:])
		if mean := floats.Sum(levels) / float64(len(levels)); fmt.Sprint(info.Type, " ", info.Shape) != want.shape || !(math.Abs(mean/want.mean-1) < 0.02) {
			t.Errorf("%s is %s %v with a mean of %g", line, info.Type, info.Shape, mean)
		}
	}
	f.mustRun("denoise ilastik_txyzc.h5 --out o.h5" + quickly)
	if info, _ := f.levelsOf("o.h5"); info.Named != "TXYZC" || info.Size != [3]int{10, 32, 32} {
		t.Errorf("ilastik's movie is %s, of axes %s", info, info.Named)
	}
	f.mustRun("denoise v5.bmp --out o.png" + quickly)
	if info, _ := f.levelsOf("o.png"); info.Alpha {
		t.Error("the padding of a BMP file became alpha")
	}
	f.mustRun("denoise palettes.tif --out o.tif" + quickly)
	_, levels := f.levelsOf("o.tif")
	f.expectClose("page 2", levels[3*(32*32+500):][:3], []float64{30, 30, 199}, 4)
	f.mustRefuse("denoise jpeg_damaged.tif --out o.npy"+quickly, "jpeg_damaged.tif", "damaged")
	f.mustRefuse("denoise packbits_predictor.tif --out o.npy"+quickly, "packbits_predictor.tif", "predictor")
}

func TestEveryKindOfMaskMarksTheSameHoles(t *testing.T) {
	f := meaningFolder(t)
	for _, mask := range []string{"mask_bool.tif", "mask_alpha.png", "mask.jpg"} {
		f.mustRun("inpaint scratched.png --out o.png --plain --mask "+mask, "filled 269 values")
		if _, got := f.levelsOf("o.png"); !(floats.Distance(got, f.array("scratched.npy", ""), 2)/64 < 2.6) {
			t.Errorf("%s leaves an RMSE of %g", mask, floats.Distance(got, f.array("scratched.npy", ""), 2)/64)
		}
	}
	erased := image.NewAlpha(image.Rect(0, 0, 64, 64))
	for i := 100; i < len(erased.Pix); i++ {
		erased.Pix[i] = 255
	}
	savePNG(t, f.dir, "erased.png", erased)
	f.mustRun("inpaint scratched.png --out o.png --plain --size 2 --mask erased.png", "marks 97.6% of the pixels")
}

func TestPixelsWithoutDataStaySoOrAreFilled(t *testing.T) {
	f := meaningFolder(t)
	for name, count := range map[string]int{"internal_mask.tif": 384, "sparse_nan.tif": 256, "nodata_palette.tif": 3 * 32 * 16} {
		_, before := f.levelsOf(name)
		f.mustRun("denoise " + name + " --out o.tif" + quickly)
		if _, after := f.levelsOf("o.tif"); len(holesIn(before)) != count || !slices.Equal(holesIn(after), holesIn(before)) {
			t.Errorf("%s has %d holes, and its output %d", name, len(holesIn(before)), len(holesIn(after)))
		}
		f.mustRun("inpaint "+name+" --out o.tif --plain --size 4", fmt.Sprintf("filled %d values", count))
		if _, after := f.levelsOf("o.tif"); holesIn(after) != nil {
			t.Errorf("%s has holes left", name)
		}
	}
}

func TestOutputsCarryWhatTheInputSays(t *testing.T) {
	f := meaningFolder(t)
	convert := func(in, out string, words ...string) (before, after raster.Info, difference float64) {
		f.mustRun("denoise "+in+" --out "+out+quickly, words...)
		before, a := f.levelsOf(in)
		after, b := f.levelsOf(out)
		return before, after, floats.Distance(a, b, math.Inf(1))
	}
	for in, out := range map[string]string{"ome_units.ome.tif": "o.h5", "spaced.h5": "o.tif"} {
		_, got, _ := convert(in, out)
		f.expectClose(in+"'s spacing", got.Spacing[:], []float64{0.3, 0.1, 0.1}, 1e-6)
		if array.Metres(got.Unit) != 1e-6 {
			t.Errorf("%s has its spacing in %s", in, got.Unit)
		}
	}
	for in, tag := range map[string]uint16{"geo_rpc.tif": 50844, "geo_flip.tif": 274} {
		if was, got, difference := convert(in, "o.tif"); tagOf(got, tag) == nil || !bytes.Equal(tagOf(got, tag), tagOf(was, tag)) || difference > 30 {
			t.Errorf("%s lost its tag %d, or moved", in, tag)
		}
	}
	if _, levels := f.levelsOf("geo_flip.tif"); levels[3*32+3] != 202 {
		t.Error("a map was turned")
	}
	f.writeText("geo_flip.tfw", "10")
	convert("geo_flip.tif", "o.tif", "does not keep what geo_flip.tfw says")
	convert("geo_rpc.tif", "o.png", "does not keep the place on the Earth")
	for _, names := range [][]string{{"profile.png", "o.png"}, {"profile.jpg", "o.tif"}, {"profile.png", "o.jpg", "does not keep the gamma"}} {
		if was, got, _ := convert(names[0], names[1], names[2:]...); was.Profile == nil || !bytes.Equal(got.Profile, was.Profile) {
			t.Errorf("%s lost its profile as %s", names[0], names[1])
		}
	}
	if !bytes.Contains(f.bytesOf("o.png"), []byte("gAMA\x00\x01\x86\xa0")) {
		t.Error("the gamma is lost")
	}
	for _, in := range []string{"binary.ome.tif", "set_T0.ome.tif"} {
		f.mustRun("denoise " + in + " --out clean.ome.tif" + quickly)
		if text := f.bytesOf("clean.ome.tif"); !bytes.Contains(text, []byte(`SizeX="32"`)) || bytes.Contains(text, []byte("File")) {
			t.Errorf("the output of %s does not describe itself", in)
		}
	}
	f.mustRun("denoise set_T0.ome.tif set_T1.ome.tif --out set/" + quickly)
	if !bytes.Contains(f.bytesOf("set/set_T0.ome.tif"), []byte(`FileName="set_T1.ome.tif"`)) {
		t.Error("files that keep their names are no set any more")
	}

	f.writeIdentity("identity.npy", 16)
	f.mustRun("patches geo_rgb.tif --ordered --size 4 --stride 4 --out p")
	f.mustRun("encode p --dict identity.npy --sparsity 16 --missing mask --out c.h5")
	f.mustRun("decode c.h5 --dict identity.npy --out gray.tif")
	was, _ := f.levelsOf("geo_rgb.tif")
	const tiePoints = 33922
	if got, _ := f.levelsOf("gray.tif"); got.Channels != 1 || !bytes.Equal(tagOf(got, tiePoints), tagOf(was, tiePoints)) || tagOf(got, tiff.TagNoData) == nil {
		t.Errorf("a map in gray is %+v", got)
	}
}
