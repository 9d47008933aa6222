package io

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/stream"
	"example.com/cksvd/io/store"
)

// writeHDF5 writes a file that fill makes in one go.
func writeHDF5(out store.Output, fill func(file hdf5.Object) error) error {
	file, err := stream.Create(out, 1)
	if err != nil {
		return err
	}
	defer file.Abort()
	if err := file.Note(fill(file.Root())); err != nil {
		return err
	}
	return file.Commit()
}

// formatSuffixes are those that promise a format. HDF5 goes by many more names than these.
var formatSuffixes = []string{
	".h5", ".hdf5", ".npy", ".npz", ".csv", ".tsv", ".json", ".pkl", ".pt", ".safetensors", ".zarr", ".parquet",
	".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pdf", ".svg", ".html",
}

// CheckName refuses a path whose suffix promises another format than the one that will be written
// there: ".h5", ".png" or ".html".
func CheckName(path, format string) error {
	given := filepath.Ext(path)
	suffix := strings.Replace(strings.ToLower(given), ".hdf5", ".h5", 1)
	if suffix == format || !slices.Contains(formatSuffixes, suffix) {
		return nil
	}
	name := strings.ToUpper(strings.Replace(format[1:], "h5", "hdf5", 1))
	return fmt.Errorf("cannot write %s: this output is %s, so name it %s", path, name, strings.TrimSuffix(path, given)+format)
}

// CheckNotData refuses to put a result in the place of a shard, or of another program's HDF5 file.
// That is what "--out shards/*.h5" asks for, when the output's own name was forgotten.
func CheckNotData(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to lose
	}
	if kind, _ := h5.Identify(path); kind != "" && kind != kindShard {
		return nil
	}
	file, err := h5.OpenFile(path)
	if err != nil {
		return nil //nolint:nilerr // it may be a damaged result
	}
	file.Close()
	return fmt.Errorf("the output %s holds data, and not an earlier result; if it was meant as an input, name another output, or else remove it", path)
}

// NewGuard returns a guard that knows what our files draw on, and what they were made from.
func NewGuard() *store.Guard { return &store.Guard{Behind: behind, Sources: sources} }

// behind lists the files that an HDF5 file links to.
func behind(path string) (files []string) {
	h5.DrawsOn(path, func(file string) bool {
		files = append(files, file)
		return false
	})
	return files
}

// writeInputs records names as they were typed, and if one is relative, the way from the file to the folder it was typed in.
func writeInputs(file hdf5.Object, out store.Output, names []string) error {
	err := file.WriteStrings("inputs", names)
	if err != nil || !slices.ContainsFunc(names, func(name string) bool { return !filepath.IsAbs(name) }) {
		return err
	}
	way, _ := filepath.Rel(filepath.Dir(store.Resolved(out.Path())), store.Resolved(".")) // both are absolute
	return file.SetAttributes(hdf5.Named{Name: "working_folder", Value: way})
}

// sources lists the files that one of ours says its samples were taken from. For codes, those of their shards follow.
func sources(path string) (files []string) {
	kind, _ := h5.Identify(path)
	if kind == "" {
		return nil
	}
	file, err := h5.OpenFile(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	runs, _ := readRuns(file) // the job itself reports a damaged input
	for _, run := range runs {
		var layout struct{ Source []byte }
		if json.Unmarshal(run.Layout, &layout) == nil {
			files = append(files, string(layout.Source))
		}
	}
	dataset, err := file.Open("inputs")
	if err != nil {
		return files
	}
	defer dataset.Close()
	names, _ := dataset.Strings()
	way, _ := file.Attribute("working_folder")
	folder := filepath.Dir(store.Resolved(path))
	for _, name := range names {
		places := []string{name}
		if !filepath.IsAbs(name) { // the file may have moved, and earlier releases recorded no way
			places = append(places, folder+"/"+name, filepath.Join(folder, way.Text)+"/"+name)
		}
		for _, place := range slices.Compact(places) {
			if files = append(files, place); kind == kindCodes && len(runs) == 0 && isShard(place) {
				files = append(files, sources(place)...)
			}
		}
	}
	return files
}

func isShard(path string) bool {
	kind, _ := h5.Identify(path)
	return kind == kindShard
}

// IsOfNoFormat reports whether a file does not even begin as any image or array does.
func IsOfNoFormat(path string) bool {
	_, err := input.OpenImages(path, "")
	return errors.Is(err, hdf5.ErrNotHDF5)
}

// NewScratch returns size zero bytes that live in a file under dir, or under the temporary folder
// if dir is empty. The space is reserved, and is freed by release or when the process ends.
func NewScratch(dir string, size int64) (memory []byte, release func(), err error) {
	scratch, err := disk.NewScratch(dir, size)
	if err != nil {
		return nil, nil, err
	}
	return scratch.Bytes, scratch.Close, nil
}
