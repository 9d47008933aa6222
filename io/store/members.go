package store

import (
	"iter"
	"os"
	"path/filepath"

	"example.com/cksvd/io/array/zarr"
)

// members yields the files that some paths stand for: a file for itself, and a Zarr for all within it,
// in a fixed order and with their names there.
func members(paths ...string) iter.Seq2[string, string] {
	return func(yield func(path, name string) bool) {
		for _, path := range paths {
			if isZarr := zarr.Is(path); isZarr && !walk(path, "", map[fileID]bool{}, yield) || !isZarr && !yield(path, "") {
				return
			}
		}
	}
}

// walk follows links, but not into a folder that it is in.
func walk(dir, name string, above map[fileID]bool, yield func(path, name string) bool) bool {
	id, _ := idOf(dir)
	if above[id] {
		return true
	}
	above[id] = true
	defer delete(above, id)
	entries, _ := os.ReadDir(dir) // whoever reads a chunk there will say what is wrong
	for _, entry := range entries {
		path, name, kind := dir+"/"+entry.Name(), name+"/"+entry.Name(), entry.Type()
		if kind == os.ModeSymlink {
			if info, err := os.Stat(path); err == nil {
				kind = info.Mode()
			}
		}
		if kind.IsDir() && !walk(path, name, above, yield) || kind.IsRegular() && !yield(path, name) {
			return false
		}
	}
	return true
}

// around lists the Zarr arrays and groups that a path lies in. The caller has the turn.
func (g *Guard) around(path string) []string {
	dir := filepath.Dir(path)
	stores, known := g.stores[dir]
	if !known {
		resolved := filepath.Clean(Resolved(dir))
		if zarr.Is(resolved) {
			stores = []string{resolved}
		}
		if resolved != "/" {
			stores = append(stores, g.around(resolved)...)
		}
		put(&g.stores, dir, stores)
	}
	return stores
}
