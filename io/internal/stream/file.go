// Package stream writes large HDF5 files from front to back in bounded memory. Full chunks are
// compressed and stored in the background, in the order in which they were filled.
package stream

import (
	"cmp"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/store"
)

const (
	maxWorkers     = 16      // bounds the memory of chunks in flight
	spareChunks    = 5       // in flight besides, since several columns fill up at once
	writeBackBytes = 8 << 20 // between syncs
)

// File is an HDF5 output in the making. Its methods, and those of its columns, are for one goroutine at a time.
type File struct {
	root    hdf5.Object
	out     *store.File
	columns []*Column
	closed  bool

	idle     chan *job     // taking one makes the writer wait for the disk
	workers  chan struct{} // a token for each chunk being compressed
	previous chan struct{}
	failure  atomic.Pointer[error]
	// writeBack syncs beside the chunks, so that Commit has little left to wait for.
	writeBack errgroup.Group
	unsent    int // bytes stored since write-back was last started
}

// job stores one chunk at a time.
type job struct {
	chunk   []byte
	encoder filter.Encoder
}

// Create starts a file. Up to threads chunks are compressed at once.
func Create(output store.Output, threads int) (*File, error) {
	out, err := output.Create()
	if err != nil {
		return nil, err
	}
	root, err := hdf5.Create(out.OS.Name())
	if err != nil {
		out.Abort()
		return nil, out.Failed(err)
	}
	workers := min(max(threads, 1), maxWorkers)
	f := &File{
		root: root, out: out, previous: make(chan struct{}),
		idle: make(chan *job, workers+spareChunks), workers: make(chan struct{}, workers),
	}
	close(f.previous)
	f.writeBack.SetLimit(1)
	for range cap(f.idle) {
		f.idle <- new(job)
	}
	return f, nil
}

// Root waits for the chunks in flight, so that what is added next has the same place in every run.
func (f *File) Root() hdf5.Object {
	<-f.previous
	return f.root
}

// Reserve finds a disk too small for size bytes before they are computed.
func (f *File) Reserve(size int64) error { return f.out.Reserve(size) }

// WriteAt stores data in a place that libhdf5 has set aside.
func (f *File) WriteAt(data []byte, offset int64) error {
	_, err := f.out.OS.WriteAt(data, offset)
	return f.Note(err)
}

// Note keeps the first error of writing, and returns it as one that matches disk.ErrStorage.
// After an error the file can only be aborted.
func (f *File) Note(err error) error {
	if err != nil {
		failure := f.out.Failed(err)
		f.failure.CompareAndSwap(nil, &failure)
	}
	if failure := f.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// submit hands over a full chunk whose rows start at first and end the dataset's shape. It returns a buffer to fill next.
func (f *File) submit(c *Column, chunk []byte, first int64, shape []int64) []byte {
	j := <-f.idle
	j.chunk, chunk = chunk, j.chunk
	turn, done := f.previous, make(chan struct{})
	f.previous = done
	go func() {
		f.workers <- struct{}{}
		packed, err := j.encoder.Encode(c.pipeline, j.chunk)
		<-f.workers
		<-turn
		if f.Note(err) == nil && f.Note(c.dataset.AppendChunk(shape, first, packed)) == nil {
			if f.unsent += len(packed); f.unsent >= writeBackBytes {
				f.unsent = 0
				f.writeBack.TryGo(func() error { return f.Note(f.out.OS.Sync()) })
			}
		}
		close(done)
		f.idle <- j
	}()
	return chunk[:0]
}

// Commit stores what the columns still hold, and puts the file in place.
func (f *File) Commit() error {
	if f.closed {
		panic("stream: Commit of a finished file")
	}
	defer f.Abort()
	for _, c := range f.columns {
		c.flush()
	}
	if err := f.Note(f.close()); err != nil {
		return err
	}
	return f.out.Commit()
}

// Abort discards the file. It does nothing after Commit.
func (f *File) Abort() {
	if !f.closed {
		<-f.previous
		_ = f.out.OS.Truncate(0) // libhdf5 cannot close a file cleanly without room to write
		_ = f.close()
	}
	f.out.Abort()
}

func (f *File) close() (err error) {
	<-f.previous
	_ = f.writeBack.Wait() // its error has been noted
	f.closed = true
	for _, c := range f.columns {
		if c.created {
			err = cmp.Or(err, c.dataset.Close())
		}
	}
	return cmp.Or(err, f.root.Close())
}
