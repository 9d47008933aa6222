package filter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// ErrTooLong says that a chunk unpacks to more than the room given for it.
var ErrTooLong = errors.New("it unpacks to more than a chunk")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// Decoder undoes pipelines for one goroutine.
type Decoder struct {
	source    bytes.Reader
	inflater  io.ReadCloser
	gunzipper gzip.Reader
}

// Decode undoes the stages of pipeline whose bit in skipped is clear. It overwrites chunk and
// spare up to their capacity, and the result lies in one of them.
func (d *Decoder) Decode(pipeline []Stage, skipped uint32, chunk, spare []byte) ([]byte, error) {
	for i, stage := range slices.Backward(pipeline) {
		if skipped>>i&1 != 0 {
			continue
		}
		var err error
		switch stage.ID {
		case Fletcher32:
			chunk, err = stripChecksum(chunk)
		case CRC32C:
			chunk, err = stripCRC(chunk)
		default:
			spare, err = d.Undo(stage, spare[:cap(spare)], chunk)
			chunk, spare = spare, chunk
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", stage.ID, err)
		}
	}
	return chunk, nil
}

// Undo decompresses or unshuffles src into the front of dst, and returns that part.
func (d *Decoder) Undo(stage Stage, dst, src []byte) ([]byte, error) {
	switch stage.ID {
	case Gzip:
		return d.inflate(dst, src)
	case GzipFile:
		d.source.Reset(src)
		return readAll(dst, &d.gunzipper, d.gunzipper.Reset(&d.source))
	case Blosc:
		return unpackBlosc(dst, src)
	case LZF:
		return unpackLZF(dst, src)
	case Zstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		out, err := decoder.DecodeAll(src, dst[:0:len(dst)])
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > len(dst) {
			return nil, ErrTooLong
		}
		return out, err
	case Shuffle:
		if len(stage.Params) == 0 || stage.Params[0] == 0 {
			return nil, errors.New("no element size")
		}
		if len(src) > len(dst) {
			return nil, ErrTooLong
		}
		unshuffle(dst, src, int(stage.Params[0]))
		return dst[:len(src)], nil
	}
	panic("filter: cannot undo " + stage.ID.String())
}

func (d *Decoder) inflate(dst, src []byte) (_ []byte, err error) {
	d.source.Reset(src)
	if d.inflater == nil {
		d.inflater, err = zlib.NewReader(&d.source)
	} else {
		err = d.inflater.(zlib.Resetter).Reset(&d.source, nil)
	}
	return readAll(dst, d.inflater, err)
}

// readAll reads a stream whose opening gave err. Only its own end proves its checksum, so io.ReadFull will not do.
func readAll(dst []byte, stream io.Reader, err error) ([]byte, error) {
	size := 0
	for err == nil && size < len(dst) {
		var n int
		n, err = stream.Read(dst[size:])
		size += n
	}
	switch {
	case err == nil:
		return nil, ErrTooLong
	case errors.Is(err, io.EOF):
		return dst[:size], nil
	}
	return nil, err
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func stripCRC(chunk []byte) ([]byte, error) {
	n := len(chunk) - 4
	if n < 0 || crc32.Checksum(chunk[:n], castagnoli) != binary.LittleEndian.Uint32(chunk[n:]) {
		return nil, errors.New("the checksum does not match")
	}
	return chunk[:n], nil
}
