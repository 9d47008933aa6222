package checkpoint

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/cksvd/io/store"
	"example.com/cksvd/io/store/storetest"
)

func open(t *testing.T, dir string, rank int, iterations ...int) *Store {
	t.Helper()
	guard := new(store.Guard)
	s, err := Open(guard, dir, rank)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(guard.Release)
	previous := -1
	for _, iteration := range iterations {
		if err := s.Save(sample(iteration), previous); err != nil {
			t.Fatal(err)
		}
		previous = iteration
	}
	return s
}

func expectHeld(t *testing.T, s *Store, wantDamaged int, want ...int) {
	t.Helper()
	sound, damaged, err := s.Load()
	var got []int
	for _, c := range sound {
		got = append(got, c.Iteration)
	}
	if err != nil || len(damaged) != wantDamaged || !slices.Equal(got, want) {
		t.Errorf("holds %v, damaged %v, error %v; want %v and %d damaged", got, damaged, err, want, wantDamaged)
	}
}

func TestEachRankKeepsItsLastTwo(t *testing.T) {
	dir := t.TempDir()
	first, second := open(t, dir, 0, 0, 9, 10), open(t, dir, 1, 0, 9)
	expectHeld(t, first, 0, 10, 9)
	expectHeld(t, second, 0, 9, 0)
}

func TestDamagedFileGivesWayToTheOneBefore(t *testing.T) {
	s := open(t, t.TempDir(), 0, 4, 8)
	if err := os.Truncate(s.path(8), 70); err != nil {
		t.Fatal(err)
	}
	expectHeld(t, s, 1, 4)
	if err := s.Save(sample(6), 4); err != nil {
		t.Fatal(err)
	}
	expectHeld(t, s, 0, 6, 4)
}

func TestSaveClearsUpAfterACrash(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	// The inner save stands for the next run's, and finds the outer one unfinished.
	err := storetest.At(s.path(3)).Write(func(io.Writer) error { return s.Save(sample(4), -1) })
	if !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the unfinished file was kept: %v", err)
	}
	expectHeld(t, s, 0, 4)
}

func TestNewerFormatIsNotTakenForDamage(t *testing.T) {
	s := open(t, t.TempDir(), 0, 4)
	data := marshal(t, sample(8))
	data[len(magic)]++
	if err := os.WriteFile(s.path(8), seal(data[:len(data)-sha256.Size]), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := s.Load(); !errors.Is(err, errVersion) {
		t.Errorf("got %v", err)
	}
}

func TestOneJobAtATime(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, 0)
	if _, err := Open(new(store.Guard), dir, 0); err == nil || !strings.Contains(err.Error(), "another running job") {
		t.Errorf("got %v", err)
	}
	first.guard.Release()
	open(t, dir, 0)
}
