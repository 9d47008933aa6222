package checkpoint

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"math"
	"os"
	"testing"
)

func sample(iteration int) *Checkpoint {
	return &Checkpoint{
		Iteration: iteration,
		Identity:  map[string]string{"--atoms": "2"},
		Arrays: map[string][]float64{
			"D":     {0.1, math.Copysign(0, -1), math.SmallestNonzeroFloat64, math.Inf(1)},
			"empty": {},
			"rmse":  {math.NaN(), 3},
		},
	}
}

func marshal(t testing.TB, c *Checkpoint) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := c.write(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestVersion1StillOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/version-1.ckpt")
	if err != nil {
		t.Fatal(err)
	}
	var got Checkpoint
	if err := got.unmarshal(data); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(marshal(t, &got), marshal(t, sample(7))) || !math.Signbit(got.Arrays["D"][1]) {
		t.Errorf("got %v, want %v", got, sample(7))
	}
}

func TestEveryDamageIsNoticed(t *testing.T) {
	data := marshal(t, sample(7))
	for i := range data {
		flipped := bytes.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if err := new(Checkpoint).unmarshal(damaged); err == nil || errors.Is(err, errVersion) {
				t.Fatalf("damage at byte %d gave %v", i, err)
			}
		}
	}
}

// FuzzUnmarshal seals its input, or the checksum would stop nearly all of it.
func FuzzUnmarshal(f *testing.F) {
	data := marshal(f, sample(7))
	f.Add(data[:len(data)-sha256.Size])
	f.Add([]byte(magic + "\x01\x00\x00\x00\xff\xff\xff\xff"))
	f.Add([]byte(magic + "\x01\x00\x00\x00\x25\x00\x00\x00" + `{"lengths":{"D":2305843009213693952}}`))
	f.Add([]byte(magic + "\x01\x00\x00\x00\x14\x00\x00\x00" + `{"lengths":{"D":-1}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second Checkpoint
		if first.unmarshal(seal(bytes.Clone(body))) != nil {
			return
		}
		numbers := 0
		for _, array := range first.Arrays {
			numbers += len(array)
		}
		if 8*numbers > len(body) {
			t.Fatalf("%d numbers from %d bytes", numbers, len(body))
		}
		again := marshal(t, &first)
		if err := second.unmarshal(again); err != nil || !bytes.Equal(again, marshal(t, &second)) {
			t.Fatalf("%v does not survive a round trip: %v", first, err)
		}
	})
}

func seal(data []byte) []byte {
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

func (c *Checkpoint) unmarshal(data []byte) error {
	return c.read(bytes.NewReader(data), int64(len(data)))
}
