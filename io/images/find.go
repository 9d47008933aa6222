package images

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var extensions = []string{".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp"}

// finder lists image files in a fixed order, each once however many links lead to it.
type finder struct {
	images     []string
	others     int      // files and hidden folders passed over for their names
	examples   []string // the first few of those
	unreadable []string // what could not be entered, and why
	seen       map[string]bool
}

// find expands files, folders and globs. In a folder it goes by extension,
// since a camera's raw file would pass for a TIFF of its own thumbnail.
func find(args []string) (*finder, error) {
	f := &finder{seen: map[string]bool{}}
	for _, arg := range args {
		paths := []string{arg}
		if _, err := os.Stat(arg); err != nil {
			if paths, _ = filepath.Glob(arg); len(paths) == 0 {
				return nil, fmt.Errorf("%s: %w", arg, explain(err))
			}
		}
		for _, path := range paths {
			f.visit(path, path == arg)
		}
	}
	return f, nil
}

func (f *finder) visit(path string, named bool) {
	info, err := os.Stat(path)
	wanted := named || slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
	switch {
	case !named && isHidden(filepath.Base(path)):
		f.passOver(path)
	case err != nil:
		f.cannotRead(path, err)
	case info.IsDir():
		f.visitFolder(path)
	case !wanted:
		f.passOver(path)
	case !info.Mode().IsRegular():
		f.cannotRead(path, errors.New("not a regular file"))
	case f.isNew(path):
		f.images = append(f.images, path)
	}
}

func (f *finder) visitFolder(path string) {
	if !f.isNew(path) {
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		f.cannotRead(path, err)
	}
	for _, entry := range entries {
		f.visit(filepath.Join(path, entry.Name()), false)
	}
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

func (f *finder) passOver(path string) {
	const named = 5
	if slices.Contains(f.examples, path) {
		return
	}
	if f.others++; f.others <= named {
		f.examples = append(f.examples, path)
	}
}

func (f *finder) cannotRead(path string, err error) {
	f.unreadable = append(f.unreadable, fmt.Sprintf("%s: %v", path, explain(err)))
}

// describeOthers names what was passed over for its name.
func (f *finder) describeOthers() string {
	list := strings.Join(f.examples, ", ")
	if more := f.others - len(f.examples); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}
