package shuffle

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"example.com/cksvd/io/internal/number"
)

const emitBytes = 1 << 20

// Drain hands emit the rows from first up to end in the order of their keys, a
// block at a time. It frees their disk space as it goes, so no two calls, on
// any ranks, may ask for the same row.
func (p *Pile) Drain(ctx context.Context, first, end int64, emit func(rows []float32) error) error {
	d := drainer{Pile: p, emit: emit, reader: bufio.NewReaderSize(nil, 256<<10), block: make([]float32, max(1, emitBytes/4/p.Dim)*p.Dim)}
	return d.drain(ctx, p.buckets, first, end)
}

type drainer struct {
	*Pile
	emit    func([]float32) error
	reader  *bufio.Reader
	records []byte
	order   []place
	block   []float32
}

type place struct {
	key    uint64
	offset int
}

func (d *drainer) drain(ctx context.Context, buckets []bucket, first, end int64) error {
	for _, b := range buckets {
		from, to := max(first, 0), min(end, b.rows)
		first, end = first-b.rows, end-b.rows
		if from >= to {
			continue
		}
		var err error
		if b.rows*d.recordBytes() > d.Memory && b.rows > 1 && b.high-b.low > 1 {
			err = d.drainInParts(ctx, b, from, to)
		} else {
			err = d.drainSorted(ctx, b, from, to)
		}
		if err != nil {
			return err
		}
		if to-from == b.rows {
			b.remove()
		}
	}
	return nil
}

func (d *drainer) drainInParts(ctx context.Context, b bucket, from, to int64) error {
	parts, err := d.split(b, func(dealer Dealer) error {
		return d.scan(ctx, b, func(record []byte) error {
			return dealer.Put(keyOf(record), number.View[float32](record[keyBytes:]))
		})
	})
	if err != nil {
		return err
	}
	err = d.drain(ctx, parts, from, to)
	for _, part := range parts {
		part.remove()
	}
	return err
}

func (d *drainer) drainSorted(ctx context.Context, b bucket, from, to int64) error {
	size := int(d.recordBytes())
	d.records, d.order = slices.Grow(d.records[:0], int(b.rows)*size), d.order[:0]
	err := d.scan(ctx, b, func(record []byte) error {
		d.order = append(d.order, place{keyOf(record), len(d.records)})
		d.records = append(d.records, record...)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(d.order, func(a, b place) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return bytes.Compare(d.records[a.offset:][:size], d.records[b.offset:][:size])
	})
	for places := range slices.Chunk(d.order[from:to], len(d.block)/d.Dim) {
		for i, at := range places {
			copy(number.Bytes(d.block[i*d.Dim:][:d.Dim]), d.records[at.offset+keyBytes:])
		}
		if err := d.emit(d.block[:len(places)*d.Dim]); err != nil {
			return err
		}
	}
	return nil
}

// scan visits every record of a bucket, in no particular order.
func (d *drainer) scan(ctx context.Context, b bucket, visit func(record []byte) error) error {
	var found int64
	for _, rank := range b.writers {
		err := d.scanFile(b.path(rank), func(record []byte) error {
			if found++; ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return visit(record)
		})
		if err != nil {
			return err
		}
	}
	if found != b.rows {
		return failed(fmt.Errorf("%d of %d rows are in %s.*; all ranks must see this folder, and no other run may use it", found, b.rows, b.name))
	}
	return nil
}

func (d *drainer) scanFile(path string, visit func(record []byte) error) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return failed(err)
	}
	defer file.Close()
	d.reader.Reset(file)
	for record := make([]byte, d.recordBytes()); ; {
		if _, err := io.ReadFull(d.reader, record); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return failed(err)
		}
		if err := visit(record); err != nil {
			return err
		}
	}
}

// remove frees space early. The owner of the folder removes whatever stays.
func (b bucket) remove() {
	for _, rank := range b.writers {
		os.Remove(b.path(rank))
	}
}
