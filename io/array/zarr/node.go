// Package zarr describes the arrays in a Zarr folder of version 2 or 3, and writes such folders.
package zarr

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/disk"
)

// metadataFiles make a folder an array or a group.
var metadataFiles = []string{"zarr.json", ".zarray", ".zgroup"}

// Is reports whether a path is an array or a group.
func Is(path string) bool { return metadataFile(path) != "" }

// IsMetadata reports whether a file of this name describes the folder that it lies in.
func IsMetadata(name string) bool { return name == ".zattrs" || slices.Contains(metadataFiles, name) }

func metadataFile(dir string) string {
	for _, name := range metadataFiles {
		if _, err := os.Lstat(dir + "/" + name); err == nil && dir != "" {
			return dir + "/" + name
		} else if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return ""
}

// An object is JSON that is parsed only as far as it is needed.
type object map[string]json.RawMessage

// get reports whether there is such a field, and of value's type.
func (o object) get(name string, value any) bool {
	return o[name] != nil && string(o[name]) != "null" && json.Unmarshal(o[name], value) == nil
}

func (o object) text(name string) (text string) {
	o.get(name, &text)
	return text
}

// A node is the metadata of an array or a group, in either version.
type node struct {
	dir, file  string
	version    int
	fields     object
	attributes object
	isArray    bool
}

func readNode(dir string) (*node, error) {
	n := &node{dir: dir, file: metadataFile(dir)}
	if err := readJSON(n.file, &n.fields); err != nil {
		return nil, err
	}
	n.fields.get("zarr_format", &n.version)
	switch name := filepath.Base(n.file); {
	case n.version == 2 && name != "zarr.json":
		n.isArray = name == ".zarray"
		if err := readJSON(n.attributesFile(), &n.attributes); !errors.Is(err, fs.ErrNotExist) {
			return n, err
		}
		return n, nil
	case n.version == 3 && name == "zarr.json":
		n.isArray = n.fields.text("node_type") == "array"
		n.fields.get("attributes", &n.attributes)
		return n, n.checkFields()
	}
	return nil, fmt.Errorf("%s is of Zarr version %d, and only 2 and 3 are read", n.file, n.version)
}

func (n *node) attributesFile() string {
	if n.version == 2 {
		return n.dir + "/.zattrs"
	}
	return n.file
}

var knownFields = []string{
	"zarr_format", "node_type", "attributes", "shape", "data_type", "chunk_grid", "chunk_key_encoding", "fill_value", "codecs",
	"dimension_names", "storage_transformers", "consolidated_metadata",
}

// checkFields refuses an extension, unless it says that it may be ignored.
func (n *node) checkFields() error {
	for _, name := range slices.Sorted(maps.Keys(n.fields)) {
		var extension object
		if n.fields.get(name, &extension); !slices.Contains(knownFields, name) && string(extension["must_understand"]) != "false" {
			return unread("the extension " + name)
		}
	}
	return nil
}

func unread(what string) error {
	return fmt.Errorf("it uses %s, which is not read; write the array again with zarr's defaults", what)
}

func (n *node) damaged(field string) error {
	return fmt.Errorf("%s has no valid %s; the metadata is damaged, so copy or write it again", n.file, field)
}

// nonFinite finds what Python writes though JSON lacks it, and the strings in which it must stay.
var nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

func readJSON(path string, into *object) error {
	var text []byte
	err := array.CheckRegular(path)
	if err == nil {
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, disk.Cause(err))
	}
	if !json.Valid(text) {
		text = nonFinite.ReplaceAllFunc(text, func(word []byte) []byte {
			if word[0] == '"' {
				return word
			}
			return strconv.AppendQuote(nil, string(word))
		})
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s is damaged (%w); copy or write it again", path, err)
	}
	return nil
}
