package raster

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/store/storetest"
)

func TestDrawnStoresAreWrittenBackAsTheyWere(t *testing.T) {
	const script = "../../testdata/stores.py"
	copies := map[[2]string]int{}
	for _, d := range arraytest.Draw(t, script, 46) {
		dir, name := filepath.Split(d.Path)
		if format := input.OutputFormat(name); format != "zarr" && format != "nifti" {
			continue
		}
		r := mustOpen(t, d.Path+d.Within)
		if warnings := copyTo(t, dir+"copy-"+name, r, Output{}); strings.Contains(name, "ome") != strings.Contains(warnings, "other resolutions") {
			t.Errorf("%s warns %q", name, warnings)
		}
		copies[[2]string{d.Python, dir}]++
	}
	for place, count := range copies {
		checked, err := exec.Command(place[0], "-B", script, place[1], "-").CombinedOutput()
		if err != nil || strings.Count(string(checked), "copy-") != count {
			t.Errorf("%v: %s", err, checked)
		}
	}
}

func TestOtherImagesBecomeZarrAndNIfTI(t *testing.T) {
	for _, in := range []string{"calibrated.tif", "rgb.tif", "stack.tif", "bands.tif", "attenuation.npy", "bold.nii.gz", "array.zarr"} {
		for _, out := range []string{"o.zarr", "o.ome.zarr", "o.nii", "o.nii.gz"} {
			r, path := mustOpen(t, reported+in), filepath.Join(t.TempDir(), out)
			copyTo(t, path, r, Output{})
			got, whole := mustOpen(t, path), geometry.Box{Frame: r.Frames - 1, Size: r.Size}
			if got.Type != r.Type || got.Size != r.Size || got.Channels != r.Channels || !same(mustRead(t, got, whole), mustRead(t, r, whole)) {
				t.Errorf("%s as %s is %s, not the same %s", in, out, got.Info, r.Info)
			}
			if size := array.Convert(got.Spacing[2], got.Unit, r.Unit); r.isCalibrated() && !floats.EqualApprox([]float64{size}, r.Spacing[2:], 1e-6) {
				t.Errorf("%s as %s has pixels of %g %s", in, out, size, r.Unit)
			}
		}
	}
}

func TestAnOMETIFFHasPlanesWhateverTheOrderOfItsInput(t *testing.T) {
	r, path := mustOpen(t, reported+"bold.nii.gz"), filepath.Join(t.TempDir(), "o.ome.tif")
	copyTo(t, path, r, Output{})
	got, whole := mustOpen(t, path), geometry.Box{Frame: r.Frames - 1, Size: r.Size}
	if got.Named != "TZYX" || got.Size != r.Size || !same(mustRead(t, got, whole), mustRead(t, r, whole)) || !strings.Contains(got.TIFF.Tags[0].Text(), "<OME") {
		t.Errorf("%s %s became %s %s", r.Named, r.Info, got.Named, got.Info)
	}
}

// What a file says is applied, or else named when it is opened or when an output lacks it.
func TestWhatElseAFileSays(t *testing.T) {
	dir := t.TempDir()
	python(t, "particulars.py", dir)
	for name, want := range map[string]string{
		"timed.nii":  "does not keep the time step, the description, the extensions",
		"sized.nii":  "does not keep the pixel size, which has no unit",
		"timed.zarr": "does not keep the time step",
		"sized.h5":   "does not keep the attribute axistags",
	} {
		if warnings := copyTo(t, dir+"/o.npy", mustOpen(t, dir+"/"+name), Output{}); !strings.Contains(warnings, want) {
			t.Errorf("%s warns %q", name, warnings)
		}
	}
	for _, name := range []string{"lettered.h5", "lettered.zarr"} {
		if r := mustOpen(t, dir+"/"+name); r.Named != "ZCYX" || r.Guessed || r.Channels != 2 {
			t.Errorf("%s is %s %s", name, r.Named, r.Info)
		}
	}
	cube := mustOpen(t, dir+"/cube.nii")
	for _, name := range []string{"cube.tif", "cube.npy"} { // the first names other axes, and the second none
		whole := geometry.Box{Size: cube.Size}
		if twin, err := Open(dir+"/"+name, Options{Like: &cube.Info}); err != nil || !same(mustRead(t, twin, whole), mustRead(t, cube, whole)) {
			t.Errorf("%s does not lie over cube.nii: %v", name, err)
		}
	}
	if doubts := mustOpen(t, dir+"/alpha_first.tif").Array.Doubts; len(doubts) != 1 || !strings.Contains(doubts[0].Error(), "alpha") {
		t.Error("an alpha that is not applied gives", doubts)
	}
	for name, damaged := range map[string]bool{"plain": false, "predicted": false, "plain-damaged": true, "predicted-damaged": true} {
		r := mustOpen(t, dir+"/"+name+".tif")
		if err := r.Read(geometry.Box{Size: r.Size}, make([]float64, r.Size.Cells())); (err != nil) != damaged {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyAZarrThatIsAsWeWroteItIsReplaced(t *testing.T) {
	r := mustOpen(t, reported+"stack.tif")
	for change, cause := range map[string]string{"": "", "notes.txt": "has been changed", "0/0/0": "has been changed", ".zattrs": "has been changed", ".zarray": "nothing shows"} {
		dir := t.TempDir()
		path := dir + "/o.zarr"
		copyTo(t, path, r, Output{})
		if change == ".zarray" {
			os.Remove(path + "/.zattrs")
		} else if old, _ := os.ReadFile(path + "/" + change); change != "" && os.WriteFile(path+"/"+change, append(old, ' '), 0o666) != nil {
			t.Fatal("cannot change", change)
		}
		if w, err := Create(storetest.At(path), r.Info, Output{}); cause != "" && (err == nil || !strings.Contains(err.Error(), cause)) {
			t.Errorf("after a change to %s: %v", change, err)
		} else if cause == "" {
			if err != nil || w.Commit() == nil || mustOpen(t, path).Size != r.Size {
				t.Errorf("an unfinished Zarr did not leave the old one: %v", err)
			}
			if copyTo(t, path, mustOpen(t, reported+"rgb.tif"), Output{}); mustOpen(t, path).Channels != 3 {
				t.Error("it was not replaced")
			}
		}
		if left, _ := filepath.Glob(dir + "/*"); !slices.Equal(left, []string{path}) {
			t.Errorf("left behind: %v", left)
		}
	}
}
