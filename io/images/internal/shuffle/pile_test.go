package shuffle

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"example.com/cksvd/io/internal/disk"
)

// filled returns a pile of one rank, added in two ranges of keys, whose rows hold their own place in the order.
func filled(t *testing.T, rows int, memory int64) *Pile {
	random := rand.New(rand.NewPCG(1, uint64(rows)))
	keys := make([]uint64, rows)
	for i := range keys {
		keys[i] = random.Uint64N(Keys)
	}
	slices.Sort(keys)
	p := &Pile{Dir: t.TempDir(), Dim: 2, Ranks: 1, Sum: func([]float64) error { return nil }, Memory: memory}
	for _, span := range [][2]uint64{{0, Keys / 3}, {Keys / 3, Keys}} {
		err := p.Add(span[0], span[1], 0, func(d Dealer) (err error) {
			for _, i := range random.Perm(rows) {
				if span[0] <= keys[i] && keys[i] < span[1] {
					err = errors.Join(err, d.Put(keys[i], []float32{float32(i), -float32(i)}))
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func TestStretchesComeOutInTheOrderOfTheKeys(t *testing.T) {
	const rows = 900
	for _, memory := range []int64{1 << 20, 400} { // the second deals most buckets again
		p := filled(t, rows, memory)
		var got []float32
		for _, stretch := range [][2]int64{{0, 1}, {1, 1}, {1, 450}, {450, rows}} {
			err := p.Drain(t.Context(), stretch[0], stretch[1], func(block []float32) error {
				if got = append(got, block...); int64(len(block)/2)*p.recordBytes() > memory {
					t.Errorf("%d values were sorted at once in %d bytes", len(block), memory)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if p.Rows() != rows || len(got) != 2*rows {
			t.Fatalf("%d rows in the pile, and %d values out of it", p.Rows(), len(got))
		}
		for i := range rows {
			if got[2*i] != float32(i) || got[2*i+1] != -float32(i) {
				t.Fatalf("row %d is %v", i, got[2*i:2*i+2])
			}
		}
		if left, _ := os.ReadDir(p.Dir); len(left) > 2 {
			t.Errorf("%d files are left, though only two buckets are shared between stretches", len(left))
		}
	}
}

func TestALostFileIsAFailureOfStorage(t *testing.T) {
	p := filled(t, 100, 1<<20)
	files, _ := filepath.Glob(filepath.Join(p.Dir, "*"))
	os.Remove(files[0])
	if err := p.Drain(context.Background(), 0, 100, func([]float32) error { return nil }); !errors.Is(err, disk.ErrStorage) {
		t.Errorf("got %v", err)
	}
}
