package io

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/store/storetest"
)

var compressions = []string{"none", "gzip", "zstd"}

// sparse is a CSR matrix with means.
type sparse struct {
	start       []int64
	index       []int32
	value, mean []float64
}

// someCodes has from 0 to 8 entries a row, out of 16.
func someCodes(rows int) sparse {
	s := sparse{start: []int64{0}, mean: counting(1, rows)}
	for row := range rows {
		for j := range row % 9 {
			s.index, s.value = append(s.index, int32(2*j+row%2)), append(s.value, float64(row+j)/4)
		}
		s.start = append(s.start, int64(len(s.index)))
	}
	return s
}

func (s sparse) rows(from, to int) sparse {
	return sparse{s.start[from : to+1], s.index, s.value, s.mean[from:to]}
}

func writeCodes(t testing.TB, path string, options CodesOptions, s sparse, parts ...string) string {
	t.Helper()
	w, err := CreateCodes(storetest.At(path), options)
	must(t, err)
	defer w.Abort()
	for row := 0; row < len(s.mean); row += 777 {
		block := s.rows(row, min(row+777, len(s.mean)))
		must(t, w.Append(block.start, block.index, block.value, block.mean, block.mean))
	}
	for _, part := range parts {
		must(t, w.AppendFile(t.Context(), part))
	}
	must(t, w.Commit())
	return path
}

func holds[T int32 | int64 | float64](t *testing.T, path, dataset string, want []T) {
	t.Helper()
	_, got, err := arraytest.Read(path, dataset)
	must(t, err)
	if !slices.EqualFunc(got, want, func(a float64, b T) bool { return a == float64(b) }) {
		t.Errorf("%s of %s has other values", dataset, path)
	}
}

func holdsCodes(t *testing.T, path string, want sparse) {
	t.Helper()
	holds(t, path, "X/indptr", want.start)
	holds(t, path, "X/indices", want.index)
	holds(t, path, "X/data", want.value)
	holds(t, path, "mean", want.mean)
	s, err := Inspect(t.Context(), path, Options{})
	must(t, err)
	if !slices.Equal(s.Shape, []int64{int64(len(want.mean)), 16}) || s.NonZeros != int64(len(want.value)) {
		t.Errorf("%+v", s)
	}
}

func TestCodesJoinInOrder(t *testing.T) {
	const rows = 1 << 16 // several chunks of values, and means that end with their chunk
	whole, dir := someCodes(rows), t.TempDir()
	for i, compression := range compressions {
		options := CodesOptions{Atoms: 16, Mean: true, Float64: i != 1, Compression: compression, Threads: 1 + i}
		empty := writeCodes(t, dir+"/empty.h5", options, sparse{})
		holdsCodes(t, empty, sparse{start: []int64{0}})
		holdsCodes(t, writeCodes(t, dir+"/joined.h5", options, whole.rows(0, 100),
			writeCodes(t, dir+"/1.h5", options, whole.rows(100, rows-1)), empty,
			writeCodes(t, dir+"/2.h5", options, whole.rows(rows-1, rows))), whole)
		usage := make([]int64, 16)
		for _, atom := range whole.index {
			usage[atom]++
		}
		holds(t, dir+"/joined.h5", "usage", usage)
		holds(t, dir+"/joined.h5", "error", whole.mean) // which stand in for them
	}
	w, err := CreateCodes(storetest.At(dir+"/other.h5"), CodesOptions{Atoms: 17, Mean: true})
	must(t, err)
	defer w.Abort()
	mustMention(t, w.AppendFile(t.Context(), dir+"/1.h5"), "another dictionary")
}

func TestShardsReadBackWithEqualBytesOnAnyThreads(t *testing.T) {
	patch := PatchInfo{Shape: []int{5, 7, 3}, MeanRemoved: true, Stride: 2}
	values := counting(0, 4000*105)
	for _, compression := range compressions {
		var files [2][]byte
		for i := range files {
			path := writeShard(t, t.TempDir()+"/a.h5", ShardOptions{Dim: 105, Compression: compression, Patch: patch, Threads: 1 + 3*i}, values)
			c := open(t, Options{Threads: 2}, path)
			if !slices.Equal(allRows(c), values) || !reflect.DeepEqual(c.Kind().Patch, patch) || c.Unpacked() || c.Decodes() == (compression == "none") {
				t.Errorf("%s: another shard came back", compression)
			}
			files[i], _ = os.ReadFile(path)
		}
		if !bytes.Equal(files[0], files[1]) {
			t.Errorf("%s: the bytes depend on the threads", compression)
		}
	}
}

func TestShardRowsInAnyOrder(t *testing.T) {
	path := t.TempDir() + "/a.h5"
	w, err := CreateShard(storetest.At(path), ShardOptions{Rows: 50, Dim: 2, Float64: true})
	must(t, err)
	var group errgroup.Group
	for row := int64(49); row >= 0; row-- {
		group.Go(func() error { return w.WriteRows(row, []float32{float32(2 * row), float32(2*row + 1)}) })
	}
	must(t, group.Wait())
	must(t, w.Commit())
	holds(t, path, "", counting(0, 100))

	w, err = CreateShard(storetest.At(path), ShardOptions{Rows: 2, Dim: 1})
	must(t, err)
	must(t, w.WriteRows(1, []float32{1}))
	mustMention(t, w.Commit(), "2 samples was given 1")
	holds(t, path, "", counting(0, 100))
}

func someModel() *Model {
	return &Model{
		Atoms: 3, Dim: 2, D: []float64{1, 0, 0, 1, 0.6, -0.8}, QInit: []float64{1, 2}, DRef: []float64{3, 4},
		Config: json.RawMessage(`{"coder":"omp","sparsity":1}`), StopReason: "iters", Usage: []float64{5, 6, 7},
		History: History{
			RMSE: []float64{0.5, 0.25}, HoldoutRMSE: []float64{0.75, 0.5}, Seconds: []float64{1, 2},
			Samples: []int64{1 << 33, 1 << 34}, Rounds: []int64{4, 8}, BytesSent: []int64{10, 20},
		},
		Phases: Phases{Coding: []float64{1}, Update: []float64{2}, Waiting: []float64{3}, IO: []float64{4}, Other: []float64{5}},
		Patch:  PatchInfo{Shape: []int{1, 2, 1}, MeanRemoved: true},
		Inputs: []string{"a b.h5", "données.npy"},
	}
}

func holdsModel(t *testing.T, path string, want *Model) {
	t.Helper()
	got, err := ReadModel(path)
	must(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestModelsReadBack(t *testing.T) {
	path := t.TempDir() + "/model.h5"
	for _, m := range []*Model{someModel(), {Atoms: 1, Dim: 1, D: []float64{1}, Config: json.RawMessage("{}")}} {
		must(t, WriteModel(storetest.At(path), m))
		holdsModel(t, path, m)
	}
	holdsModel(t, forms+"fortran_order.npy", &Model{Atoms: 300, Dim: 16, D: formsMatrix(t)})
	_, err := OpenCorpus(t.Context(), []string{path}, Options{})
	mustMention(t, err, "model file, not a shard")
	_, err = ReadModel(forms + "f32.h5")
	mustMention(t, err, "f32.h5", "there is no /D")
	must(t, WriteModel(storetest.At(path), &Model{Atoms: 1, Dim: 1, D: []float64{1}, DRef: []float64{1, 2}}))
	_, err = ReadModel(path)
	mustMention(t, err, "/d_ref has 2 values")
}

// The files of testdata/version1 must never be written again.
func TestFormatVersion1(t *testing.T) {
	holdsModel(t, "testdata/version1/model.h5", someModel())
	holdsCodes(t, "testdata/version1/codes.h5", someCodes(20))
	c := open(t, Options{}, "testdata/version1/shard.h5")
	if !slices.Equal(allRows(c), counting(0, 20)) || !reflect.DeepEqual(c.Kind().Patch, someModel().Patch) {
		t.Errorf("the shard holds %v as %+v", allRows(c), c.Kind().Patch)
	}
}

func TestLaterFormatsAreRefused(t *testing.T) {
	for kind, dataset := range map[string]string{kindShard: "Y", kindModel: "D", kindCodes: "X/data"} {
		path := t.TempDir() + "/later.h5"
		must(t, writeHDF5(storetest.At(path), func(file hdf5.Object) error {
			must(t, file.Write(dataset, floatType(true), []int64{1, 1}, make([]byte, 8)))
			return file.SetAttributes(hdf5.Named{Name: "kind", Value: kind}, hdf5.Named{Name: "format_version", Value: formatVersion + 1})
		}))
		_, err := Inspect(t.Context(), path, Options{})
		mustMention(t, err, "format version 4", "newer")
	}
}

func TestAWholeArrayWithNaNIsRefused(t *testing.T) {
	_, _, err := arraytest.Read(forms+"nan.h5", "")
	mustMention(t, err, "NaN at sample 250")
}
