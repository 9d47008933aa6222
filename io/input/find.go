package input

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/array/zarr"
	"example.com/cksvd/io/internal/disk"
)

// What commonly lies beside shards, and is not taken for data.
var harmless = []string{".md", ".json", ".yaml", ".yml", ".png", ".html", ".log", ".out", ".err", ".sh", ".sbatch", ".py", ".ipynb", ".prof"}

// File is an input that was found.
type File struct {
	Path string
	Name string // of an image: relative to the folder that was given, and unique in its Listing
}

// Listing is inputs in a fixed order.
type Listing struct {
	Files      []File
	Unreadable []string // what could not be entered, and why
	others     []string // what was passed over for its name
}

// Others names what was passed over for its name, if anything was.
func (l *Listing) Others() string {
	const most = 5
	others := slices.Compact(slices.Sorted(slices.Values(l.others)))
	if len(others) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(others[:most], ", "), len(others)-most)
	}
	return strings.Join(others, ", ")
}

// finder expands files, folders and globs. In a folder it goes by extension, since a camera's raw file
// would pass for a TIFF of its own thumbnail, and since opening is slow on a shared file system.
type finder struct {
	Listing
	images      bool
	glob        string // the argument, if it is one
	seen, names map[string]bool
}

// FindImages searches folders at any depth, and lists each image or array once however many
// links lead to it. It leaves out cksvd's own shards, models and codes.
func FindImages(args []string) (*Listing, error) {
	f := &finder{images: true, seen: map[string]bool{}, names: map[string]bool{}}
	for _, arg := range args {
		if err := f.add(arg); err != nil {
			return nil, err
		}
	}
	return &f.Listing, nil
}

// FindShards takes only what is directly in a folder, in natural order, and opens no file. It finds one at least.
func FindShards(arg string) (*Listing, error) {
	f := new(finder)
	switch err := f.add(arg); {
	case err != nil:
		return nil, err
	case f.Unreadable != nil:
		return nil, errors.New(f.Unreadable[0])
	case f.Files == nil && f.others != nil:
		return nil, fmt.Errorf("%w; to read %s, name it", NoShards(arg), f.Others())
	case f.Files == nil:
		return nil, NoShards(arg)
	}
	slices.SortFunc(f.Files, func(a, b File) int { return naturalOrder(a.Path, b.Path) })
	return &f.Listing, nil
}

// NoShards refuses a folder or a glob.
func NoShards(arg string) error {
	var extensions []string
	for _, f := range formats {
		if !f.image {
			extensions = slices.Concat(extensions, f.written, f.readOnly)
		}
	}
	return fmt.Errorf("%s: no shards there; they end in %s", arg, strings.Join(extensions, ", "))
}

func (f *finder) add(arg string) error {
	paths := []string{arg}
	if _, err := os.Stat(arg); err != nil {
		f.glob = arg
		if paths, _ = filepath.Glob(arg); !strings.ContainsAny(arg, "*?[") && !f.images || paths == nil && f.images {
			return fmt.Errorf("%s: %w", arg, disk.Cause(err))
		}
	}
	for _, path := range paths {
		f.visit(path, "", path == arg, false)
	}
	return nil
}

// visit takes the path's name within the folder that was given, which is empty if it was given itself.
func (f *finder) visit(path, name string, named, regular bool) {
	var unreadable error
	var folder bool
	if !regular {
		if folder = IsFolder(path); !zarr.Is(path) {
			unreadable = array.CheckRegular(path)
		}
	}
	base := filepath.Base(path)
	switch {
	case !named && isHidden(base) && (f.images || strings.HasPrefix(base, "._")): // the last is what macOS leaves beside a copy
		f.passOver(path)
	case folder && (f.images || name == ""):
		f.visitFolder(path, name)
	case folder:
		if f.images || holdsShards(path, 2) {
			f.passOver(path + "/")
		}
	case f.images && unreadable != nil:
		f.cannotRead(path, unreadable)
	case !named && !f.takes(path) && (regular || !zarr.Is(path)):
		f.passOver(path)
	case !f.images:
		f.Files = append(f.Files, File{Path: path})
	case f.isNew(path):
		if name = cmp.Or(name, base); !regular && extension(path) != ".zarr" && zarr.Is(path) {
			name = nameInStore(path, name)
		}
		f.Files = append(f.Files, File{path, f.uniqueName(path, name)})
	}
}

// nameInStore names a Zarr that lacks the extension, such as plate.zarr/A/1/0, as one of its own: plate/A/1/0.zarr.
func nameInStore(path, name string) string {
	path, _ = filepath.Abs(path)
	for dir := filepath.Dir(path); dir != path && zarr.Is(dir); dir = filepath.Dir(dir) {
		name, path = filepath.Join(strings.TrimSuffix(filepath.Base(dir), ".zarr"), name), dir
	}
	return name + ".zarr"
}

// takes judges a file that was not named.
func (f *finder) takes(path string) bool {
	format, _ := byName(path)
	if !f.images {
		asked := filepath.Ext(path) != "" && strings.HasSuffix(f.glob, filepath.Ext(path)) // as in *.dat
		return asked || format.name != "" && !format.image
	}
	if format.name != formats[0].name {
		return format.name != ""
	}
	kind, _ := h5.Identify(path)
	return kind == ""
}

func (f *finder) visitFolder(path, name string) {
	if f.images && !f.isNew(path) {
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		f.cannotRead(path, err)
	}
	for _, entry := range entries {
		f.visit(filepath.Join(path, entry.Name()), filepath.Join(name, entry.Name()), false, entry.Type().IsRegular())
	}
}

// holdsShards tells a folder with more shards from one of checkpoints or logs. It takes folders below the depth for shards.
func holdsShards(folder string, depth int) bool {
	if hidden := isHidden(filepath.Base(folder)); hidden || depth == 0 || zarr.Is(folder) {
		return !hidden
	}
	entries, err := os.ReadDir(folder)
	return err != nil || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if path := filepath.Join(folder, entry.Name()); !entry.Type().IsRegular() && isDirectory(path) {
			return holdsShards(path, depth-1)
		}
		return new(finder).takes(entry.Name())
	})
}

// IsFolder is false of a Zarr, which is one input or output.
func IsFolder(path string) bool { return isDirectory(path) && !zarr.Is(path) }

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (f *finder) passOver(path string) {
	name := filepath.Base(path)
	if zarr.IsMetadata(name) { // which a glob within a store matches
		return
	}
	if f.images && !strings.HasPrefix(name, ".cksvd") || !isHidden(name) && !slices.Contains(harmless, extension(path)) {
		f.others = append(f.others, path)
	}
}

func (f *finder) cannotRead(path string, err error) {
	f.Unreadable = append(f.Unreadable, fmt.Sprintf("%s: %v", path, disk.Cause(err)))
}

// uniqueName puts as many of a file's folders before its name as tell it from the files before it.
func (f *finder) uniqueName(path, name string) string {
	absolute, _ := filepath.Abs(path)
	for above := filepath.Clean(strings.TrimSuffix(absolute, name)); f.names[OutputName(name)]; above = filepath.Dir(above) {
		name = filepath.Join(cmp.Or(strings.Trim(filepath.Base(above), "/."), "_"), name)
	}
	f.names[OutputName(name)] = true
	return name
}

// isHidden covers the places where systems keep thumbnails, backups and resource forks.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "@eaDir" || name == "$RECYCLE.BIN"
}

func (f *finder) isNew(path string) bool {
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
