package restore

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images/raster"
	inputs "example.com/cksvd/io/input"
	"example.com/cksvd/io/store"
)

// A listing is made by rank 0 alone, so that all ranks work on the same files.
type listing struct {
	entries  []entry
	warnings []string
}

// An entry is one input and what goes with it. Paths are bytes, which JSON would not keep as text.
type entry struct {
	In, Out, Mask, Reference []byte
	Name                     []byte // of Out, within the folder
	// Stamp stands for all that the output depends on.
	Stamp string
}

// writesFolder reports whether Out is a folder, and not the one output.
func (j *Job) writesFolder(inputs []string) bool {
	switch {
	case isFolder(j.Out) || strings.HasSuffix(j.Out, "/") || filepath.Ext(j.Out) == "":
		return true
	case raster.CheckName(j.Out) == nil:
		return false
	}
	return len(inputs) > 1 || isFolder(inputs[0])
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// resolved is the one path that all names of a file have in common. It need not exist.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	absolute, _ := filepath.Abs(path) // without a working folder no relative path opens either
	return absolute
}

func isWithin(path, folder string) bool { return strings.HasPrefix(path, folder+"/") }

func (j *Job) list() error {
	found, err := inputs.FindImages(j.inputs)
	if err != nil {
		return err
	}
	j.listing = listing{}
	for _, input := range j.inputs {
		// What earlier runs wrote into a folder among the inputs is no input, nor are masks and references.
		for _, other := range []string{j.Out, j.mask, j.Reference} {
			if inner := resolved(other); other != "" && isWithin(inner, resolved(input)) {
				found.Files = slices.DeleteFunc(found.Files, func(f inputs.File) bool { return isWithin(resolved(f.Path)+"/", inner) })
			}
		}
		if j.toFolder && resolved(input) == resolved(j.Out) {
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
	for _, f := range found.Files {
		name := inputs.OutputName(f.Name)
		e := entry{In: []byte(f.Path), Out: []byte(j.Out), Mask: companion(j.mask, f.Name), Reference: companion(j.Reference, f.Name)}
		if j.toFolder {
			e.Out, e.Name = []byte(filepath.Join(j.Out, name)), []byte(name)
		}
		j.listing.entries = append(j.listing.entries, e)
	}
	j.stamp()
	for _, path := range []string{j.mask, j.Reference} {
		if _, err := os.Stat(path); path != "" && err != nil {
			return err
		}
	}
	if j.toFolder {
		return j.checkFolder()
	}
	return j.checkFile()
}

// companion finds an input's mask or reference: by its name in a folder, or else by its name less the extension.
func companion(path, name string) []byte {
	if !isFolder(path) {
		return []byte(path)
	}
	exact := filepath.Join(path, name)
	for _, extension := range []string{filepath.Ext(name), ".png", ".tif", ".tiff", ".npy", ".h5"} {
		other := strings.TrimSuffix(exact, filepath.Ext(name)) + extension
		if _, err := os.Stat(other); err == nil {
			return []byte(other)
		}
	}
	return []byte(exact)
}

// method names the last build that changed what a tile comes out as. Tiles and outputs of any later one count as done.
const method = "1105686d8619"

func (j *Job) stamp() {
	identity := j.identity()
	common := []any{method}
	for _, name := range slices.Sorted(maps.Keys(identity)) {
		common = append(common, identity[name])
	}
	if j.ShareDict {
		for _, i := range spread(len(j.listing.entries), mostTeachers) {
			common = append(common, j.listing.entries[i].versions())
		}
	}
	for i := range j.listing.entries {
		e := &j.listing.entries[i]
		e.Stamp = hash(common, e.versions())
	}
}

// versions tells the files from others, and from their later selves.
func (e entry) versions() (list []any) {
	for _, path := range [][]byte{e.In, e.Mask, e.Reference} {
		if info, err := os.Stat(string(path)); err == nil {
			list = append(list, resolved(string(path)), info.Size(), info.ModTime().UnixNano())
		}
	}
	return list
}

// checkFile finds, before any work, all that is wrong with a job of one file.
func (j *Job) checkFile() error {
	if n := len(j.listing.entries); n > 1 {
		return setting.Errorf("there are %d inputs, so <out> must be a folder, and not %s", n, j.Out)
	}
	e := j.listing.entries[0]
	if err := raster.CheckName(j.Out); err != nil {
		return err
	}
	if err := ckio.CheckOutput(j.Out, append([]string{string(e.In), string(e.Mask), string(e.Reference), j.Dict}, j.others...)); err != nil {
		return err
	}
	in, err := j.open(e)
	if err != nil {
		return err
	}
	out, err := raster.Create(new(store.Guard).At(j.Out), in.Info, raster.Output{White: j.White})
	if err == nil {
		out.Abort()
	}
	return err
}

func (j *Job) checkFolder() error {
	inputs := map[string]bool{}
	for _, path := range append([]string{j.Dict}, j.others...) {
		inputs[resolved(path)] = true
	}
	for _, e := range j.listing.entries {
		for _, path := range [][]byte{e.In, e.Mask, e.Reference} {
			inputs[resolved(string(path))] = true
		}
	}
	for _, e := range j.listing.entries {
		if inputs[resolved(string(e.Out))] {
			return fmt.Errorf("the output %s is also an input; write elsewhere", e.Out)
		}
	}
	return nil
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
