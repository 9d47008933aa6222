package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

var names = store.ShardNames(2)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustMention(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

// stage holds dir and writes shards whose one value is value.
func stage(t *testing.T, dir string, value float64) (*store.Guard, store.Work) {
	t.Helper()
	g := ckio.NewGuard()
	must(t, g.Corpus(dir).Claim(names...))
	must(t, g.Begin())
	work, err := g.Corpus(dir).Work(uint32(value), true)
	must(t, err)
	for _, name := range names {
		shard, err := ckio.CreateShard(work.At(name), ckio.ShardOptions{Rows: 1, Dim: 1})
		must(t, err)
		must(t, shard.WriteRows64(0, []float64{value}))
		must(t, shard.Commit())
	}
	return g, work
}

func write(t *testing.T, dir string, value float64) {
	t.Helper()
	g, work := stage(t, dir, value)
	defer g.Release()
	must(t, g.Corpus(dir).Commit(work, names...))
}

func open(t *testing.T, dir string) (*ckio.Corpus, error) {
	listing, err := ckio.NewListing([]string{dir}, 0)
	must(t, err)
	return listing.Open(t.Context(), ckio.Options{Ranks: 1, Threads: 1}, ckio.Team{})
}

// expect checks that dir holds the shards of value, and nothing else.
func expect(t *testing.T, dir string, value float64) {
	t.Helper()
	c, err := open(t, dir)
	must(t, err)
	defer c.Close()
	entries, _ := os.ReadDir(dir)
	if got := c.Rows64(0, 2, make([]float64, 2)); len(entries) != len(names) || got[0] != value || got[1] != value {
		t.Errorf("the folder holds %v with %v; want %v", entries, got, value)
	}
}

func TestOnlyACommitChangesTheFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	write(t, dir, 1)
	g, _ := stage(t, dir, 2)
	g.Release()
	expect(t, dir, 1)
	for _, killed := range []string{".cksvd.work-3.tmp", ".cksvd-work-3"} {
		must(t, os.Mkdir(filepath.Join(dir, killed), 0o777))
	}
	write(t, dir, 4)
	expect(t, dir, 4)
}

func TestSecondWriterIsRefusedAndHarmsNothing(t *testing.T) {
	dir := t.TempDir()
	first, work := stage(t, dir, 1)
	second := ckio.NewGuard()
	must(t, second.Corpus(dir).Claim(names...))
	mustMention(t, second.Begin(), "another running job")
	second.Release()
	must(t, first.Corpus(dir).Commit(work, names...))
	first.Release()
	expect(t, dir, 1)
}

func TestHalfAnExchangeIsNoCorpus(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, 1)
	g, work := stage(t, dir, 2)
	must(t, os.Remove(work.At(names[1]).Path()))
	if err := g.Corpus(dir).Commit(work, names...); !errors.Is(err, ckio.ErrStorage) {
		t.Fatalf("got %v", err)
	}
	g.Release()
	_, err := open(t, dir)
	mustMention(t, err, store.Marker)
	write(t, dir, 3)
	expect(t, dir, 3)
}

func TestAFileThatTurnsUpMeanwhileIsKept(t *testing.T) {
	dir := t.TempDir()
	g, work := stage(t, dir, 1)
	defer g.Release()
	must(t, os.WriteFile(filepath.Join(dir, "shard-0007.h5"), []byte("mine"), 0o666))
	mustMention(t, g.Corpus(dir).Commit(work, names...), "shard-0007.h5")
}
