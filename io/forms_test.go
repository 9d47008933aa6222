package io

import (
	"cmp"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/hdf5"
)

const forms = "testdata/forms/"

// formsMatrix reads the 300 x 16 matrix of the forms without the code under test.
func formsMatrix(t testing.TB) []float64 {
	raw, err := os.ReadFile(forms + "c_order.npy")
	must(t, err)
	values := make([]float64, 300*16)
	_, err = binary.Decode(raw[len(raw)-8*len(values):], binary.LittleEndian, values)
	must(t, err)
	return values
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustMention(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %v, want one line with %q", err, word)
		}
	}
}

func open(t testing.TB, options Options, paths ...string) *Corpus {
	t.Helper()
	c, err := OpenCorpus(t.Context(), paths, options)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func allRows(c *Corpus) []float64 {
	return slices.Clone(c.Rows64(0, int(c.Len()), make([]float64, int(c.Len())*c.Dim())))
}

// python runs a script, where h5py is installed.
func python(t testing.TB, args ...string) string {
	t.Helper()
	program := cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3")
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil && os.Getenv("CI") == "" && exec.Command(program, "-c", "import h5py").Run() != nil {
		t.Skip("needs Python with h5py")
	}
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

// checkForm reads a file on one rank and on seven, in both precisions, and inspects it.
func checkForm(t *testing.T, path, expected string) {
	options := Options{Transpose: expected == "transposed", Threads: 3}
	if cause, refused := strings.CutPrefix(expected, "refuse: "); refused {
		c, err := OpenCorpus(t.Context(), []string{path}, options)
		if err == nil { // the engine looks for NaN and Inf, and so does Inspect
			c.Close()
			_, err = Inspect(t.Context(), path, options)
		}
		mustMention(t, err, path, cause)
		return
	}
	want, sum := formsMatrix(t), 0.0
	for i := range want {
		if expected == "bits" {
			want[i] = math.Mod(want[i], 2)
		}
		sum += want[i]
	}
	for _, options.Ranks = range []int{1, 7} {
		var wide, narrow []float64
		for options.Rank = range options.Ranks {
			c := open(t, options, path)
			wide = append(wide, allRows(c)...)
			for row := range c.Len() {
				for _, v := range c.Rows32(row, 1, make([]float32, 16)) {
					narrow = append(narrow, float64(v))
				}
			}
		}
		if !slices.Equal(wide, want) || !slices.Equal(narrow, want) {
			t.Fatalf("other values on %d ranks", options.Ranks)
		}
	}
	summary, err := Inspect(t.Context(), path, options)
	must(t, err)
	if *summary.Sum != sum || summary.Samples != 300 || summary.Dim != 16 {
		t.Errorf("sum %v of %d x %d, want %v", *summary.Sum, summary.Samples, summary.Dim, sum)
	}
}

func TestManifest(t *testing.T) {
	manifest, err := os.ReadFile(forms + "manifest.tsv")
	must(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		switch plugin, needed := map[string]filter.ID{"lz4.h5": 32004}[fields[0]]; {
		case fields[0] == "transposed.h5":
			fields[2] = "transposed"
		case needed && !hdf5.HasFilter(plugin) && os.Getenv("CI") == "":
			fields[2] = "refuse: install " + plugin.Package()
		}
		t.Run(fields[0], func(t *testing.T) { checkForm(t, forms+fields[0], fields[2]) })
	}
}

func TestRarerForms(t *testing.T) {
	dir := t.TempDir()
	for line := range strings.Lines(python(t, "-W", "ignore", "testdata/more_forms.py", dir)) {
		name, expected, _ := strings.Cut(strings.TrimSpace(line), "\t")
		t.Run(name, func(t *testing.T) {
			if name == "unknown_filter.h5" && hdf5.HasFilter(32024) {
				t.Skip("this machine has the plugin")
			}
			checkForm(t, filepath.Join(dir, name), expected)
		})
	}
}

func TestWhatIsMapped(t *testing.T) {
	for name, want := range map[string]bool{
		"f32.h5": true, "u8.h5": true, "f16.h5": true, "f64_be.h5": true, "unaligned.h5": true, "userblock.mat": true,
		"external_link.h5": true, "netcdf4_packed.nc": true, "c_order.npy": true, "stack4d.h5": true, "virtual.h5": true,
		"chunked.h5": false, "gzip.h5": false, "compact.h5": false, "fortran_order.npy": false,
	} {
		summary, err := Inspect(t.Context(), forms+name, Options{})
		must(t, err)
		if c := open(t, Options{}, forms+name); (c.Unpacked() || c.Decodes()) == want || summary.Mapped != want || (summary.WhyNotMapped == "") != want {
			t.Errorf("%s: mapped should be %t: %+v", name, want, summary)
		}
	}
}

func TestNamedDataset(t *testing.T) {
	if c := open(t, Options{Dataset: "train"}, forms+"ambiguous.h5"); !slices.Equal(allRows(c), formsMatrix(t)) {
		t.Error("/train has other values")
	}
	for dataset, cause := range map[string]string{
		"/run1/test/data": "there is no /run1/test; the file has /run1/train/data",
		"run1":            "/run1 is a group",
	} {
		_, err := OpenCorpus(t.Context(), []string{forms + "nested.h5"}, Options{Dataset: dataset})
		mustMention(t, err, cause)
	}
}
