package io

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/input"
)

var (
	errNoShards = errors.New("no shards given")
	rankField   = regexp.MustCompile(`\{rank(?::(\d\d?\d?)d?)?\}`)
)

// ForRank fills in {rank}, or the zero-padded {rank:04}, and reports whether path had either.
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
	l, err := NewListing(args, rank)
	if err == nil {
		paths, err = l.Shards()
	}
	return paths, err == nil && l.Own, err
}

// Listing is what some arguments of List stand for, going by names alone: no file has been opened.
type Listing struct {
	Own bool // as in List
	// Warnings name what was passed over and may be data.
	Warnings []string

	arguments []argument
}

type argument struct {
	text  string
	paths []string
	named bool // it is the name of one file
}

// NewListing reads the folders that the arguments name.
func NewListing(args []string, rank int) (*Listing, error) {
	if len(args) == 0 {
		return nil, errNoShards
	}
	l := new(Listing)
	for i, arg := range args {
		path, perRank := ForRank(arg, rank)
		if i > 0 && perRank != l.Own {
			return nil, fmt.Errorf("only one of %s and %s has {rank}; use it in all shard paths or in none", args[0], arg)
		}
		l.Own = perRank
		if err := l.add(path); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// Shards opens the files, to leave out models and codes.
func (l *Listing) Shards() ([]string, error) { return l.without(isResult) }

// Inputs returns the files that outputs must not replace. An earlier result at an output's path is not among them.
func (l *Listing) Inputs(outputs ...string) ([]string, error) {
	var results []os.FileInfo
	for _, output := range outputs {
		if info, err := os.Stat(output); err == nil && isResult(output) {
			results = append(results, info)
		}
	}
	return l.without(func(path string) bool {
		return slices.ContainsFunc(results, func(result os.FileInfo) bool {
			info, err := os.Stat(path)
			return err == nil && os.SameFile(info, result)
		})
	})
}

func (l *Listing) without(isResult func(string) bool) ([]string, error) {
	if len(l.arguments) == 1 && l.arguments[0].named {
		return l.arguments[0].paths, nil
	}
	var all, shards []string
	for _, arg := range l.arguments {
		// A glob that the shell expanded must mean the same as a quoted one.
		kept := slices.DeleteFunc(slices.Clone(arg.paths), isResult)
		if len(kept) == 0 && !arg.named {
			return nil, input.NoShards(arg.text)
		}
		all, shards = append(all, arg.paths...), append(shards, kept...)
	}
	if len(shards) == 0 {
		return all, nil // for the opening to refuse
	}
	return shards, nil
}

func (l *Listing) add(arg string) error {
	found, err := input.FindShards(arg)
	if err != nil {
		return err
	}
	if others := found.Others(); others != "" {
		l.Warnings = append(l.Warnings, fmt.Sprintf("passed over %s; only shards directly in %s are read, so name whatever else is data", others, arg))
	}
	a := argument{text: arg, named: found.Files[0].Path == arg}
	for _, file := range found.Files {
		a.paths = append(a.paths, file.Path)
	}
	l.arguments = append(l.arguments, a)
	return nil
}

// isResult reports whether path is one of our models or codes files.
func isResult(path string) bool {
	kind, _ := h5.Identify(path)
	return kind == kindModel || kind == kindCodes
}
