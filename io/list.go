package io

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/engine/words"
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

	patterns  []string // the arguments as they were given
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
	l := &Listing{patterns: args}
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

// isResult reports whether path is one of our models, codes or features.
func isResult(path string) bool {
	kind, _ := h5.Identify(path)
	return kind != "" && kind != kindShard
}

// checkLeftOut refuses files that {rank} names for a rank that the job lacks. Rank 0 searches for them. Since
// files may lie on each node's own disk, the others look too, but only for those of the first such rank.
func (l *Listing) checkLeftOut(rank, ranks int) error {
	for _, pattern := range l.patterns {
		others := []int{ranks}
		if rank == 0 {
			matches, _ := filepath.Glob(rankField.ReplaceAllString(pattern, "[0-9]*"))
			for _, match := range matches {
				match = strings.TrimPrefix(filepath.Clean(match), filepath.Clean(pattern[:rankField.FindStringIndex(pattern)[0]]))
				for _, digits := range strings.FieldsFunc(match, func(c rune) bool { return c < '0' || c > '9' }) {
					if other, err := strconv.Atoi(digits); err == nil && other > ranks {
						others = append(others, other)
					}
				}
			}
		}
		slices.Sort(others)
		for _, other := range slices.Compact(others) {
			paths, _, _ := List([]string{pattern}, other)
			for _, path := range paths {
				if !isResult(path) && !isOfAnyRank(path, pattern, ranks) {
					return fmt.Errorf("%s would be left out: it is for rank %d, and the job has %s; give each a rank, or write * in place of {rank}",
						path, other, words.Counted(ranks, "rank"))
				}
			}
		}
	}
	return nil
}

// isOfAnyRank is true where a wildcard follows {rank}, and takes in further digits.
func isOfAnyRank(path, pattern string, ranks int) (taken bool) {
	for rank := 0; rank < ranks && !taken; rank++ {
		glob, _ := ForRank(pattern, rank)
		taken, _ = filepath.Match(filepath.Clean(glob), filepath.Clean(path))
	}
	return taken
}
