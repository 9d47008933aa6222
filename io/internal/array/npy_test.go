package array

import (
	"bytes"
	"slices"
	"testing"
)

func TestNPYHeaderReadsBack(t *testing.T) {
	for _, shape := range [][]int64{{7}, {0, 3}, {1 << 40, 2, 3}} {
		header := NPYHeader(shape)
		a, err := readNPYHeader(bytes.NewReader(header))
		if err != nil || !slices.Equal(a.Shape, shape) || a.Storage.Offset != int64(len(header)) || len(header)%64 != 0 {
			t.Errorf("%q gives %+v, %v", header, a, err)
		}
	}
}

func FuzzNPYHeader(f *testing.F) {
	f.Add(NPYHeader([]int64{300, 16}))
	f.Add(NPYHeader([]int64{1 << 62, 4}))
	f.Add(NPYHeader([]int64{-1, -1}))
	f.Add([]byte(npyMagic + "\x02\x00\xff\xff\xff\xff{"))
	f.Fuzz(func(t *testing.T, file []byte) {
		a, err := readNPYHeader(bytes.NewReader(file))
		if err == nil && (!a.Element.Type.Valid() || a.Cells()*8 < 0 || a.Storage.Offset > int64(len(file))) {
			t.Errorf("accepted %+v", a)
		}
	})
}
