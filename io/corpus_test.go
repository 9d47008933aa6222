package io

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/cksvd/blas"
	"example.com/cksvd/io/store"
	"example.com/cksvd/io/store/storetest"
)

// counting returns n consecutive whole numbers.
func counting(from, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(from + i)
	}
	return values
}

func writeShard(t testing.TB, path string, options ShardOptions, values []float64) string {
	t.Helper()
	options.Rows = int64(len(values) / options.Dim)
	w, err := CreateShard(storetest.At(path), options)
	must(t, err)
	defer w.Abort()
	must(t, w.WriteRows64(0, values))
	must(t, w.Commit())
	return path
}

func TestRanksShareAnyCorpus(t *testing.T) {
	const dim = 3
	dir := t.TempDir()
	var pool []string
	var content [][]float64
	for i, rows := range []int{5, 0, 1, 17, 0, 2, 9} {
		options := ShardOptions{Dim: dim, Float64: i%2 == 0, Compression: []string{"none", "gzip", "zstd"}[i%3]}
		content = append(content, counting(100*i, rows*dim))
		pool = append(pool, writeShard(t, filepath.Join(dir, fmt.Sprint(i, ".h5")), options, content[i]))
	}
	rapid.Check(t, func(r *rapid.T) {
		chosen := append(rapid.SliceOfN(rapid.IntRange(0, len(pool)-1), 0, 4).Draw(r, "shards"), 2)
		ranks := rapid.IntRange(1, 5).Draw(r, "ranks")
		var paths []string
		var want []float64
		for _, i := range chosen {
			paths, want = append(paths, pool[i]), append(want, content[i]...)
		}
		total, first, digest := int64(len(want)/dim), int64(0), uint32(0)
		for rank := range ranks {
			c := open(t, Options{Rank: rank, Ranks: ranks}, paths...)
			n := total*int64(rank+1)/int64(ranks) - first
			if len(paths) == ranks {
				n = int64(len(content[chosen[rank]]) / dim)
			}
			if c.Dim() != dim || !slices.Equal(allRows(c), want[first*dim:(first+n)*dim]) {
				r.Fatalf("rank %d has %v, want rows %d to %d", rank, allRows(c), first, first+n)
			}
			for row := range n {
				file, at := c.Locate(row)
				if content[slices.Index(pool, file)][at*dim] != want[(first+row)*dim] {
					r.Fatalf("row %d is not row %d of %s", row, at, file)
				}
			}
			c.Prefetch(0, n+10)
			digest += store.Digest(c, first, 0, c.Len())
			first += n
			c.Close()
		}
		if whole := open(t, Options{}, paths...); store.Digest(whole, 0, 0, total) != digest {
			r.Fatal("the digest depends on the ranks")
		}
	})
}

func TestDigestSeesAnyChange(t *testing.T) {
	digest := func(values []float64) uint32 {
		return store.Digest(open(t, Options{}, writeShard(t, t.TempDir()+"/a.h5", ShardOptions{Dim: 2}, values)), 0, 0, int64(len(values)/2))
	}
	plain, changed, swapped := counting(0, 2000), counting(0, 2000), counting(0, 2000)
	changed[1333] = -changed[1333]
	swapped[0], swapped[1], swapped[2], swapped[3] = 2, 3, 0, 1
	if d := digest(plain); d == digest(changed) || d == digest(swapped) {
		t.Error("another corpus has the same digest")
	}
}

func TestShardsThatDoNotBelongTogether(t *testing.T) {
	for _, ranks := range []int{1, 2} {
		_, err := OpenCorpus(t.Context(), []string{forms + "f32.h5", forms + "transposed.h5"}, Options{Rank: ranks - 1, Ranks: ranks})
		mustMention(t, err, "f32.h5 has 16", "transposed.h5 has 300", "--transpose")
	}
	_, err := OpenCorpus(t.Context(), []string{forms + "empty.h5", forms + "empty.h5"}, Options{Ranks: 2})
	mustMention(t, err, "no samples")
	if c := open(t, Options{Own: true, Rank: 1, Ranks: 2}, forms+"empty.h5"); c.Len() != 0 || c.Dim() != 16 {
		t.Errorf("a rank's own empty shard is %d x %d", c.Len(), c.Dim())
	}
}

func TestRowsDoNotAllocate(t *testing.T) {
	c := open(t, Options{}, forms+"f32.h5", forms+"f64_be.h5", forms+"netcdf4_packed.nc", forms+"gzip.h5")
	buffer := make([]float32, 1200*16)
	if n := testing.AllocsPerRun(10, func() { c.Rows32(0, 1200, buffer); c.Rows32(700, 1, buffer); c.Prefetch(0, 1200) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	if view := c.Rows32(5, 10, buffer); &view[0] == &buffer[0] {
		t.Error("contiguous float32 was copied")
	}
}

func TestShardsHoldNoDescriptorsAndLeaveNoScratch(t *testing.T) {
	count := func(dir string) int {
		entries, err := os.ReadDir(dir)
		must(t, err)
		return len(entries)
	}
	before, scratch := count("/proc/self/fd"), t.TempDir()
	c := open(t, Options{Scratch: scratch}, slices.Repeat([]string{forms + "u8.h5", forms + "lzf.h5", forms + "virtual.h5"}, 100)...)
	if held := count("/proc/self/fd") - before; c.Len() != 300*300 || held > 3 || count(scratch) != 0 {
		t.Errorf("%d samples, %d descriptors, %d scratch files", c.Len(), held, count(scratch))
	}
	if allRows(c); count("/proc/self/fd")-before > 70 {
		t.Error("each chunked shard that was read holds a descriptor")
	}
	open(t, Options{Scratch: scratch + "/absent"}, forms+"gzip.h5")
	_, err := OpenCorpus(t.Context(), []string{forms + "fortran_order.npy"}, Options{Scratch: scratch + "/absent"})
	mustMention(t, err, "absent", "--scratch")
}

func TestRowsBeyondFourGigabytes(t *testing.T) {
	const rows = 5 << 30
	header := fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-118s", fmt.Sprintf("{'descr': '|u1', 'fortran_order': False, 'shape': (%d, 2)}", rows))
	path := t.TempDir() + "/sparse.npy"
	f, err := os.Create(path)
	must(t, err)
	defer f.Close()
	_, err = f.WriteString(header)
	must(t, err)
	_, err = f.WriteAt([]byte{7, 9}, int64(len(header))+2*(rows-1))
	must(t, err)
	c := open(t, Options{Rank: 2, Ranks: 3}, path)
	_, at := c.Locate(c.Len() - 1)
	if last := c.Rows64(c.Len()-1, 1, make([]float64, 2)); at != rows-1 || !slices.Equal(last, []float64{7, 9}) {
		t.Errorf("row %d is %v", at, last)
	}
}

func TestTruncationWhileMapped(t *testing.T) {
	const rows, dim = 4096, 64
	reads := map[string]func([]float32){
		"in Go": func(Y []float32) { t.Log(slices.Max(Y)) },
		"in OpenBLAS": func(Y []float32) {
			blas.PowerStep(make([]float64, dim), Y, slices.Repeat([]float32{1}, dim), make([]float32, rows))
		},
	}
	for name, read := range reads {
		for _, lost := range []int64{8, rows * dim * 2} {
			path := writeShard(t, t.TempDir()+"/a.h5", ShardOptions{Dim: dim}, counting(0, rows*dim))
			guard := NewGuard()
			c := open(t, Options{Guard: guard}, path)
			must(t, c.Err())
			info, err := os.Stat(path)
			must(t, err)
			must(t, os.Truncate(path, info.Size()-lost))
			read(c.Rows32(0, rows, nil))
			if lost > 8 { // a fault counts even if the file grows back
				must(t, os.Truncate(path, info.Size()))
			}
			if err = c.Err(); lost == 8 { // a cut within a page gives no fault
				err = guard.CheckInputs()
			}
			if mustMention(t, err, path, "truncated"); !errors.Is(err, ErrStorage) {
				t.Errorf("%s: %v is no storage error", name, err)
			}
		}
	}
}

func TestRewritingAMappedShardIsNoticed(t *testing.T) {
	path := writeShard(t, t.TempDir()+"/a.h5", ShardOptions{Dim: 2}, counting(0, 9000))
	other, err := os.ReadFile(writeShard(t, t.TempDir()+"/b.h5", ShardOptions{Dim: 2}, counting(1, 9000)))
	must(t, err)
	guard := NewGuard()
	open(t, Options{Guard: guard}, path)
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour))) // as people do to outwit a purge
	must(t, guard.CheckInputs())
	must(t, os.WriteFile(path, other, 0o666))
	mustMention(t, guard.CheckInputs(), path, "written again")
}

func TestLockedByAWriter(t *testing.T) {
	path := writeShard(t, t.TempDir()+"/a.h5", ShardOptions{Dim: 2}, counting(0, 4))
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	must(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
	_, err = OpenCorpus(t.Context(), []string{path}, Options{})
	mustMention(t, err, path, "open for writing")
}

func TestOpeningStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := OpenCorpus(ctx, []string{forms + "gzip.h5"}, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
