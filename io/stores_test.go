package io

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/input"
)

func TestDrawnStoresAreReadAsTheirLibrariesReadThem(t *testing.T) {
	for _, d := range arraytest.Draw(t, "testdata/stores.py", 92) {
		t.Run(filepath.Base(d.Path), func(t *testing.T) {
			path := d.Path + d.Within
			a, err := input.Open(path, "")
			must(t, err)
			if !slices.Equal(a.Shape, d.Shape) || a.Axes != d.Axes || !floats.EqualApprox(a.Spacing[:], d.Spacing[:], 1e-12) || a.Doubts != nil {
				t.Errorf("%v %q %v %v, want %v %q %v", a.Shape, a.Axes, a.Spacing, a.Doubts, d.Shape, d.Axes, d.Spacing)
			}
			listing, err := NewListing([]string{path}, 0)
			must(t, err)
			for _, options := range []Options{{Ranks: 1}, {Ranks: 3, Threads: 2}, {Ranks: 4, LastAxis: true}} {
				var got []float64
				options.KeepMissing = true
				for options.Rank = range options.Ranks {
					c, err := listing.Open(t.Context(), options, Team{Warn: func(error) {}})
					must(t, err)
					got = append(got, allRows(c)...)
					must(t, c.Err())
					c.Close()
				}
				if !floats.Same(got, d.Values) {
					t.Fatalf("%+v gives other values", options)
				}
			}
		})
	}
}

// store2x2 makes a Zarr of the bytes 1 to 4 in one chunk, with some fields of its metadata in place of the usual.
func store2x2(t *testing.T, fields string) string {
	dir := t.TempDir() + "/a.zarr"
	must(t, os.MkdirAll(dir+"/c/0", 0o777))
	must(t, writeText(dir+"/c/0/0", "\x01\x02\x03\x04"))
	must(t, writeText(dir+"/zarr.json", `{"zarr_format": 3, "node_type": "array", "shape": [2, 2], "data_type": "uint8", "fill_value": 0,
		"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2, 2]}}, "chunk_key_encoding": "default", "codecs": ["bytes"]`+fields+"}"))
	return dir
}

func TestWhatAZarrHasThatIsNotReadIsNamed(t *testing.T) {
	const shards = `{"name": "sharding_indexed", "configuration": {"chunk_shape": [1, 1], "index_codecs": ["bytes"], "codecs": [`
	for fields, cause := range map[string]string{
		`"codecs": ["bytes", "numcodecs.lzma"]`:                                 "the codec numcodecs.lzma",
		`"codecs": [` + shards + shards + `"bytes"]}}]}}]`:                      "shards within shards",
		`"codecs": [` + shards + `"bytes"]}}, "gzip"]`:                          "gzip on whole shards",
		`"codecs": [` + shards + `"bytes"]}}]`:                                  "cannot read the chunk c/0/0",
		`"codecs": ["bytes", "crc32c"]`:                                         "checksum does not match",
		`"codecs": ["bytes", "blosc"]`:                                          "cannot read the chunk c/0/0",
		`"codecs": [{"name": "transpose", "configuration": {"order": [0, 0]}}]`: "no valid order",
		`"chunk_grid": "rectilinear"`:                                           "the chunk grid rectilinear",
		`"storage_transformers": ["partial"]`:                                   "the storage transformer partial",
		`"novelty": {}`:                                                         "the extension novelty",
		`"data_type": "complex64"`:                                              "complex type",
		`"data_type": "string"`:                                                 "string type",
		`"data_type": "uint16"`:                                                 "4 bytes in place of 8",
		`"fill_value": "none"`:                                                  "no valid fill_value",
		`"shape": [2, 2, 2]`:                                                    "no valid chunk_shape",
		`"zarr_format": 4`:                                                      "Zarr version 4",
	} {
		path := store2x2(t, ", "+fields)
		_, err := Inspect(t.Context(), path, Options{})
		mustMention(t, err, path, cause)
	}
}

func TestOnlyAChunkThatWasLeftOutHasTheFillValue(t *testing.T) {
	path := store2x2(t, `, "data_type": "float32", "fill_value": "0x40490fdb", "novelty": {"must_understand": false}`)
	must(t, os.Remove(path+"/c/0/0"))
	if got := allRows(open(t, Options{}, path)); !slices.Equal(got, slices.Repeat([]float64{float64(float32(math.Pi))}, 4)) {
		t.Errorf("got %v", got)
	}
	must(t, os.Symlink("not-fetched", path+"/c/0/0"))
	_, err := Inspect(t.Context(), path, Options{})
	mustMention(t, err, "link to nothing")
}

func TestAZarrIsOneInput(t *testing.T) {
	path, guard := store2x2(t, ""), NewGuard()
	if paths, _, err := List([]string{filepath.Dir(path)}, 0); err != nil || !slices.Equal(paths, []string{path}) {
		t.Fatalf("its folder lists %v, %v", paths, err)
	}
	open(t, Options{Guard: guard}, path+"/")
	link := t.TempDir() + "/link"
	must(t, os.Symlink(path+"/c", link))
	for _, out := range []string{path + "/model.h5", path + "/c/0/0", link + "/0/1"} {
		mustMention(t, guard.Claim(out), "within the Zarr", "is an input")
	}
	must(t, os.Chmod(path+"/c/0/0", 0o600))
	must(t, guard.CheckInputs())
	must(t, os.Rename(path+"/c/0/0", path+"/c/0/1"))
	mustMention(t, guard.CheckInputs(), path, "while in use")
}
