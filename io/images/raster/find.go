package raster

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/array"
	"example.com/cksvd/io/internal/disk"
)

var (
	imageExtensions = []string{".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".btf", ".tf8", ".bmp", ".webp"}
	arrayExtensions = []string{".npy", ".h5", ".hdf5", ".hdf", ".he5", ".mat", ".nc"}
)

// File is an input that was found.
type File struct {
	Path string
	Name string // relative to the folder that was given, and unique in its Listing
}

// Listing is images and arrays in a fixed order, each once however many links lead to it.
type Listing struct {
	Files      []File
	Unreadable []string // what could not be entered, and why

	others      int      // files and hidden folders passed over for their names
	examples    []string // the first few of those
	seen, names map[string]bool
}

// Find expands files, folders and globs. In a folder it goes by extension, since a camera's raw file
// would pass for a TIFF of its own thumbnail, and it leaves out cksvd's own shards, models and codes.
func Find(args []string) (*Listing, error) {
	f := &Listing{seen: map[string]bool{}, names: map[string]bool{}}
	for _, arg := range args {
		paths := []string{arg}
		if _, err := os.Stat(arg); err != nil {
			if paths, _ = filepath.Glob(arg); len(paths) == 0 {
				return nil, fmt.Errorf("%s: %w", arg, disk.Cause(err))
			}
		}
		for _, path := range paths {
			f.visit(path, "", path == arg)
		}
	}
	return f, nil
}

// visit takes the path's name within the folder that was given, which is empty if it was given itself.
func (f *Listing) visit(path, name string, named bool) {
	info, err := os.Stat(path)
	isArray := slices.Contains(arrayExtensions, extension(path))
	switch {
	case !named && isHidden(filepath.Base(path)):
		f.passOver(path)
	case err != nil:
		f.cannotRead(path, err)
	case info.IsDir():
		f.visitFolder(path, name)
	case !named && !isArray && !slices.Contains(imageExtensions, extension(path)):
		f.passOver(path)
	case !info.Mode().IsRegular():
		f.cannotRead(path, errors.New("not a regular file"))
	case !named && isArray && isOurs(path):
		f.passOver(path)
	case f.isNew(path):
		f.Files = append(f.Files, File{path, f.uniqueName(path, cmp.Or(name, filepath.Base(path)))})
	}
}

func isOurs(path string) bool {
	kind, _ := array.Identify(path)
	return kind != ""
}

// uniqueName puts as many of a file's folders before its name as tell it from the files before it.
func (f *Listing) uniqueName(path, name string) string {
	absolute, _ := filepath.Abs(path)
	for above := filepath.Clean(strings.TrimSuffix(absolute, name)); f.names[OutputName(name)]; above = filepath.Dir(above) {
		name = filepath.Join(cmp.Or(strings.Trim(filepath.Base(above), "/."), "_"), name)
	}
	f.names[OutputName(name)] = true
	return name
}

func (f *Listing) visitFolder(path, name string) {
	if !f.isNew(path) {
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		f.cannotRead(path, err)
	}
	for _, entry := range entries {
		f.visit(filepath.Join(path, entry.Name()), filepath.Join(name, entry.Name()), false)
	}
}

// isHidden covers the places where systems keep thumbnails, backups and resource forks.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "@eaDir" || name == "$RECYCLE.BIN"
}

func (f *Listing) isNew(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	isNew := !f.seen[path]
	f.seen[path] = true
	return isNew
}

func (f *Listing) passOver(path string) {
	const named = 5
	if slices.Contains(f.examples, path) {
		return
	}
	if f.others++; f.others <= named {
		f.examples = append(f.examples, path)
	}
}

func (f *Listing) cannotRead(path string, err error) {
	f.Unreadable = append(f.Unreadable, fmt.Sprintf("%s: %v", path, disk.Cause(err)))
}

// Others names what was passed over for its name, if anything was.
func (f *Listing) Others() string {
	list := strings.Join(f.examples, ", ")
	if more := f.others - len(f.examples); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}
