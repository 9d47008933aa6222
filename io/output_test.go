package io

import (
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/cksvd/io/store/storetest"
)

// holdsOnly checks that a folder has one file, with the given content.
func holdsOnly(t *testing.T, path, want string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if got, _ := os.ReadFile(path); len(entries) != 1 || string(got) != want {
		t.Fatalf("the folder has %v, and the file %.40q", entries, got)
	}
}

func writeText(path, text string) error {
	return storetest.At(path).Write(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func TestWriteFileIsWholeOrAbsent(t *testing.T) {
	path := t.TempDir() + "/out"
	must(t, writeText(path, "old"))
	failure := errors.New("gave up")
	err := storetest.At(path).Write(func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return failure
	})
	if holdsOnly(t, path, "old"); !errors.Is(err, failure) || errors.Is(err, ErrStorage) {
		t.Errorf("got %v", err)
	}

	var jobs errgroup.Group
	for _, letter := range "abcd" {
		jobs.Go(func() error { return writeText(path, strings.Repeat(string(letter), 1<<18)) })
	}
	must(t, jobs.Wait())
	winner, _ := os.ReadFile(path)
	holdsOnly(t, path, strings.Repeat(string(winner[0]), 1<<18))
}

func TestWriteFileKeepsLinksAndModes(t *testing.T) {
	target, link := t.TempDir()+"/target", t.TempDir()+"/link"
	must(t, cmp.Or(os.WriteFile(target, nil, 0o600), os.Symlink(target, link), writeText(link, "new")))
	holdsOnly(t, target, "new")
	if info, _ := os.Stat(target); info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestClaim(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(forms)))
	t.Chdir(dir)
	must(t, cmp.Or(os.Symlink("u8.h5", "soft.h5"), os.Link("u8.h5", "hard.h5"), syscall.Mkfifo("pipe", 0o666)))
	inputs := []string{"u8.h5", "virtual.h5", "external_link.h5"}
	claim := func(path string) error {
		guard := NewGuard()
		guard.Protect(inputs...)
		return guard.Claim(path)
	}
	for path, cause := range map[string]string{
		"./u8.h5": "also an input", "soft.h5": "also an input", "hard.h5": "also an input",
		"parts/second.h5": "data of the input virtual.h5", "parts/whole.h5": "data of the input external_link.h5",
		"parts": "folder", "new/": "folder", "absent/out.h5": "absent does not exist", "pipe": "not a regular file", "u8.h5/out": "not a directory",
	} {
		err := claim(path)
		if mustMention(t, err, path, cause); errors.Is(err, ErrStorage) {
			t.Errorf("%v is the user's to mend", err)
		}
	}
	before, _ := os.ReadDir(".")
	must(t, cmp.Or(claim("new.h5"), claim("f32.h5")))
	if after, _ := os.ReadDir("."); len(after) != len(before) {
		t.Error("the check left a file")
	}
}

// TestFullDisk runs in a child, so that it also sees the exit, with a limit on the size of files.
// As root it runs once more on a real disk of that size, in a mount namespace of its own.
func TestFullDisk(t *testing.T) {
	const variable = "CKSVD_TEST_FULL_DISK"
	if how, dir, isChild := strings.Cut(os.Getenv(variable), ":"); isChild {
		fillDisk(t, how, dir)
		return
	}
	for how, flags := range map[string]uintptr{"limit": 0, "mount": syscall.CLONE_NEWNS} {
		t.Run(how, func(t *testing.T) {
			child := exec.Command(os.Args[0], "-test.run=^TestFullDisk$")
			child.Env = append(os.Environ(), variable+"="+how+":"+t.TempDir())
			child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: flags}
			output, err := child.CombinedOutput()
			if errors.Is(err, syscall.EPERM) {
				t.Skip("needs the right to mount")
			}
			if err != nil || strings.Contains(string(output), "HDF5") {
				t.Fatalf("%v: %s", err, output)
			}
		})
	}
}

func fillDisk(t *testing.T, how, dir string) {
	noise := make([]float64, 1<<18)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range noise {
		noise[i] = random.NormFloat64()
	}
	path := dir + "/out"
	writers := []func() error{
		func() error { return WriteModel(storetest.At(path), &Model{Atoms: 1 << 12, Dim: 64, D: noise}) },
		func() error { _, _, err := NewScratch(dir, 2<<20); return err },
	}
	for _, compression := range compressions {
		writers = append(writers, func() error {
			w, err := CreateShard(storetest.At(path), ShardOptions{Rows: 1 << 12, Dim: 64, Float64: true, Compression: compression})
			if err != nil {
				return err
			}
			return cmp.Or(w.WriteRows64(0, noise), w.Commit())
		}, func() error {
			w, err := CreateCodes(storetest.At(path), CodesOptions{Atoms: 1, Float64: true, Compression: compression, Threads: 2})
			if err != nil {
				return err
			}
			return cmp.Or(w.Append([]int64{0, 1 << 18}, make([]int32, 1<<18), noise, nil, nil), w.Commit())
		})
	}
	if how == "mount" {
		must(t, syscall.Mount("none", dir, "tmpfs", 0, ""))
	}
	must(t, writeText(path, "earlier"))
	// The disk fills at the first byte, among the metadata, and among the data.
	for _, size := range []uint64{1 << 20, 12 << 10, 8 << 10, 64} {
		if how == "mount" {
			must(t, syscall.Mount("none", dir, "tmpfs", syscall.MS_REMOUNT, "size="+strconv.FormatUint(size, 10)))
		} else {
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size}))
		}
		for i, write := range writers {
			err := write()
			if mustMention(t, err, dir, map[string]string{"limit": "file too large", "mount": "no space left"}[how]); !errors.Is(err, ErrStorage) {
				t.Fatalf("writer %d: %v is no storage error", i, err)
			}
			holdsOnly(t, path, "earlier")
		}
	}
	if !slices.Equal(allRows(open(t, Options{}, forms+"f32.h5")), formsMatrix(t)) {
		t.Error("libhdf5 no longer works")
	}
}
