package main

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/cksvd/io/array/arraytest"
)

// writeWaves saves an array of waves with noise, which differs from name to name.
func (f folder) writeWaves(name string, sigma float64, shape ...int) []float64 {
	f.t.Helper()
	n, width, seed := 1, shape[len(shape)-1], uint64(0)
	for _, length := range shape {
		n *= length
	}
	for _, letter := range name {
		seed = 31*seed + uint64(letter)
	}
	values := gaussian(n, seed)
	for i, noise := range values {
		x, y := float64(i%width), float64(i/width%shape[max(len(shape)-2, 0)])
		values[i] = 128 + 50*math.Sin(x/2+y/5) + 40*math.Cos(y/3) + sigma*noise
	}
	f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	f.check(arraytest.Write(f.path(name), shape, values))
	return values
}

// contents has every file below a folder, hidden ones too.
func (f folder) contents(dir string) map[string]string {
	f.t.Helper()
	all := map[string]string{}
	f.check(filepath.WalkDir(f.path(dir), func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			all[strings.TrimPrefix(path, f.path(dir))] = string(content)
		}
		return err
	}))
	return all
}

func (f folder) writeTimes(pattern string) map[string]time.Time {
	times := map[string]time.Time{}
	for _, path := range f.glob(pattern) {
		info, err := os.Stat(path)
		f.check(err)
		times[filepath.Base(path)] = info.ModTime()
	}
	return times
}

type batchSummary struct {
	Files       []struct{ In, Out string }
	AlreadyDone int `json:"already_done"`
	PassedOver  int `json:"passed_over"`
}

func TestDenoiseAFolderOnAnyRanks(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("in/a.npy", 10, 24, 30)
	f.writeWaves("in/day 2/a.npy", 5, 30, 20)
	f.writeWaves("in/stack.h5", 10, 7, 20, 20) // which ranks share
	f.writeWaves("in/caf\xe9.npy", 10, 300)
	savePNG(t, f.path("in"), "photo.png", waves(30, 20, 8))
	f.writeText("in/broken.tif", "II*\x00 and no more")
	whole, err := os.ReadFile(f.path("in/photo.png"))
	f.check(err)
	f.writeText("in/cut.png", string(whole[:len(whole)/2]))

	var summary batchSummary
	f.run("denoise in --out one --threads 1 --json").expect(t, exitInput, "broken.tif", "cut.png", "2 inputs of 7").decode(t, &summary)
	f.run("denoise in --out three --threads 2 --ranks 3").expect(t, exitInput, "on 3 ranks")
	if one := f.contents("one"); len(summary.Files) != 5 || summary.PassedOver != 2 || one["/day 2/a.npy"] == "" || !maps.Equal(one, f.contents("three")) {
		t.Errorf("the outputs depend on the ranks, or some are missing: %+v", summary)
	}
	f.mustRun("denoise in/stack.h5 --out alone.h5 --ranks 4")
	if alone, _ := os.ReadFile(f.path("alone.h5")); string(alone) != f.contents("one")["/stack.h5"] || f.glob(".cksvd*") != nil {
		t.Error("a file alone gets another result, or leaves its tiles behind")
	}
}

func TestDenoiseRedoesOnlyWhatChanged(t *testing.T) {
	f := newFolder(t)
	for _, name := range []string{"kept", "removed", "spoiled", "newer"} {
		f.writeWaves("in/"+name+".npy", 10, 20, 20)
	}
	const line = "denoise in --out in/clean --json "
	f.mustRun(line)
	first := f.contents("in/clean")
	f.check(os.Remove(f.path("in/clean/removed.npy")))
	f.writeText("in/clean/spoiled.npy", strings.Repeat("x", len(first["/spoiled.npy"])))
	f.writeWaves("in/newer.npy", 20, 20, 21)
	f.writeWaves("in/added.npy", 10, 20, 20)
	var summary batchSummary
	f.mustRun(line).decode(t, &summary)
	second := f.contents("in/clean")
	if len(summary.Files) != 5 || summary.AlreadyDone != 1 || second["/newer.npy"] == first["/newer.npy"] ||
		second["/removed.npy"] != first["/removed.npy"] || second["/spoiled.npy"] != first["/spoiled.npy"] {
		t.Errorf("the second run: %+v", summary)
	}
	if f.mustRun(line+"--sigma 3").decode(t, &summary); summary.AlreadyDone != 0 || f.contents("in/clean")["/kept.npy"] == first["/kept.npy"] {
		t.Errorf("with another setting: %+v", summary)
	}
}

func TestDenoiseResumesAfterAPauseAndAKill(t *testing.T) {
	f := newFolder(t)
	for i := range 60 {
		f.writeWaves(fmt.Sprintf("in/%02d.npy", i), 10, 32, 32)
	}
	f.mustRun("denoise in --out unbroken")
	const line = "denoise in --out clean --threads 1 "
	paused := f.start(line + "--ranks 2")
	paused.await("an output", func() bool { return f.glob("clean/*.npy") != nil })
	paused.signal(syscall.SIGUSR1)
	paused.wait().expectError(t, exitPaused, "run the same command")

	before, killed := len(f.glob("clean/*.npy")), f.start(line)
	killed.await("another output", func() bool { return len(f.glob("clean/*.npy")) > before })
	killed.signal(syscall.SIGKILL)
	killed.wait()
	written := f.writeTimes("clean/*.npy")

	f.mustRun(line+"--ranks 3", "resuming")
	for name, now := range f.writeTimes("clean/*.npy") {
		if then, had := written[name]; had && !now.Equal(then) {
			t.Errorf("%s was written again", name)
		}
	}
	if !maps.Equal(f.contents("clean"), f.contents("unbroken")) {
		t.Error("the folder is not that of an unbroken run")
	}
}

func TestDenoiseResumesWithinAFile(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("stack.npy", 10, 80, 32, 32)
	f.mustRun("denoise stack.npy --out unbroken.npy")
	const line, tiles = "denoise stack.npy --out clean.npy --threads 1", ".cksvd-*/*/[0-9a-f]*[0-9]"
	paused := f.start(line)
	paused.await("two tiles", func() bool { return len(f.glob(tiles)) >= 2 })
	paused.signal(syscall.SIGTERM)
	if paused.wait().expectError(t, exitPaused); f.glob("clean.npy") != nil {
		t.Fatal("an output appeared before it was whole")
	}
	f.check(os.Truncate(f.glob(tiles)[0], 100))
	f.check(os.WriteFile(f.glob(tiles)[1], make([]byte, 8*32*32), 0o666))
	f.run(line).expect(t, exitFailed, "doing it again", "is damaged; run the same command")
	f.mustRun(line, "an earlier run did 79 tiles")
	clean, _ := os.ReadFile(f.path("clean.npy"))
	if unbroken, _ := os.ReadFile(f.path("unbroken.npy")); !bytes.Equal(clean, unbroken) || f.glob(".cksvd*") != nil {
		t.Error("the result is not that of an unbroken run, or tiles are left")
	}
}

// Each frame is too small to learn from, and together they are not.
func TestDenoiseSharesOneDictionary(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("truth.npy", 0, 28, 28)
	for i := range 8 {
		f.writeWaves(fmt.Sprintf("in/%d.npy", i), 20, 28, 28)
	}
	const line = "denoise in --reference truth.npy --sigma 20 --plain --json --out "
	var own, shared denoised
	f.mustRun(line+"own").decode(t, &own)
	f.mustRun(line+"shared --share-dict").decode(t, &shared)
	f.mustRun(line + "ranks --share-dict --ranks 2")
	if shared.PSNR < own.PSNR+0.3 || !maps.Equal(f.contents("shared"), f.contents("ranks")) {
		t.Errorf("%.2f dB with one dictionary and %.2f without, or it depends on the ranks", shared.PSNR, own.PSNR)
	}
}

func TestDenoiseTakesThePatchShapeFromTheModel(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("truth.npy", 0, 6, 20, 20)
	f.writeWaves("noisy.npy", 20, 6, 20, 20)
	f.mustRun("patches truth.npy --out shards --size 4,4,4")
	f.mustRun("train shards --out model.h5 --atoms 16 --sparsity 2 --iters 10")
	const line = "denoise noisy.npy --out o.npy --reference truth.npy --sigma 20 --plain --json "
	var blocks, pages denoised
	f.mustRun(line+"--dict model.h5").decode(t, &blocks)
	if f.mustRun(line+"--size 4").decode(t, &pages); blocks.PSNR < pages.PSNR+3 {
		t.Errorf("%.2f dB with the model's blocks, and %.2f with squares", blocks.PSNR, pages.PSNR)
	}
	f.mustRefuse(line+"--dict model.h5 --size 8", "patches of 4 × 4 × 4")
}

// Two tiles lie side by side. Without noise to remove, they must join to the input.
func TestDenoiseJoinsTheTilesOfALargeImage(t *testing.T) {
	f := newFolder(t)
	want := f.writeWaves("large.npy", 0, 1100, 2001)
	f.mustRun("denoise large.npy --out o.npy --sigma 0 --ranks 2", "2 tiles")
	if !slices.Equal(f.array("o.npy", ""), want) {
		t.Error("the tiles are out of place")
	}
}
