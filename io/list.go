package io

import (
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
	shardExtensions = []string{".h5", ".hdf5", ".hdf", ".hd5", ".he5", ".h5ad", ".nxs", ".mat", ".nc", ".nc4", ".npy"}
	// What commonly lies beside shards, and is not taken for data.
	harmlessExtensions = []string{".md", ".json", ".yaml", ".yml", ".png", ".html", ".log", ".out", ".err", ".sh", ".sbatch", ".py", ".ipynb", ".prof"}
	rankField          = regexp.MustCompile(`\{rank(?::(\d\d?\d?)d?)?\}`)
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
			return nil, noShards(arg.text)
		}
		all, shards = append(all, arg.paths...), append(shards, kept...)
	}
	if len(shards) == 0 {
		return all, nil // for the opening to refuse
	}
	return shards, nil
}

func noShards(arg string) error {
	return fmt.Errorf("%s: no shards there; they end in %s", arg, strings.Join(shardExtensions, ", "))
}

func (l *Listing) add(arg string) error {
	info, err := os.Stat(arg)
	var matches []string
	switch {
	case err == nil && (!info.IsDir() || array.IsZarr(arg)):
		l.arguments = append(l.arguments, argument{arg, []string{arg}, true})
		return nil
	case err == nil:
		matches = []string{arg}
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(arg, "*?["):
		if matches, err = filepath.Glob(arg); err != nil {
			return fmt.Errorf("%s: %w", arg, err)
		}
	default:
		return fmt.Errorf("%s: %w", arg, disk.Cause(err))
	}
	var paths, others []string
	for _, match := range matches {
		files, folders, err := contents(match)
		if err != nil {
			return err
		}
		for _, path := range files {
			extension := filepath.Ext(path)
			asked := extension != "" && strings.HasSuffix(arg, extension) && info == nil // as in *.dat
			switch {
			case strings.HasPrefix(filepath.Base(path), "._"): // what macOS leaves beside a copy
			case asked || hasExtension(path, shardExtensions):
				paths = append(paths, path)
			case !isHidden(path) && !hasExtension(path, harmlessExtensions):
				others = append(others, path)
			}
		}
		for _, folder := range folders {
			if holdsData(folder, folderDepth) {
				others = append(others, folder+"/")
			}
		}
	}
	if len(paths) == 0 && len(others) > 0 {
		return fmt.Errorf("%w; to read %s, name it", noShards(arg), some(others))
	} else if len(paths) == 0 {
		return noShards(arg)
	}
	if len(others) > 0 {
		l.Warnings = append(l.Warnings, fmt.Sprintf("passed over %s; only shards directly in %s are read, so name whatever else is data", some(others), arg))
	}
	slices.SortFunc(paths, naturalOrder)
	l.arguments = append(l.arguments, argument{arg, paths, false})
	return nil
}

// contents lists what is directly in a folder. Anything else stands for itself.
func contents(path string) (files, folders []string, err error) {
	if !isFolder(path) || array.IsZarr(path) {
		return []string{path}, nil, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, disk.Cause(err))
	}
	for _, entry := range entries {
		if inner := filepath.Join(path, entry.Name()); entry.Type().IsRegular() || !isFolder(inner) {
			files = append(files, inner)
		} else {
			folders = append(folders, inner)
		}
	}
	return files, folders, nil
}

// folderDepth is how far down holdsData looks. It takes folders below that for data.
const folderDepth = 2

// holdsData tells a folder with more shards from one of checkpoints or logs.
func holdsData(folder string, depth int) bool {
	if isHidden(folder) {
		return false
	}
	if depth == 0 || array.IsZarr(folder) {
		return true
	}
	files, folders, err := contents(folder)
	return err != nil || slices.ContainsFunc(files, func(path string) bool { return hasExtension(path, shardExtensions) }) ||
		slices.ContainsFunc(folders, func(inner string) bool { return holdsData(inner, depth-1) })
}

func hasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// some gives the first few of names.
func some(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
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
