package filter

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestDecodeUndoesEncode(t *testing.T) {
	var encoder Encoder
	var decoder Decoder
	rapid.Check(t, func(t *rapid.T) {
		chunk := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 1, 300).Draw(t, "chunk"), rapid.IntRange(1, 99).Draw(t, "repeats"))
		pipeline, _ := Pipeline(rapid.SampledFrom([]string{"gzip", "zstd"}).Draw(t, "name"), rapid.SampledFrom([]int{1, 2, 4, 5, 8, 12}).Draw(t, "size"))
		packed, err := encoder.Encode(pipeline, chunk)
		if err != nil {
			t.Fatal(err)
		}
		room := int(Room(int64(len(chunk))))
		got, err := decoder.Decode(pipeline, 0, append(make([]byte, 0, room), packed...), make([]byte, room))
		if err != nil || !bytes.Equal(got, chunk) {
			t.Fatalf("got %x, %v", got, err)
		}
		if _, err := decoder.Undo(pipeline[1], make([]byte, len(chunk)-1), packed); !errors.Is(err, ErrTooLong) {
			t.Fatalf("too little room gives %v", err)
		}
		if _, err := decoder.Undo(pipeline[1], make([]byte, room), packed[:len(packed)-1]); err == nil {
			t.Fatal("a cut stream passes")
		}
	})
}

func TestLZFCopiesOverlap(t *testing.T) {
	// Two literals, 3 bytes from 1 back, then 7+4+2 bytes from 5 back.
	got, err := unpackLZF(make([]byte, 18), []byte{1, 'a', 'b', 1 << 5, 0, 7 << 5, 4, 4})
	if string(got) != "abbbbabbbbabbbbabb" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzDecode(f *testing.F) {
	stages := []Stage{{ID: LZF}, {ID: Gzip}, {ID: Zstd}, {ID: Fletcher32}, {Shuffle, []uint32{6}}, {ID: Blosc}, {ID: GzipFile}, {ID: CRC32C}}
	f.Add(uint8(0), []byte{1, 'a', 'b', 7 << 5, 255, 1})
	f.Add(uint8(0), []byte{7 << 5})
	f.Add(uint8(3), []byte{0, 0, 0, 0, 0})
	for i, stage := range stages[1:3] {
		packed, _ := new(Encoder).Encode([]Stage{stage}, []byte("abcabcabc"))
		f.Add(uint8(i+1), packed)
	}
	f.Fuzz(func(t *testing.T, which uint8, chunk []byte) {
		const room = 256
		guarded := bytes.Repeat([]byte{0xa5}, 2*room)
		pipeline := []Stage{stages[int(which)%len(stages)]}
		got, _ := new(Decoder).Decode(pipeline, 0, slices.Clone(chunk), guarded[:room:room])
		if len(got) > max(room, len(chunk)) || bytes.Count(guarded[room:], []byte{0xa5}) != room {
			t.Errorf("%s went past its room", pipeline[0].ID)
		}
	})
}

func TestFletcherAgainstItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0x80, 0xfe, 0xff}), 1, 9).Draw(t, "pattern")
		data := bytes.Repeat(pattern, rapid.IntRange(0, 3000).Draw(t, "repeats"))
		var low, high uint32
		for word := range slices.Chunk(append(slices.Clone(data), make([]byte, len(data)%2)...), 2) {
			low += uint32(word[0])<<8 | uint32(word[1])
			low = low&0xffff + low>>16
			high += low
			high = high&0xffff + high>>16
		}
		if got := fletcher(data); got != high<<16|low {
			t.Fatalf("got %08x, want %04x%04x", got, high, low)
		}
	})
}
