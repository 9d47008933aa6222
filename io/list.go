package io

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/io/internal/array"
	"example.com/cksvd/io/internal/disk"
)

var (
	errNoShards     = errors.New("no shards given")
	shardExtensions = []string{".h5", ".hdf5", ".hdf", ".he5", ".mat", ".nc", ".nc4", ".npy"}
	rankField       = regexp.MustCompile(`\{rank(?::(\d\d?\d?)d?)?\}`)
)

// ForRank fills in {rank}, or the zero-padded {rank:04}, and reports whether path had either.
//
// Deprecated: it is exported only for cksvd-run.
func ForRank(path string, rank int) (string, bool) {
	filled := rankField.ReplaceAllStringFunc(path, func(field string) string {
		width, _ := strconv.Atoi(rankField.FindStringSubmatch(field)[1])
		return fmt.Sprintf("%0*d", width, rank)
	})
	return filled, filled != path
}

// List turns files, folders and globs into the shards of a corpus. Folders and globs are sorted in
// natural order, and pass over files with other extensions, models and codes. own reports that the
// arguments had {rank}, so that the files are this rank's alone.
func List(args []string, rank int) (paths []string, own bool, err error) {
	if len(args) == 0 {
		return nil, false, errNoShards
	}
	for i, arg := range args {
		path, perRank := ForRank(arg, rank)
		if i > 0 && perRank != own {
			return nil, false, fmt.Errorf("only one of %s and %s has {rank}; use it in all shard paths or in none", args[0], arg)
		}
		own = perRank
		found, err := expand(path)
		if err != nil {
			return nil, false, err
		}
		paths = append(paths, found...)
	}
	// A glob that the shell expanded must mean the same as a quoted one.
	if len(args) > 1 {
		if shards := slices.DeleteFunc(slices.Clone(paths), isResult); len(shards) > 0 {
			paths = shards
		}
	}
	return paths, own, nil
}

func expand(arg string) ([]string, error) {
	info, err := os.Stat(arg)
	var matches []string
	switch {
	case err == nil && !info.IsDir():
		return []string{arg}, nil
	case err == nil:
		matches = []string{arg}
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(arg, "*?["):
		if matches, err = filepath.Glob(arg); err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
	default:
		return nil, fmt.Errorf("%s: %w", arg, disk.Cause(err))
	}
	var paths []string
	for _, match := range matches {
		files, err := filesIn(match)
		if err != nil {
			return nil, err
		}
		paths = append(paths, files...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		extension := filepath.Ext(path)
		asked := extension != "" && strings.HasSuffix(arg, extension) && info == nil // as in *.dat
		return !asked && !slices.Contains(shardExtensions, strings.ToLower(extension)) || isResult(path)
	})
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s: no shards there; they end in %s", arg, strings.Join(shardExtensions, ", "))
	}
	slices.SortFunc(paths, naturalOrder)
	return paths, nil
}

// filesIn lists the files directly in a folder. Anything else stands for itself.
func filesIn(path string) ([]string, error) {
	if !isFolder(path) {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, disk.Cause(err))
	}
	var files []string
	for _, entry := range entries {
		if file := filepath.Join(path, entry.Name()); entry.Type().IsRegular() || !isFolder(file) {
			files = append(files, file)
		}
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isResult reports whether path is one of our models or codes files.
func isResult(path string) bool {
	kind, _ := array.Identify(path)
	return kind == kindModel || kind == kindCodes
}

// naturalOrder compares runs of digits by their value.
func naturalOrder(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		restX, restY := strings.TrimLeft(x, "0123456789"), strings.TrimLeft(y, "0123456789")
		order := cmp.Compare(x[0], y[0])
		if len(restX) < len(x) && len(restY) < len(y) {
			m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n))
			x, y = restX, restY
		} else {
			x, y = x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
		if (x == "") != (y == "") {
			return cmp.Compare(len(x), len(y))
		}
	}
	return strings.Compare(a, b)
}
