package io

import (
	"cmp"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const reported = "testdata/reported/"

// convert expects path to be refused as format, runs the command of the refusal, and returns the file that it made.
func convert(t *testing.T, path, format string) string {
	path, err := filepath.Abs(path)
	must(t, err)
	paths, _, err := List([]string{path}, 0)
	must(t, err)
	_, err = OpenCorpus(t.Context(), paths, Options{})
	mustMention(t, err, path, format, ": python3 -c ")
	_, arguments, _ := strings.Cut(err.Error(), ": python3 ")
	remedy := exec.Command("sh", "-c", cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3")+" "+arguments)
	remedy.Dir = t.TempDir()
	if output, err := remedy.CombinedOutput(); err != nil && os.Getenv("CI") == "" && strings.Contains(string(output), "No module named") {
		t.Skip(string(output))
	} else if err != nil {
		t.Fatalf("%s: %v: %s", arguments, err, output)
	}
	made, _, err := List([]string{remedy.Dir}, 0)
	must(t, err)
	return made[0]
}

func TestRemediesForReportedFormatsWork(t *testing.T) {
	for _, test := range []struct {
		file, format string
		sum          float64
	}{
		{"scaled.mnc", "MINC", 6774.73289082},
		{"sparse.h5ad", "sparse matrix", 516},
		{"version5.mat", "MAT-file of version 5", -52.7866973763},
		{"bfloat16.npy", "may be bfloat16", -52.5177717209},
	} {
		t.Run(test.file, func(t *testing.T) {
			s, err := Inspect(t.Context(), convert(t, reported+test.file, test.format), Options{})
			if must(t, err); math.Abs(*s.Sum-test.sum) > 1e-7 {
				t.Errorf("the sum is %v, want %v", *s.Sum, test.sum)
			}
		})
	}
}

func TestReportedFormatsAreRead(t *testing.T) {
	for file, want := range map[string]float64{"acts.safetensors": -52.5177717209, "array.zarr": -52.7866973763, "bold.nii.gz": -52.7866973763} {
		s, err := Inspect(t.Context(), reported+file, Options{})
		if must(t, err); math.Abs(*s.Sum-want) > 1e-7 {
			t.Errorf("the sum of %s is %v, want %v", file, *s.Sum, want)
		}
	}
}

func TestRemediesForOtherFormatsWork(t *testing.T) {
	dir := t.TempDir()
	for line := range strings.Lines(python(t, "testdata/foreign.py", dir)) {
		name, format, _ := strings.Cut(strings.TrimSpace(line), "\t")
		t.Run(name, func(t *testing.T) {
			if c := open(t, Options{}, convert(t, filepath.Join(dir, name), format)); c.Dim() != 16 || !slices.Equal(allRows(c), formsMatrix(t)) {
				t.Error("other values came back")
			}
		})
	}
}

func TestFormatsAreNamed(t *testing.T) {
	for format, head := range map[string]string{
		"an image": "\x89PNG\r\n\x1a\n", "Parquet": "PAR1\x15\x04", "a PyTorch file": "PK\x03\x04\x00\x00archive/data.pkl",
		"DICOM": strings.Repeat("\x00", 128) + "DICM", "no format that we know": "\x01\x02\x03\x04\x05\x06", "gunzip": "\x1f\x8b\x08",
	} {
		path := t.TempDir() + "/data"
		must(t, writeText(path, head))
		_, err := OpenCorpus(t.Context(), []string{path}, Options{})
		mustMention(t, err, format)
	}
}
