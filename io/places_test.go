package io

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/store/storetest"
)

// The records come to more than 64 MiB, and runs cross the blocks in which places are copied.
func TestPlacesOfManyImagesReachTheCodes(t *testing.T) {
	const images, each, first = 30_000, 3, 4
	path, codes := filepath.Join(t.TempDir(), "shard.h5"), filepath.Join(t.TempDir(), "codes.h5")
	shard, err := CreateShard(storetest.At(path), ShardOptions{Rows: images * each, Dim: 1, Patch: PatchInfo{Shape: []int{1, 1, 1}}})
	must(t, err)
	var runs []PatchRun
	var means []float64
	for i := range int64(images) {
		run := PatchRun{Name: fmt.Append(nil, i), Layout: json.RawMessage("{}"), Count: each, Row: i * each}
		if i == images-1 {
			run.Layout = json.RawMessage(`"` + strings.Repeat("x", 2300) + `"`)
		}
		means = append(means, float64(i), float64(i)+0.25, float64(i)+0.5)
		must(t, shard.WritePlaces(run, make([]int64, each*PlaceWidth), means[run.Row:]))
		run.Row -= first
		runs = append(runs, run)
	}
	must(t, shard.WriteRows(0, make([]float32, images*each)))
	must(t, shard.Commit())
	runs, means = runs[1:], means[first:]
	runs[0].First, runs[0].Count, runs[0].Row = 1, 2, 0

	w, err := CreateCodes(storetest.At(codes), CodesOptions{Atoms: 1})
	must(t, err)
	must(t, w.Append(make([]int64, len(means)+1), nil, nil, nil, nil))
	corpus := open(t, Options{}, path)
	must(t, w.AppendPlaces(t.Context(), corpus, first))
	must(t, w.Commit())
	file, err := h5.OpenFile(codes)
	must(t, err)
	defer file.Close()
	got, err := readRuns(file)
	must(t, err)
	stored := make([]byte, 8*len(means))
	must(t, readBox(file, meanDataset, number.Float64, 0, int64(len(means)), stored))
	if !reflect.DeepEqual(got, runs) || !bytes.Equal(stored, number.Bytes(means)) {
		t.Errorf("other runs or means; the first of %d runs is %+v", len(got), got[0])
	}
}
