package images

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/store"
)

// numbered is a 16-bit PNG whose pixels count up from first, so that a patch tells where it is from.
func numbered(t *testing.T, first, width, height int) []byte {
	m := image.NewGray16(image.Rect(0, 0, width, height))
	for i := range width * height {
		m.SetGray16(i%width, i/width, color.Gray16{uint16(first + i)})
	}
	return asPNG(t, m)
}

func folder(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// alone fills in what a job on one rank needs, and collects its warnings.
func alone(t *testing.T, job PatchJob, warnings *strings.Builder) PatchJob {
	var turn sync.Mutex
	job.Threads, job.Group = cmp.Or(job.Threads, 2), consensus.Alone()
	job.Out, job.Shards, job.Guard = t.TempDir(), 1, new(store.Guard)
	job.Stage = func(string, int64) func(int64) { return func(int64) {} }
	job.Warn = func(message error) {
		turn.Lock()
		defer turn.Unlock()
		fmt.Fprintln(warnings, message)
	}
	return job
}

func cutAll(t *testing.T, job PatchJob) (rows [][]float64, warnings string) {
	t.Helper()
	var log strings.Builder
	job = alone(t, job, &log)
	if _, err := job.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	shape, values, err := arraytest.Read(filepath.Join(job.Out, "shard-0000.h5"), "")
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(slices.Chunk(values, shape[1])), log.String()
}

// corners gives the number of each patch's first pixel.
func corners(rows [][]float64) (numbers []int) {
	for _, row := range rows {
		numbers = append(numbers, int(math.Round(row[0]*65535)))
	}
	return numbers
}

func TestEveryPatchOnTheGridOnce(t *testing.T) {
	dir := folder(t, map[string][]byte{"a.png": numbered(t, 0, 10, 6)})
	rows, _ := cutAll(t, PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 3, 3}, Stride: Strides{geometry.Size{3, 3, 3}}, KeepMean: true}}, Inputs: []string{dir}})
	if got := slices.Sorted(slices.Values(corners(rows))); !slices.Equal(got, []int{0, 3, 6, 30, 33, 36}) {
		t.Errorf("corners %v", got)
	}
}

func TestPatchesAreByRowColumnChannelLessTheirMean(t *testing.T) {
	m := image.NewNRGBA(image.Rect(0, 0, 2, 2))
	for i := range 12 {
		m.Pix[i/3*4+i%3], m.Pix[i/3*4+3] = byte(20*i), 1
	}
	rows, _ := cutAll(t, PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 2, 2}, Color: true}}, Inputs: []string{save(t, "no-extension", asPNG(t, m))}})
	for i, v := range rows[0] {
		if want := float64(20*i-110) / 255; len(rows) != 1 || math.Abs(v-want) > 1e-7 {
			t.Fatalf("got %v", rows)
		}
	}
}

func TestASampleIsUniformAndShuffled(t *testing.T) {
	// 6,000 and 2,000 places for a patch.
	dir := folder(t, map[string][]byte{"a.png": numbered(t, 0, 101, 61), "b.png": numbered(t, 10000, 51, 41)})
	job := PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 2, 2}, KeepMean: true, Count: 4000}, Seed: 1}, Inputs: []string{dir}}
	rows, _ := cutAll(t, job)
	got := corners(rows)
	if distinct := slices.Compact(slices.Sorted(slices.Values(got))); len(got) != 4000 || len(distinct) != 4000 {
		t.Fatalf("%d patches, %d distinct", len(got), len(distinct))
	}
	for part := range slices.Chunk(got, 1000) {
		var counts [4]int // the thirds of a, and b
		for _, corner := range part {
			counts[min(corner/2020, 3)]++
		}
		if slices.Min(counts[:]) < 195 || slices.Max(counts[:]) > 305 { // four standard deviations
			t.Errorf("1,000 rows hold %v from four regions of one size", counts)
		}
	}
	job.Threads = 7
	if again, _ := cutAll(t, job); !slices.Equal(corners(again), got) {
		t.Error("the sample depends on the threads")
	}
	job.Seed = 2
	if other, _ := cutAll(t, job); slices.Equal(corners(other), got) {
		t.Error("the sample does not depend on the seed")
	}
}

func TestCountIsMetWhenMostPatchesAreFlatOrLost(t *testing.T) {
	broken := numbered(t, 0, 200, 200)
	dir := folder(t, map[string][]byte{
		"busy.png": numbered(t, 1, 20, 20), "broken.png": broken[:len(broken)/2], "flat.png": asPNG(t, image.NewGray(image.Rect(0, 0, 300, 300))),
	})
	rows, warnings := cutAll(t, PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 2, 2}, KeepMean: true, MinStd: 1e-4, Count: 300}}, Inputs: []string{dir}})
	if len(rows) != 300 || slices.Contains(corners(rows), 0) || strings.Count(warnings, "broken.png") != 1 {
		t.Errorf("corners %v, with warnings:\n%s", corners(rows), warnings)
	}
}

func TestAFolderAsPeopleKeepIt(t *testing.T) {
	one := numbered(t, 0, 2, 2)
	dir := folder(t, map[string][]byte{
		"IMG 1.JPG": one, "trip/day [2]/é.png": one, "stack.tif": grayTIFF(binary.LittleEndian, nil, nil), "album.png/b.png": one,
		"Thumbs.db": {1}, "._IMG 1.JPG": {0, 5}, ".ipynb_checkpoints/copy.png": one, "empty.png": nil, "icon.png": numbered(t, 0, 1, 1),
	})
	in := func(name string) string { return filepath.Join(dir, name) }
	if err := cmp.Or(os.Symlink(dir, in("trip/loop")), os.Symlink("gone", in("link.png")), syscall.Mkfifo(in("pipe.png"), 0o666)); err != nil {
		t.Fatal(err)
	}
	rows, warnings := cutAll(t, PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 2, 2}}}, Inputs: []string{dir, in("*.JPG"), in("trip/day [2]")}})
	if len(rows) != 3+2*2 {
		t.Errorf("%d patches", len(rows))
	}
	for _, name := range []string{"Thumbs.db", "._IMG", ".ipynb_checkpoints", "empty.png", "icon.png", "link.png", "pipe.png"} {
		if strings.Count(warnings, name) != 1 {
			t.Errorf("%s is not named once in:\n%s", name, warnings)
		}
	}
}

func TestAnInterruptedRunLeavesTheOldShards(t *testing.T) {
	job := alone(t, PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 2, 2}}}, Inputs: []string{save(t, "a.png", numbered(t, 0, 9, 9))}}, new(strings.Builder))
	dir, shard := job.Out, filepath.Join(job.Out, "shard-0000.h5")
	if err := os.WriteFile(shard, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job.Stage = func(name string, _ int64) func(int64) {
		return func(int64) {
			if name == "writing patches" {
				cancel()
			}
		}
	}
	_, err := job.Run(ctx)
	job.Guard.Release()
	left, _ := os.ReadDir(dir)
	if old, _ := os.ReadFile(shard); !errors.Is(err, context.Canceled) || string(old) != "old" || len(left) != 1 {
		t.Errorf("%v; the folder holds %v", err, left)
	}
}
