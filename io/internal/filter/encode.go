package filter

import (
	"bytes"
	"fmt"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipLevel = 4
	zstdLevel = 3
)

// Pipeline returns the stages that write numbers of the given size with the named compression.
// Each pipeline has a checksum: gzip and zstd bring their own.
// Shuffling first puts the exponents and high bytes, which compress well, side by side.
func Pipeline(compression string, size int) ([]Stage, error) {
	shuffled := Stage{Shuffle, []uint32{uint32(size)}}
	switch compression {
	case "", "none":
		return []Stage{{ID: Fletcher32}}, nil
	case "gzip":
		return []Stage{shuffled, {Gzip, []uint32{gzipLevel}}}, nil
	case "zstd":
		return []Stage{shuffled, {Zstd, []uint32{zstdLevel}}}, nil
	}
	return nil, fmt.Errorf("unknown compression %q: use none, gzip or zstd", compression)
}

// Encoder applies pipelines for one goroutine.
type Encoder struct {
	shuffled []byte
	packed   bytes.Buffer
	gzip     *zlib.Writer
	zstd     *zstd.Encoder
}

// Encode applies the stages that Pipeline gave. The result is valid until the next call.
// The bytes after chunk, up to its capacity, may be overwritten.
func (e *Encoder) Encode(pipeline []Stage, chunk []byte) (_ []byte, err error) {
	for _, stage := range pipeline {
		switch stage.ID {
		case Shuffle:
			e.shuffled = append(e.shuffled[:0], chunk...)
			shuffle(e.shuffled, chunk, int(stage.Params[0]))
			chunk = e.shuffled
		case Fletcher32:
			chunk = AppendChecksum(chunk)
		case Gzip:
			chunk, err = e.packGzip(chunk)
		case Zstd:
			chunk, err = e.packZstd(chunk)
		}
		if err != nil {
			return nil, err
		}
	}
	return chunk, nil
}

func (e *Encoder) packGzip(chunk []byte) (_ []byte, err error) {
	if e.gzip == nil {
		if e.gzip, err = zlib.NewWriterLevel(nil, gzipLevel); err != nil {
			return nil, err
		}
	}
	e.packed.Reset()
	e.gzip.Reset(&e.packed)
	if _, err = e.gzip.Write(chunk); err == nil {
		err = e.gzip.Close()
	}
	return e.packed.Bytes(), err
}

// packZstd writes one frame that states its size, which the HDF5 plugin relies on.
func (e *Encoder) packZstd(chunk []byte) (_ []byte, err error) {
	if e.zstd == nil {
		e.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(zstdLevel)),
			zstd.WithEncoderConcurrency(1), zstd.WithSingleSegment(true), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		if err != nil {
			return nil, err
		}
	}
	e.packed.Reset()
	e.packed.Grow(e.zstd.MaxEncodedSize(len(chunk)))
	return e.zstd.EncodeAll(chunk, e.packed.AvailableBuffer()), nil
}
