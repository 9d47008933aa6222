package io

import (
	"cmp"
	"fmt"
	"sync"

	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/internal/stream"
	"example.com/cksvd/io/store"
)

// ShardOptions describes a shard to write.
type ShardOptions struct {
	Rows        int64
	Dim         int
	Float64     bool   // store float64 and not float32
	Compression string // "none" or empty, which can be mapped; "gzip"; or "zstd"
	Threads     int    // for compression
	Patch       PatchInfo
	Part        Part
	Inputs      []string // what the samples were cut from, which no job that reads them may replace
}

// ShardWriter writes the dataset /Y of a new shard.
type ShardWriter struct {
	options ShardOptions
	stored  number.Type
	file    *stream.File

	turn     sync.Mutex
	column   *stream.Column // if compressed
	offset   int64          // of the data, if not
	written  int64          // rows
	buffer   []byte
	checksum uint32        // of the rows so far, if not compressed
	places   *placeColumns // of ordered patches
}

// CreateShard starts a shard, which appears on Commit.
func CreateShard(out store.Output, options ShardOptions) (*ShardWriter, error) {
	if options.Dim < 1 || options.Dim > maxDim || options.Rows < 0 || options.Rows > 1<<56/int64(options.Dim) {
		return nil, fmt.Errorf("cannot write %s with %d samples of dim %d: dim goes from 1 to %d, and a shard holds up to 2^56 values", out.Path(), options.Rows, options.Dim, maxDim)
	}
	w := &ShardWriter{options: options, stored: floatType(options.Float64)}
	_, err := filter.Pipeline(options.Compression, w.stored.Size)
	if err != nil {
		return nil, err
	}
	if w.file, err = stream.Create(out, options.Threads); err != nil {
		return nil, err
	}
	if options.Inputs != nil {
		_ = w.file.Note(w.file.Root().WriteStrings("inputs", options.Inputs)) // the next Note gives it again
	}
	if err = w.file.Note(nil); err == nil && cmp.Or(options.Compression, "none") == "none" {
		err = w.allocate()
	} else if err == nil {
		if w.column, err = w.file.Column("Y", w.stored, options.Compression, int64(options.Dim)); err == nil {
			w.column.Annotate = options.Patch.write
		}
	}
	if err != nil {
		w.Abort()
		return nil, err
	}
	return w, nil
}

func floatType(wide bool) number.Type {
	if wide {
		return number.Float64
	}
	return number.Float32
}

func (w *ShardWriter) rowBytes() int64 { return int64(w.options.Dim * w.stored.Size) }

func (w *ShardWriter) allocate() (err error) {
	if w.offset, err = w.file.Root().Allocate("Y", w.stored, []int64{w.options.Rows, int64(w.options.Dim)}); err != nil {
		return w.file.Note(err)
	}
	dataset, err := w.file.Root().Open("Y")
	if err == nil {
		err = cmp.Or(w.options.Patch.write(dataset), dataset.Close())
	}
	if err != nil || w.options.Rows == 0 {
		return w.file.Note(err)
	}
	return w.file.Reserve(w.offset + w.options.Rows*w.rowBytes())
}

// WriteRows stores whole rows from first. Each row must be written once: in order if the shard is
// compressed, and otherwise in any order and from any goroutine.
func (w *ShardWriter) WriteRows(first int64, rows []float32) error { return writeRows(w, first, rows) }

// WriteRows64 is like WriteRows.
func (w *ShardWriter) WriteRows64(first int64, rows []float64) error {
	return writeRows(w, first, rows)
}

func writeRows[T number.Real](w *ShardWriter, first int64, rows []T) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	n := int64(len(rows) / w.options.Dim)
	if len(rows)%w.options.Dim != 0 || first < 0 || first+n > w.options.Rows || w.column != nil && first != w.written {
		panic("io: rows out of place")
	}
	w.written += n
	if w.column != nil {
		stream.AppendReals(w.column, rows)
		return w.file.Note(nil)
	}
	data := number.Bytes(rows)
	if size := len(rows) * w.stored.Size; size != len(data) {
		w.buffer = append(w.buffer[:0], make([]byte, size)...)
		if data = w.buffer; w.options.Float64 {
			number.Cast(number.View[float64](data), rows)
		} else {
			number.Cast(number.View[float32](data), rows)
		}
	}
	w.checksum += checksumRows(data, first, w.rowBytes())
	return w.file.WriteAt(data, w.offset+first*w.rowBytes())
}

// MarkLast is for a run that only now finds that it has no further part.
func (w *ShardWriter) MarkLast() { w.options.Part.Parts = w.options.Part.Index + 1 }

// Commit finishes the shard and puts it in place.
func (w *ShardWriter) Commit() error {
	defer w.Abort()
	if w.written != w.options.Rows {
		return fmt.Errorf("a shard of %d samples was given %d", w.options.Rows, w.written)
	}
	if w.column == nil {
		_ = w.file.Note(recordChecksum(w.file.Root(), w.checksum))
	}
	_ = w.file.Note(stamp(w.file.Root(), kindShard, max(w.options.Patch.version(), w.places.version()))) // the next Note gives it again
	if err := cmp.Or(w.file.Note(w.options.Part.write(w.file.Root(), w.written)), w.places.finish(w.file, w.written)); err != nil {
		return err
	}
	return w.file.Commit()
}

// Abort discards the shard. It does nothing after Commit, so it can be deferred.
func (w *ShardWriter) Abort() { w.file.Abort() }
