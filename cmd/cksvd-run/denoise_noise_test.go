package main

import (
	"fmt"
	"image"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/images/raster"
)

type foundNoise struct {
	Noise       string
	Sigma, PSNR float64
	Range       []float64 `json:"sigma_range"`
	Hot         int       `json:"hot_pixels"`
	Removed     float64
	Widened     bool `json:"made_float32"`
}

func rootMeanSquare(a, b []float64) float64 {
	return floats.Distance(a, b, 2) / math.Sqrt(float64(len(a)))
}

func TestDenoiseKeepsAFewCounts(t *testing.T) {
	f := reportedImages(t)
	rate := f.array("in/truth/few_counts.npy", "")
	for _, line := range []string{"tif --out o.tif", "npy --out o.npy", "npy --out o.h5", "npy --out a.tif", "tif --out o.zarr", "tif --out o.nii"} {
		var found foundNoise
		f.mustRun("denoise --json in/few_counts."+line, "is float32").decode(t, &found)
		info, clean := f.levelsOf(strings.Fields(line)[2])
		if sum := floats.Sum(clean); info.Type != "float32" || !found.Widened || !(math.Abs(sum/1002-1) < 0.01) ||
			!strings.HasSuffix(line, ".nii") && !(rootMeanSquare(clean, rate) < 0.1) {
			t.Errorf("%s: %s with a sum of %g and an error of %.3f", line, info.Type, sum, rootMeanSquare(clean, rate))
		}
	}
	for _, flags := range []string{"", " --type float32"} {
		if r := f.run("denoise in/few_counts.tif --out o.png"+flags).expect(t, exitInput, "cannot hold", "float32"); f.glob("o.png") != nil || f.glob(".cksvd*") != nil {
			t.Errorf("the refusal left something:\n%s", r.stderr)
		}
	}
	f.mustRun("denoise in/few_counts.tif --out o.png --type same", "warning", "--type auto")
}

func TestDenoiseRefusesAFaintPictureAtOnceOrKeepsItsSum(t *testing.T) {
	f, random := newFolder(t), rand.New(rand.NewPCG(1, 1))
	for _, rate := range []float64{2, 3.9, 4.05, 4.4, 6.3, 10.4} {
		faint, sum := image.NewGray(image.Rect(0, 0, 64, 64)), 0.0
		for i := range faint.Pix {
			for wait := random.ExpFloat64(); wait < rate*(1+0.05*math.Sin(float64(i)/600)); wait += random.ExpFloat64() {
				faint.Pix[i], sum = faint.Pix[i]+1, sum+1
			}
		}
		savePNG(t, f.dir, "faint.png", faint)
		out := fmt.Sprint("o", rate, ".png")
		if r := f.run("denoise faint.png --out " + out); f.glob(out) == nil {
			if r.expect(t, exitInput, "cannot hold"); rate > 5 || strings.Contains(r.stderr, "coding") {
				t.Errorf("%g photons:\n%s", rate, r.stderr)
			}
		} else if _, clean := f.levelsOf(out); rate < 3 || !(math.Abs(floats.Sum(clean)/sum-1) < 0.006) {
			t.Errorf("%g photons: a sum of %g became %g", rate, sum, floats.Sum(clean))
		}
	}
}

func TestDenoiseKeepsAStippleAndSaysSo(t *testing.T) {
	f, dots := newFolder(t), gaussian(64*64, 2)
	values := gaussian(len(dots), 1)
	for i, draw := range dots {
		values[i] = 5*values[i] + map[bool]float64{true: 20, false: 230}[draw > 2.5]
	}
	f.check(arraytest.Write(f.path("dots.npy"), []int{64, 64}, values))
	f.mustRun("denoise dots.npy --out kept.npy", "warning", "--hot fill")
	f.mustRun("denoise dots.npy --out filled.npy --hot fill", "hot or dead pixels")
	if kept, filled := floats.Min(f.array("kept.npy", "")), floats.Min(f.array("filled.npy", "")); kept > 30 || filled < 200 {
		t.Errorf("the darkest pixel is %.0f if kept, and %.0f if filled", kept, filled)
	}
}

func TestDenoiseWritesTheTypeAskedFor(t *testing.T) {
	f := newFolder(t)
	savePNG(t, f.dir, "noisy.png", waves(30, 20, 8))
	for line, want := range map[string]raster.Type{
		"a.tif": "uint8", "b.tif --type float32": "float32", "c.npy": "float64", "d.npy --type same": "uint8", "e.h5 --type float32": "float32",
	} {
		f.mustRun("denoise noisy.png --out " + line)
		if info, levels := f.levelsOf(strings.Fields(line)[0]); info.Type != want || slices.ContainsFunc(levels, func(v float64) bool { return v != math.Round(v) }) != want.IsFloat() {
			t.Errorf("%s is %s, or rounded when it should not be", line, info.Type)
		}
	}
	// A flat picture with slight noise loses nothing that matters to rounding.
	flat := image.NewGray(image.Rect(0, 0, 40, 40))
	for i, noise := range gaussian(len(flat.Pix), 1) {
		flat.Pix[i] = uint8(100.9 + noise)
	}
	savePNG(t, f.dir, "flat.png", flat)
	f.mustRun("denoise flat.png --out o.png")
}

func TestDenoiseKeepsAMosaic(t *testing.T) {
	f := reportedImages(t)
	var found foundNoise
	r := f.mustRun("denoise in/bayer.tif --out o.tif --json")
	r.decode(t, &found)
	_, clean := f.levelsOf("o.tif")
	if e := rootMeanSquare(clean, f.array("in/truth/bayer.npy", "")); !(math.Abs(found.Sigma-30) < 2 && e < 11) || strings.Contains(r.stderr, "warning") {
		t.Errorf("found %+v, and left an error of %.1f:\n%s", found, e, r.stderr)
	}
}

// writeKindsOfNoise saves a disc under each, in the folder in.
func (f folder) writeKindsOfNoise() {
	const side = 96
	a, b := gaussian(side*(side+2), 1), gaussian(side*side, 2)
	f.check(os.Mkdir(f.path("in"), 0o777))
	for name, noisy := range map[string]func(i int, level float64) float64{
		"correlated": func(i int, level float64) float64 { return level + 5*(a[i]+a[i+1]+a[i+side]+a[i+side+1]) },
		"rician":     func(i int, level float64) float64 { return math.Hypot(level+10*a[i], 10*b[i]) },
		"varying":    func(i int, level float64) float64 { return level + (2+float64(i/side)/6)*a[i] },
		"hot":        func(i int, level float64) float64 { return level + 10*a[i] + map[bool]float64{true: 900}[i%401 == 200] },
	} {
		values := make([]float64, side*side)
		for i := range values {
			values[i] = noisy(i, map[bool]float64{true: 150}[math.Hypot(float64(i%side-30), float64(i/side-40)) < 22])
		}
		f.check(arraytest.Write(f.path("in/"+name+".npy"), []int{side, side}, values))
	}
}

func TestDenoiseSaysWhatItFound(t *testing.T) {
	f := newFolder(t)
	f.writeKindsOfNoise()
	for name, right := range map[string]func(foundNoise) bool{
		"correlated": func(n foundNoise) bool { return n.Noise == "correlated" },
		"rician":     func(n foundNoise) bool { return n.Noise == "rician" },
		"varying":    func(n foundNoise) bool { return n.Noise == "gaussian" && n.Range != nil && n.Range[1] > 2*n.Range[0] },
		"hot":        func(n foundNoise) bool { return n.Noise == "gaussian" && n.Hot >= 23 && n.Hot <= 25 },
	} {
		var found foundNoise
		r := f.mustRun("denoise in/" + name + ".npy --out o.npy --json")
		if r.decode(t, &found); !right(found) || !(math.Abs(found.Sigma-10) < 1.5 && math.Abs(found.Removed-1) < 0.2) || strings.Contains(r.stderr, "warning") {
			t.Errorf("%s: found %+v:\n%s", name, found, r.stderr)
		}
	}
	f.mustRun("denoise in/correlated.npy --out o.npy --noise gaussian", "warning", "--noise correlated")
	f.mustRun("denoise in/hot.npy --out o.npy --sigma 2", "warning", "leave out --sigma")
}

func TestDenoiseWarnsOfNoiseThatMayBeATexture(t *testing.T) {
	const side = 128
	f, random := newFolder(t), rand.New(rand.NewPCG(1, 1))
	white, values := make([]float64, side*side+side+1), make([]float64, side*side)
	for i := range white {
		white[i] = random.NormFloat64()
	}
	for i := range values {
		y, x := float64(i/side), float64(i%side)
		strength := 7 * math.Exp(0.8*math.Sin(y/13)*math.Cos(x/17))
		values[i] = map[bool]float64{true: 150}[math.Hypot(x-40, y-50) < 30] + strength*(white[i]+white[i+1]+white[i+side]+white[i+side+1])
	}
	f.check(arraytest.Write(f.path("uneven.npy"), []int{side, side}, values))
	f.mustRun("denoise uneven.npy --out o.npy", "warning", "may be a fine texture", "--noise gaussian")
	if r := f.mustRun("denoise uneven.npy --out o.npy --noise correlated"); strings.Contains(r.stderr, "texture") {
		t.Errorf("it warns though told:\n%s", r.stderr)
	}
}

func TestDenoiseGivesOneResultForEachKindOfNoise(t *testing.T) {
	f := newFolder(t)
	f.writeKindsOfNoise()
	counts, err := os.ReadFile("../../io/testdata/reported/few_counts.tif")
	f.check(err)
	f.writeText("in/x.tif", string(counts))
	f.mustRun("denoise in --out unbroken --threads 3")
	killed := f.start("denoise in --out resumed --threads 1")
	killed.await("an output", func() bool { return f.glob("resumed/*.npy") != nil })
	killed.signal(syscall.SIGKILL)
	killed.wait()
	if f.mustRun("denoise in --out resumed --ranks 3"); !maps.Equal(f.contents("resumed"), f.contents("unbroken")) {
		t.Error("the folder depends on the ranks, the threads or the break")
	}
}

func TestDenoiseOnRealCameras(t *testing.T) {
	const cameras = "../../../shared/inputs/real/cameras/"
	if _, err := os.Stat(cameras); err != nil {
		t.Skip(err)
	}
	const name = "/d800_iso3200_3.png" // which has 32.5 dB
	if got := mustDenoise(t, cameras+"noisy"+name, t.TempDir()+name, cameras+"true"+name); got.PSNR < 39.5 {
		t.Errorf("found %+v", got)
	}
}

func TestDenoiseTellsOMEOfFloat32(t *testing.T) {
	f := reportedImages(t)
	f.mustRun("denoise in/few_counts.npy --out counts.ome.tif --sigma 0")
	f.mustRun("denoise counts.ome.tif --out o.ome.tif", "is float32")
	if before, after := string(f.bytesOf("counts.ome.tif")), string(f.bytesOf("o.ome.tif")); !strings.Contains(before, `Type="uint16"`) || !strings.Contains(after, `Type="float"`) {
		t.Error("the description does not name the samples' type")
	}
}
