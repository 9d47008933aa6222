package main

import (
	"context"
	"os"
	"path/filepath"
	"runtime/cgo"

	"example.com/cksvd/io/store"
)

// openFolder returns a handle, which closeFolder must get in the end, and where to write the new shards.
type openFolder struct{ Path string }

func (o *openFolder) run(context.Context, func(any)) (any, error) {
	folder, err := store.OpenFolder(o.Path)
	if err != nil {
		return nil, err
	}
	return []any{cgo.NewHandle(folder), folder.Work()}, nil
}

// commitFolder moves the New shards into place, and removes those that are Surplus.
type commitFolder struct {
	Folder       cgo.Handle
	New, Surplus []string
}

func (c *commitFolder) run(context.Context, func(any)) (any, error) {
	folder := c.Folder.Value().(*store.Folder)
	dir := filepath.Dir(folder.Work())
	// The marker comes first, so that a kill cannot leave what looks like a smaller corpus.
	err := os.WriteFile(filepath.Join(dir, store.Marker), nil, 0o666)
	for _, name := range c.Surplus {
		if err == nil && name != store.Marker {
			err = os.Remove(filepath.Join(dir, name))
		}
	}
	if err != nil {
		return nil, err
	}
	return nil, folder.Commit(c.New)
}

type closeFolder struct{ Folder cgo.Handle }

func (c *closeFolder) run(context.Context, func(any)) (any, error) {
	c.Folder.Value().(*store.Folder).Close()
	c.Folder.Delete()
	return nil, nil
}
