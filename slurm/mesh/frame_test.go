package mesh

import (
	"bufio"
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"
)

func TestLengthIsBoundedBeforeAllocation(t *testing.T) {
	header := appendHeader(nil, kindMessage, maxPayload+1)
	if _, buf, err := readFrame(bufio.NewReader(bytes.NewReader(header))); err == nil || cap(buf) != 0 {
		t.Errorf("got %v and a buffer of %d bytes", err, cap(buf))
	}
}

// FuzzFrames demands that what decodes encodes to the same bytes, and that a
// mesh survives any stream and holds no more than it was sent.
func FuzzFrames(f *testing.F) {
	f.Add(slices.Concat(appendFrame(nil, kindPart, []byte("ab")), appendFrame(nil, kindHeartbeat, nil), appendFrame(nil, kindMessage, []byte("c"))))
	f.Add(appendFrame(appendFrame(nil, kindPause, []byte{10}), kindSettled, nil))
	f.Add(jsonFrame(kindFailure, Failure{Message: "full disk"}))
	f.Add(appendFrame(nil, kindPause, nil))
	f.Add([]byte{byte(kindMessage), 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		for r := bufio.NewReader(bytes.NewReader(stream)); ; {
			k, payload, err := readFrame(r)
			if len(payload) > maxPayload {
				t.Fatalf("allocated %d bytes for a frame", len(payload))
			}
			if err != nil {
				break
			}
			again = appendFrame(again, k, payload)
		}
		if !bytes.HasPrefix(stream, again) {
			t.Fatalf("%x decodes to %x", stream, again)
		}

		m, l := newMesh(Config{Timeout: time.Minute}), &link{reader: bufio.NewReader(bytes.NewReader(stream))}
		defer m.hangUp()
		var err error
		for err == nil {
			_, err = m.read(l, nil)
		}
		if errors.Is(err, errLastWords) && m.failure == nil {
			t.Error("the stream ended with neither an error nor a failure")
		}
		held := 0
		for _, piece := range l.inbox {
			held += len(*piece.bytes)
		}
		if held > len(stream) || l.stale > len(l.inbox) {
			t.Errorf("%d bytes became %d, in %d pieces of which %d are stale", len(stream), held, len(l.inbox), l.stale)
		}
	})
}
