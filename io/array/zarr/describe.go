package zarr

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/internal/filter"
)

// stored is an array with all that it takes to read its chunks.
type stored struct {
	*array.Array
	node *node
	grid
	encoding
	index *index // nil without shards
	fill  []byte // one value
}

// Describe gives the named array or image of a store, or the only plausible one if dataset is empty.
// Of an image it gives the full resolution.
func Describe(root, dataset string) ([]*array.Array, error) {
	name, others := path.Clean("/"+dataset), []string(nil)
	if dataset == "" && Is(root) || !Is(root+name) {
		members, err := search(root)
		if err != nil {
			return nil, err
		}
		if len(members) == 1 && members[0].Name == "/" { // an array has no parts to name
			dataset = ""
		}
		i, passed, err := array.Choose(members, dataset)
		if err != nil {
			return nil, err
		}
		name, others = members[i].Name, passed
	}
	n, err := readNode(strings.TrimSuffix(strings.TrimSuffix(root, "/")+name, "/"))
	if err == nil && !n.isArray {
		n, name, err = n.fullResolution(name)
	}
	if err != nil {
		return nil, err
	}
	a := &stored{Array: &array.Array{Path: root, Dataset: strings.TrimSuffix(name, "/")}, node: n}
	if err := a.describe(); err != nil && a.Dataset != "" {
		return nil, fmt.Errorf("%s: %w", name, err)
	} else if err != nil {
		return nil, err
	}
	a.PassOver(others)
	return []*array.Array{a.Array}, nil
}

func (a *stored) describe() error {
	if !a.node.fields.get("shape", &a.Shape) || array.CheckShape(a.Shape) != nil {
		return a.node.damaged("shape")
	}
	describeVersion := a.describeVersion3
	if a.node.version == 2 {
		describeVersion = a.describeVersion2
	}
	if err := describeVersion(); err != nil {
		return err
	}
	switch {
	case !a.isExtent(a.Chunk) || a.separator != "." && a.separator != "/":
		return a.node.damaged("chunks")
	case array.Product(a.Chunk)*int64(a.Type.Size) > filter.MaxChunkBytes:
		return fmt.Errorf("chunks of %s exceed the limit of %d MiB; write the array again with smaller ones", array.FormatShape(a.Chunk), filter.MaxChunkBytes>>20)
	}
	a.TypeName, a.Layout, a.Filters, a.Obstacle = a.Type.String(), "chunked", a.names, "it is stored in chunks"
	if a.index != nil {
		a.Layout = "sharded"
	}
	a.Open = func() (array.Source, error) { return source{a, a.strides(a.Chunk)}, nil }
	if a.Cells() > 0 && !a.hasChunks() {
		a.Doubts = append(a.Doubts, errors.New("no chunk of it was written, so every cell has the fill value; check that the writer finished"))
	}
	if err := a.parseFill(); err != nil {
		return err
	}
	return a.readAttributes()
}

func (a *stored) hasChunks() bool {
	dir, err := os.Open(a.node.dir)
	if err != nil {
		return true // a folder may be open to reading by name alone
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(8)
	return slices.ContainsFunc(names, func(name string) bool { return name[0] != '.' && name != "zarr.json" })
}

// searcher lists a store's arrays. An image counts as one, whatever its resolutions and labels.
type searcher struct {
	members     []array.Member
	coordinates []string // of xarray's variables
	seen        map[string]bool
}

func search(root string) ([]array.Member, error) {
	s := searcher{seen: map[string]bool{}}
	err := s.visit(root, "/")
	return slices.DeleteFunc(s.members, func(m array.Member) bool { return slices.Contains(s.coordinates, m.Name) }), err
}

func (s *searcher) visit(dir, name string) error {
	resolved, _ := filepath.EvalSymlinks(dir)
	if s.seen[resolved] || !Is(dir) {
		return nil
	}
	s.seen[resolved] = true
	n, err := readNode(dir)
	if err != nil {
		return err
	}
	member := array.Member{Name: name, Shape: []int64{2, 2}}
	switch {
	case n.isArray:
		n.fields.get("shape", &member.Shape)
		for _, other := range n.companions() {
			s.coordinates = append(s.coordinates, path.Join(path.Dir(name), other))
		}
	case n.attributes.text("encoding-type") == "anndata" && Is(dir+"/X"):
		member.Name = path.Join(name, "X")
	case !n.isImage() && !n.isSparse():
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			err = cmp.Or(err, s.visit(dir+"/"+entry.Name(), path.Join(name, entry.Name())))
		}
		return err
	}
	s.members = append(s.members, member)
	return nil
}

func (n *node) isSparse() bool { return Is(n.dir+"/indptr") && Is(n.dir+"/data") }

// fullResolution finds the array that a group of this name stands for.
func (n *node) fullResolution(name string) (*node, string, error) {
	if n.isSparse() {
		return nil, "", fmt.Errorf("%s is a sparse matrix; make it dense, and save it as an array", name)
	}
	image, isImage := n.image()
	if !isImage {
		members, err := search(n.dir)
		i, _, unclear := array.Choose(members, "")
		if err := cmp.Or(err, unclear); err != nil {
			return nil, "", fmt.Errorf("%s is a group: %w", name, err)
		}
		image.Datasets = []resolution{{Path: members[i].Name[1:]}}
	}
	within := image.Datasets[0].Path
	if !filepath.IsLocal(within) || path.Clean(within) == "." || !Is(n.dir+"/"+within) {
		return nil, "", fmt.Errorf("the array %q of the image %s is missing; copy or write the store again", within, name)
	}
	inner, err := readNode(n.dir + "/" + within)
	if name = path.Join(name, within); err != nil || inner.isArray {
		return inner, name, err
	}
	return inner.fullResolution(name)
}
