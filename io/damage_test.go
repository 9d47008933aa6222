package io

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/store/storetest"
)

var flipEvery = flag.Int("flip-every", 37, "how far apart the bytes lie that TestDamageNeverPasses changes")

// readAll returns all that the program takes from a file, or an error if it notices damage.
func readAll(t *testing.T, path string) (string, error) {
	s, err := Inspect(t.Context(), path, Options{})
	if err != nil {
		return "", err
	}
	if s.Warnings != nil {
		return "", fmt.Errorf("%s", s.Warnings[0])
	}
	summary, err := json.Marshal(s)
	switch s.Kind {
	case kindModel:
		m, modelErr := ReadModel(path)
		if modelErr == nil {
			m.Inputs = nil // only a record
		}
		return fmt.Sprint(string(summary), m), cmp.Or(err, modelErr)
	case kindCodes:
		for _, name := range []string{"X/indices", "X/indptr", "mean"} {
			_, values, arrayErr := arraytest.Read(path, name)
			summary, err = fmt.Append(summary, values), cmp.Or(err, arrayErr)
		}
	}
	return string(summary), err
}

func TestDamageNeverPasses(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteModel(storetest.At(dir+"/model.h5"), someModel()))
	for _, path := range []string{
		dir + "/model.h5",
		writeShard(t, dir+"/shard.h5", ShardOptions{Dim: 2, Patch: someModel().Patch}, counting(0, 200)),
		writeShard(t, dir+"/zstd.h5", ShardOptions{Dim: 2, Compression: "zstd"}, counting(0, 200)),
		writeCodes(t, dir+"/codes.h5", CodesOptions{Atoms: 16, Mean: true, Config: []byte(`{"sparsity":8}`)}, someCodes(20)),
	} {
		want, err := readAll(t, path)
		must(t, err)
		image, err := os.ReadFile(path)
		must(t, err)
		noticed := 0
		for at := 0; at < len(image); at += *flipEvery {
			if near := image[max(0, at-32):min(len(image), at+32)]; len(bytes.Trim(near, "\x00")) == 0 && *flipEvery > 1 {
				continue // padding
			}
			image[at] ^= 1 << (at % 8)
			must(t, cmp.Or(os.Remove(path), os.WriteFile(path, image, 0o666))) // libhdf5 may keep a damaged file open
			image[at] ^= 1 << (at % 8)
			if got, err := readAll(t, path); err == nil && got != want {
				t.Fatalf("%s, byte %d: got %s, want %s", path, at, got, want)
			} else if err != nil {
				mustMention(t, err, path)
				noticed++
			}
		}
		if noticed == 0 {
			t.Errorf("%s: no flip was noticed", path)
		}
	}
}

func TestPythonReadsAndEditsOurText(t *testing.T) {
	path, model := t.TempDir()+"/model.h5", someModel()
	must(t, WriteModel(storetest.At(path), model))
	got := python(t, "-c", `
import h5py, sys
with h5py.File(sys.argv[1], "r+") as f:
    print(repr(f.attrs["kind"]), f["inputs"].asstr()[1], f["D"].fletcher32, f["D"][2, 0])
    f.attrs["config"] = '{"sparsity":2}'
    f["D"][0] = 0, -1`, path)
	if strings.TrimSpace(got) != "'model' données.npy True 0.6" {
		t.Error(got)
	}
	model.Config, model.D[0], model.D[1] = []byte(`{"sparsity":2}`), 0, -1
	holdsModel(t, path, model)
}
