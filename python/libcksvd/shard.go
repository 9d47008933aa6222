package main

import (
	"context"
	"runtime/cgo"

	ckio "example.com/cksvd/io"
)

// createShard returns a handle, which closeShard must get in the end.
type createShard struct {
	Folder  cgo.Handle
	Name    string
	Options ckio.ShardOptions
}

func (c *createShard) run(context.Context, func(any)) (any, error) {
	writer, err := ckio.CreateShard(c.Folder.Value().(*folder).work.At(c.Name), c.Options)
	if err != nil {
		return nil, err
	}
	return cgo.NewHandle(writer), nil
}

type openShard struct{ Shard cgo.Handle }

func (s openShard) writer() *ckio.ShardWriter { return s.Shard.Value().(*ckio.ShardWriter) }

type writeRows struct {
	openShard
	First int64
	Rows  *array
}

func (w *writeRows) run(context.Context, func(any)) (any, error) {
	if w.Rows.single() {
		return nil, w.writer().WriteRows(w.First, values[float32](w.Rows))
	}
	return nil, w.writer().WriteRows64(w.First, values[float64](w.Rows))
}

type commitShard struct {
	openShard
	Last bool
}

func (c *commitShard) run(context.Context, func(any)) (any, error) {
	if c.Last {
		c.writer().MarkLast()
	}
	return nil, c.writer().Commit()
}

// closeShard discards a shard that was not committed.
type closeShard struct{ openShard }

func (c *closeShard) run(context.Context, func(any)) (any, error) {
	c.writer().Abort()
	c.Shard.Delete()
	return nil, nil
}
