package main

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store/storetest"
)

func TestInpaintFindsHolesInEveryForm(t *testing.T) {
	f, random := newFolder(t), rand.New(rand.NewPCG(1, 2))
	truth := waves(40, 32, 0)
	spoiled, mask, clear := image.NewGray(truth.Rect), image.NewGray(truth.Rect), image.NewNRGBA(truth.Rect)
	var want, withNaN []float64
	for i, v := range truth.Pix {
		want, withNaN = append(want, float64(v)), append(withNaN, float64(v))
		if spoiled.Pix[i] = v; i > 0 && random.IntN(2) == 0 {
			spoiled.Pix[i], mask.Pix[i], withNaN[i] = 255, 1, math.NaN()
		} else {
			clear.SetNRGBA(i%40, i/40, color.NRGBA{v, v, v, 255 - 55*uint8(1-min(i, 1))})
		}
	}
	savePNG(t, f.dir, "spoiled.png", spoiled)
	savePNG(t, f.dir, "mask.png", mask)
	savePNG(t, f.dir, "clear.png", clear)
	f.check(arraytest.Write(f.path("nan.npy"), []int{32, 40}, withNaN))

	for out, in := range map[string]string{"a.png": "spoiled.png --mask mask.png", "b.png": "clear.png", "c.npy": "nan.npy"} {
		f.mustRun("inpaint " + in + " --out " + out)
		info, got := f.levelsOf(out)
		for i := range want {
			if v := got[i*info.Channels]; mask.Pix[i] == 0 && v != want[i] || !(math.Abs(v-want[i]) < 5) {
				t.Fatalf("%s: pixel %d is %g, and truly %g", in, i, v, want[i])
			}
		}
	}
	if alpha := f.opacities("b.png"); alpha[0] != 200 || slices.Min(alpha[1:]) != 255 {
		t.Error("filled pixels are not opaque, or the others lost their transparency")
	}
}

func TestWhatStaysTransparentIsNotCountedAsFilled(t *testing.T) {
	f := newFolder(t)
	mask := image.NewGray(image.Rect(0, 0, 40, 32))
	for _, pixel := range []int{0, 20*40 + 30, 21*40 + 30} { // the first is transparent
		mask.Pix[pixel] = 255
	}
	savePNG(t, f.dir, "mask.png", mask)
	savePNG(t, f.dir, "sticker.png", withoutCorner(waves(40, 32, 0), 16))
	f.mustRun("inpaint sticker.png --mask mask.png --size 4 --plain --out o.png", "filled 6 values").expectNo(t, "deep in holes")
	if !slices.Equal(f.opacities("o.png"), f.opacities("sticker.png")) {
		t.Error("the transparency has changed")
	}
}

func TestInpaintFillsCellsMarkedAsNoData(t *testing.T) {
	f := reportedImages(t)
	f.mustRun("inpaint in/no_data.h5 --out o.npy --plain", "filled 200 values")
	if got := f.array("o.npy", ""); floats.HasNaN(got) {
		t.Error("a hole is left")
	}
}

func TestInpaintAStackWithOneMask(t *testing.T) {
	f := newFolder(t)
	truth, mask := f.writeWaves("stack.npy", 0, 4, 24, 24), make([]float64, 24*24)
	for y := range 24 {
		mask[y*24+y/2+4] = 1 // a scratch on the sensor
	}
	f.check(arraytest.Write(f.path("mask.npy"), []int{24, 24}, mask))
	f.mustRun("inpaint stack.npy --mask mask.npy --out one.npy", "filled 96 values")
	f.mustRun("inpaint stack.npy --mask mask.npy --out three.npy --ranks 3")
	if one := f.array("one.npy", ""); !slices.Equal(one, f.array("three.npy", "")) || !(floats.Distance(one, truth, math.Inf(1)) < 3) {
		t.Errorf("off by %g, or not the same on 3 ranks", floats.Distance(one, truth, math.Inf(1)))
	}
}

func TestInpaintSaysWhatItCannotDo(t *testing.T) {
	f := newFolder(t)
	save := func(name string, missing func(i int) bool, shape ...int) {
		mask := f.writeWaves(name, 0, shape...)
		for i := range mask {
			mask[i] = map[bool]float64{true: 1}[missing(i)]
		}
		f.check(arraytest.Write(f.path(name), shape, mask))
	}
	truth := f.writeWaves("in.npy", 0, 7, 24, 24)
	save("all.npy", func(int) bool { return true }, 24, 24)
	save("wide.npy", func(i int) bool { return i%24 > 10 }, 24, 24)
	save("page.npy", func(i int) bool { return i/(24*24) == 3 }, 7, 24, 24)
	save("small.npy", func(int) bool { return false }, 24, 20)
	f.mustRefuse("inpaint in.npy --mask all.npy --out out.npy", "no known pixel")
	f.mustRefuse("inpaint in.npy --mask small.npy --out out.npy", "its mask small.npy is 20 × 24")
	if f.glob("out.npy") != nil || f.glob(".cksvd*") != nil {
		t.Error("a refused run left something")
	}
	f.mustRun("inpaint in.npy --out out.npy", "has no hole")
	f.mustRun("inpaint in.npy --mask wide.npy --out out.npy --plain", "wider than a patch")
	f.run("inpaint in.npy --mask page.npy --out out.npy").expect(t, 2, "576 values of in.npy stay missing", "--size 6,6,6")
	for range 2 { // the second run finds its output done
		f.run("inpaint in.npy --mask page.npy --out folder/").expect(t, 2, "576 values could not be filled")
	}
	if f.glob("folder/in.npy") == nil {
		t.Error("the other pages are not written")
	}
	f.mustRun("inpaint in.npy --mask page.npy --out out.npy --size 6,6,6")
	if e := floats.Distance(f.array("out.npy", ""), truth, 2) / 24; !(e < 5) {
		t.Errorf("a page between its neighbours is off by %g", e)
	}
}

func TestAMaskAndAReferenceFollowTheirImagesAxes(t *testing.T) {
	f, random := newFolder(t), rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		image, axes string
		shape, mask []int
	}{
		{"pages.tif", "ZYX", []int{3, 16, 16}, []int{3, 16, 16}},
		{"pages.tif", "ZYX", []int{3, 16, 16}, []int{1, 3, 16, 16, 1}},
		{"colour-pages.tif", "ZYXC", []int{3, 16, 16, 3}, []int{3, 16, 16}},
		{"frames.npy", "FZYX", []int{2, 3, 16, 16}, []int{3, 16, 16}},
		{"colour.npy", "YXC", []int{16, 16, 3}, []int{16, 16, 3}},
		{"bands.tif", "YXC", []int{16, 16, 9}, []int{16, 16, 9}},
	} {
		like := raster.Info{Format: "npy", Type: "float64", Frames: 1, Size: geometry.Size{1, 16, 16}, Channels: 1, Look: array.Look{Axes: c.axes}}
		for axis, side := range c.shape {
			like.Shape = append(like.Shape, int64(side))
			*map[byte]*int{'F': &like.Frames, 'Z': &like.Size[0], 'Y': &like.Size[1], 'X': &like.Size[2], 'C': &like.Channels}[c.axes[axis]] = side
		}
		name, values := c.image, f.writeWaves("true.npy", 0, c.shape...)
		out, err := raster.Create(storetest.At(f.path(name)), like, raster.Output{})
		f.check(err)
		for frame := range like.Frames {
			f.check(out.Write(geometry.Box{Frame: frame, Size: like.Size}, values[frame*len(values)/like.Frames:]))
		}
		f.check(out.Commit())
		mask := f.writeWaves("mask.npy", 0, c.mask...)
		for i := range mask {
			mask[i] = float64(random.IntN(10) / 9)
		}
		f.check(arraytest.Write(f.path("mask.npy"), c.mask, mask))
		f.mustRun("inpaint "+name+" --mask mask.npy --reference true.npy --plain --out o.npy", fmt.Sprintf("filled %.0f values", floats.Sum(mask)*float64(len(values)/len(mask))))
		for i, v := range f.array("o.npy", "") {
			mark := mask[i%len(mask)]
			if c.axes == "ZYXC" {
				mark = mask[i/3]
			}
			if (v != values[i]) != (mark != 0) {
				t.Fatalf("%s with a mask of %v: value %d went from %g to %g, and its mark is %g", name, c.mask, i, values[i], v, mark)
			}
		}
	}
}
