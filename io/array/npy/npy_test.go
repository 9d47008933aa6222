package npy

import (
	"bytes"
	"slices"
	"testing"

	"example.com/cksvd/io/internal/number"
)

func TestNPYHeaderReadsBack(t *testing.T) {
	for _, shape := range [][]int64{{7}, {0, 3}, {1 << 40, 2, 3}} {
		header := Header(number.Float64, shape)
		a, err := readHeader(bytes.NewReader(header), "")
		if err != nil || !slices.Equal(a.Shape, shape) || a.Run.Offset != int64(len(header)) || len(header)%64 != 0 {
			t.Errorf("%q gives %+v, %v", header, a, err)
		}
	}
}

func FuzzNPYHeader(f *testing.F) {
	f.Add(Header(number.Float64, []int64{300, 16}))
	f.Add(Header(number.Float64, []int64{1 << 62, 4}))
	f.Add(Header(number.Float64, []int64{-1, -1}))
	f.Add([]byte(Magic + "\x02\x00\xff\xff\xff\xff{"))
	f.Fuzz(func(t *testing.T, file []byte) {
		a, err := readHeader(bytes.NewReader(file), "")
		if err == nil && (!a.Type.Valid() || a.Cells()*8 < 0 || a.Run.Offset > int64(len(file))) {
			t.Errorf("accepted %+v", a)
		}
	})
}
