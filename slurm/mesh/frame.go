package mesh

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// A frame is its kind, the length of its payload in three bytes, and the
// payload. Numbers are as in memory, so little-endian. Long messages are cut into frames, so that
// news of a pause or a failure can overtake them.
const (
	headerBytes = 4
	maxPayload  = 256 << 10
)

type kind byte

const (
	kindHello     kind = iota + 1 // JSON
	kindPart                      // a piece of a message, with more to come
	kindMessage                   // the last or only piece of a message
	kindHeartbeat                 // empty
	kindPause                     // one byte: the signal
	kindSettled                   // empty: the messages before it are stale
	kindFailure                   // JSON
	kindEnd
)

func appendHeader(to []byte, k kind, length int) []byte {
	return binary.LittleEndian.AppendUint32(to, uint32(k)|uint32(length)<<8)
}

func appendFrame(to []byte, k kind, payload []byte) []byte {
	return append(appendHeader(to, k, len(payload)), payload...)
}

func jsonFrame(k kind, object any) []byte { return appendFrame(nil, k, marshal(object)) }

// marshal is for this package's own types, which always have a JSON form.
func marshal(object any) []byte {
	payload, err := json.Marshal(object)
	if err != nil {
		panic(err)
	}
	return payload
}

// readHeader returns the kind of the next frame, and the length of its payload.
func readHeader(r *bufio.Reader) (k kind, length int, err error) {
	header, err := r.Peek(headerBytes)
	if err != nil {
		return 0, 0, err
	}
	k, length = kind(header[0]), int(binary.LittleEndian.Uint32(header)>>8)
	if k < kindHello || k >= kindEnd || length > maxPayload || k == kindPause && length != 1 {
		return 0, 0, fmt.Errorf("malformed frame of kind %d and %d bytes", k, length)
	}
	_, _ = r.Discard(headerBytes) // cannot fail after Peek
	return k, length, nil
}

func readFrame(r *bufio.Reader) (kind, []byte, error) {
	k, length, err := readHeader(r)
	if err != nil {
		return 0, nil, err
	}
	payload := make([]byte, length)
	_, err = io.ReadFull(r, payload)
	return k, payload, err
}
