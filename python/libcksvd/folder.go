package main

import (
	"context"
	"math/rand/v2"
	"runtime/cgo"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// A folder is one whose shards are being replaced.
type folder struct {
	guard  *store.Guard
	corpus store.Corpus
	work   store.Work
}

// openFolder returns a handle, which closeFolder must get in the end.
type openFolder struct{ Path string }

func (o *openFolder) run(context.Context, func(any)) (any, error) {
	f := &folder{guard: ckio.NewGuard()}
	f.corpus = f.guard.Corpus(o.Path)
	err := f.corpus.Claim(f.corpus.Shards()...)
	if err == nil {
		err = f.guard.Begin()
	}
	if err == nil {
		f.work, err = f.corpus.Work(rand.Uint32(), true)
	}
	if err != nil {
		f.guard.Release()
		return nil, err
	}
	return cgo.NewHandle(f), nil
}

// protect refuses a file that samples come from, if the new shards would replace it.
type protect struct {
	Folder cgo.Handle
	Path   string
}

func (p *protect) run(context.Context, func(any)) (any, error) {
	guard := p.Folder.Value().(*folder).guard
	guard.Protect(p.Path)
	return nil, guard.CheckClaims()
}

// commitFolder moves the New shards into place, and removes all others.
type commitFolder struct {
	Folder cgo.Handle
	New    []string
}

func (c *commitFolder) run(context.Context, func(any)) (any, error) {
	f := c.Folder.Value().(*folder)
	return nil, f.corpus.Commit(f.work, c.New...)
}

type closeFolder struct{ Folder cgo.Handle }

func (c *closeFolder) run(context.Context, func(any)) (any, error) {
	c.Folder.Value().(*folder).guard.Release()
	c.Folder.Delete()
	return nil, nil
}
