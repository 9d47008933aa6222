package restore

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/images/raster"
	inputs "example.com/cksvd/io/input"
	"example.com/cksvd/io/store"
)

// A listing is made by rank 0 alone, so that all ranks work on the same files.
type listing struct {
	entries    []entry
	warnings   []string
	unreadable int // folders and links among the inputs
}

// An entry is one input and what goes with it. Paths are bytes, which JSON would not keep as text.
type entry struct {
	In, Mask, Reference []byte
	Name                []byte // of the output, within its folder
}

// writesFolder reports whether Out is a folder, and not the one output.
func (j *Job) writesFolder(given []string) bool {
	switch {
	case store.IsFolderName(j.Out):
		return false
	case inputs.IsFolder(j.Out) || strings.HasSuffix(j.Out, "/") || filepath.Ext(j.Out) == "":
		return true
	case raster.CheckName(j.Out) == nil:
		return false
	}
	return len(given) > 1 || inputs.IsFolder(given[0])
}

func isWithin(path, folder string) bool { return strings.HasPrefix(path, folder+"/") }

func (j *Job) list(guard *store.Guard) error {
	found, err := inputs.FindImages(j.inputs)
	if err != nil {
		return err
	}
	j.listing = listing{unreadable: len(found.Unreadable)}
	for _, input := range j.inputs {
		// Masks and references in a folder among the inputs are no inputs, nor is what earlier runs wrote there.
		for _, other := range []string{j.Out, j.mask, j.Reference} {
			if inner := store.Resolved(other); other != "" && isWithin(inner, store.Resolved(input)) {
				found.Files = slices.DeleteFunc(found.Files, func(f inputs.File) bool {
					name, within := strings.CutPrefix(store.Resolved(f.Path)+"/", inner+"/")
					return within && (other != j.Out || j.wrote(strings.TrimSuffix(name, "/")))
				})
			}
		}
		if j.toFolder && store.Resolved(input) == store.Resolved(j.Out) {
			return fmt.Errorf("the output %s is also an input; write elsewhere", j.Out)
		}
	}
	for _, problem := range found.Unreadable {
		j.listing.warnings = append(j.listing.warnings, "passed over "+problem)
	}
	if others := found.Others(); others != "" {
		j.listing.warnings = append(j.listing.warnings, "passed over what is hidden, or not named as an image or array: "+others)
	}
	if len(found.Files) == 0 {
		return errors.New(strings.Join(append([]string{"found no image or array in " + strings.Join(j.inputs, ", ")}, j.listing.warnings...), "; "))
	}
	var names []string
	for _, f := range found.Files {
		name := inputs.OutputName(f.Name)
		e := entry{In: []byte(f.Path), Name: []byte(filepath.Base(j.Out)), Mask: companion(j.mask, f.Name), Reference: companion(j.Reference, f.Name)}
		if j.toFolder {
			e.Name = []byte(name)
		}
		guard.Protect(string(e.In), string(e.Mask), string(e.Reference))
		j.listing.entries, names = append(j.listing.entries, e), append(names, name)
	}
	for _, path := range []string{j.mask, j.Reference} {
		if _, err := os.Stat(path); path != "" && err != nil {
			return err
		}
	}
	if j.toFolder {
		guard.Exclusive(j.Out)
		return j.ledger.Reserve(names...)
	}
	return j.checkFile(guard)
}

// companion finds an input's mask or reference: by its name in a folder, or else by its name less the extension.
func companion(path, name string) []byte {
	if !inputs.IsFolder(path) {
		return []byte(path)
	}
	exact := filepath.Join(path, name)
	for _, extension := range []string{inputs.Extension(name), ".png", ".tif", ".tiff", ".npy", ".h5", ".zarr", ".nii", ".nii.gz"} {
		other := strings.TrimSuffix(exact, inputs.Extension(name)) + extension
		if _, err := os.Stat(other); err == nil {
			return []byte(other)
		}
	}
	return []byte(exact)
}

// wrote reports whether a file within Out is an output of an earlier run. The one output is always taken for that.
func (j *Job) wrote(name string) bool { return !j.toFolder || j.ledger.Has(name) }

// checkFile finds, before any work, all that is wrong with a job of one file.
func (j *Job) checkFile(guard *store.Guard) error {
	if n := len(j.listing.entries); n > 1 {
		return setting.Errorf("there are %d inputs, so <out> must be a folder, and not %s", n, j.Out)
	}
	e := j.listing.entries[0]
	if err := raster.CheckName(j.Out); err != nil {
		return err
	}
	if err := guard.Claim(j.Out); err != nil {
		return err
	}
	in, err := j.open(e)
	if err != nil {
		return err
	}
	out, err := raster.Create(guard.At(j.Out), in.Info, j.output(in))
	if err == nil {
		out.Abort()
	}
	return err
}

func (r *run) shareListing() error {
	text, err := json.Marshal(r.listing.entries)
	if err != nil {
		return err
	}
	if text, err = r.Group.Broadcast(0, text); err != nil {
		return err
	}
	var entries []entry
	if err := json.Unmarshal(text, &entries); err != nil {
		return err
	}
	for _, e := range entries {
		r.files = append(r.files, &file{entry: e})
	}
	for _, warning := range r.listing.warnings {
		r.Warnf("%s", warning)
	}
	return nil
}
