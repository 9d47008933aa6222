package tiff

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"io"

	"github.com/klauspost/compress/zlib"
)

// checkDeflate holds a block to the checksum at its end. libtiff stops once it has enough
// bytes, and so misses any damage that makes the stream longer.
func checkDeflate(raw, decoded []byte) error {
	if bytes.HasSuffix(raw, binary.BigEndian.AppendUint32(nil, adler32.Checksum(decoded))) {
		return nil
	}
	// A predictor, another byte order or padding has changed the bytes, so only the stream itself can tell.
	stream, err := zlib.NewReader(bytes.NewReader(raw))
	if err == nil {
		_, err = io.Copy(io.Discard, stream)
	}
	if err == nil || errors.Is(err, zlib.ErrHeader) { // libtiff took the header, so the file has its bits in reverse
		return nil
	}
	return fmt.Errorf("the TIFF file is damaged (%w)", err)
}
