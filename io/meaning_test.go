package io

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestLastAxisInEveryLayout(t *testing.T) {
	dir := t.TempDir()
	python(t, "testdata/cubes.py", dir)
	files, err := os.ReadDir(dir)
	if must(t, err); len(files) != 10 {
		t.Fatal(files)
	}
	for _, file := range files {
		path := dir + "/" + file.Name()
		options := Options{LastAxis: true, Transpose: strings.HasPrefix(file.Name(), "first"), Threads: 2}
		for _, options.Ranks = range []int{1, 2, 7, 23} {
			var got []float64
			for options.Rank = range options.Ranks {
				got = append(got, allRows(open(t, options, path))...)
			}
			if !slices.Equal(got, counting(0, 120)) {
				t.Fatalf("%s on %d ranks: %v", file.Name(), options.Ranks, got)
			}
		}
		if s, err := Inspect(t.Context(), path, options); err != nil || s.Samples != 60 || s.Dim != 2 || *s.Sum != 119*60 {
			t.Errorf("%s: %+v, %v", file.Name(), s, err)
		}
	}
}

func TestMissingCellsBecomeNaN(t *testing.T) {
	dir := t.TempDir()
	python(t, "-c", `
import h5py, numpy as np, os, sys
os.chdir(sys.argv[1])
def save(name, dtype, hole, attrs, scale=1, **options):
    Y = (np.arange(600).reshape(3, 200) / scale).astype(dtype)
    Y[1] = hole
    if attrs:
        Y[2, 130] = hole
    h5py.File(name, "w").create_dataset("Y", data=Y, **options).attrs.update(attrs)
save("float.h5", "f4", 1e20, {"_FillValue": 1e20})
save("double.h5", "f8", np.inf, {"missing_value": np.inf})
save("packed.h5", ">i2", -1, {"_FillValue": -1, "scale_factor": 0.5}, 0.5, compression="gzip")
save("unsigned.h5", "i2", -1, {"_Unsigned": "true", "valid_max": np.int16(600)})
save("unwritten.h5", "f4", 7, {}, fillvalue=7)`, dir)
	for _, name := range []string{"float", "double", "packed", "unsigned", "unwritten"} {
		path := dir + "/" + name + ".h5"
		_, err := OpenCorpus(t.Context(), []string{path}, Options{})
		mustMention(t, err, "cells are missing", "--missing mask")
		c := open(t, Options{KeepMissing: true}, path)
		narrow := c.Rows32(0, 3, make([]float32, 600))
		for i, v := range allRows(c) {
			hole := i/200 == 1 || i == 530 && name != "unwritten"
			if math.IsNaN(v) != hole || math.IsNaN(float64(narrow[i])) != hole || !hole && (v != float64(i) || narrow[i] != float32(i)) {
				t.Fatalf("%s: cell %d is %v or %v", name, i, v, narrow[i])
			}
		}
	}
}

func TestGuessesComeWithAWarning(t *testing.T) {
	dir := t.TempDir()
	python(t, "-c", `
import h5py, numpy as np, os, sys
os.chdir(sys.argv[1])
Y = np.ones((9, 2), "i2")
def save(name, attrs={}, **others):
    f = h5py.File(name, "w")
    f.update(Y=Y, **others)
    f["Y"].attrs.update(attrs)
    return f
save("Slope", {"Slope": 0.1, "Intercept": 0})
save("gain of").create_group("what").attrs["gain"] = 0.5
save("HDF4", {"scale_factor": 2, "add_offset": 1, "calibrated_nt": 22})
save("valid_range", {"scale_factor": 2, "valid_range": [0.0, 1.0]})
save("equally large", X=Y)
save("the larger", signal=np.ones(100))
save("none", {"scale": 1, "offset": "UTC", "nodata": np.nan}, mask=Y[:2], labels=Y[:, 0])`, dir)
	for _, name := range []string{"Slope", "gain of", "HDF4", "valid_range", "equally large", "the larger", "none"} {
		path := dir + "/" + name
		l, err := NewListing([]string{path, path}, 0)
		must(t, err)
		var warnings []string
		c, err := l.Open(t.Context(), Options{}, Team{Warn: func(w error) { warnings = append(warnings, strings.TrimPrefix(w.Error(), path)) }})
		must(t, err)
		c.Close()
		if name == "none" && warnings != nil || name != "none" && (len(warnings) != 1 || !strings.Contains(warnings[0], name)) {
			t.Errorf("%s: %q", name, warnings)
		}
	}
}
