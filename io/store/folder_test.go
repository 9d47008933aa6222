package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

var names = []string{"shard-0000.h5", "shard-0001.h5"}

// stage opens dir and writes shards whose every value is value.
func stage(t *testing.T, dir string, value float64) *store.Folder {
	t.Helper()
	f, err := store.OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if err := ckio.WriteArray(filepath.Join(f.Work(), name), []int{2, 2}, slices.Repeat([]float64{value}, 4)); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func write(t *testing.T, dir string, value float64) {
	t.Helper()
	f := stage(t, dir, value)
	defer f.Close()
	if err := f.Commit(names); err != nil {
		t.Fatal(err)
	}
}

// expect checks that dir holds the shards of value, and nothing else.
func expect(t *testing.T, dir string, value float64) {
	t.Helper()
	if entries, _ := os.ReadDir(dir); len(entries) != len(names) {
		t.Errorf("the folder holds %v", entries)
	}
	for _, name := range names {
		if _, got, err := ckio.ReadArray(filepath.Join(dir, name), ""); err != nil || got[0] != value {
			t.Errorf("%s holds %v, %v; want %v", name, got, err, value)
		}
	}
}

func TestOnlyACommitChangesTheFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	write(t, dir, 1)
	stage(t, dir, 2).Close()
	expect(t, dir, 1)
	if err := os.MkdirAll(store.Work(dir, 3), 0o777); err != nil { // of a job that was killed
		t.Fatal(err)
	}
	write(t, dir, 4)
	expect(t, dir, 4)
}

func TestSecondWriterIsRefusedAndHarmsNothing(t *testing.T) {
	dir := t.TempDir()
	first := stage(t, dir, 1)
	if _, err := store.OpenFolder(dir); err == nil || !strings.Contains(err.Error(), "another running job") {
		t.Errorf("got %v", err)
	}
	if err := first.Commit(names); err != nil {
		t.Fatal(err)
	}
	first.Close()
	expect(t, dir, 1)
}

func TestHalfAnExchangeIsNoCorpus(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, 1)
	f := stage(t, dir, 2)
	os.Remove(filepath.Join(f.Work(), names[1]))
	if err := f.Commit(names); !errors.Is(err, ckio.ErrStorage) {
		t.Fatalf("got %v", err)
	}
	f.Close()
	paths, _, err := ckio.List([]string{dir}, 0)
	if err == nil {
		_, err = ckio.OpenCorpus(t.Context(), paths, ckio.Options{Ranks: 1, Threads: 1})
	}
	if err == nil || !strings.Contains(err.Error(), store.Marker) {
		t.Errorf("got %v", err)
	}
	write(t, dir, 3)
	expect(t, dir, 3)
}
