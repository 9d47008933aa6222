package io

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestASweepLeavesMappedAndUnpackedRowsAsTheyWere(t *testing.T) {
	const dim, rows = 1001, 1 + sweepValues/1001
	want, dir := counting(0, 3*rows*dim), t.TempDir()
	var paths []string
	for i, compression := range []string{"none", "zstd", "none"} {
		path := filepath.Join(dir, string(rune('a'+i))+".h5")
		paths = append(paths, writeShard(t, path, ShardOptions{Dim: dim, Compression: compression}, want[i*rows*dim:][:rows*dim]))
	}
	c := open(t, Options{}, paths...)
	for _, step := range []int64{97, c.Len() + 5} {
		advance, end := c.Sweep()
		for row, buffer := int64(0), make([]float64, dim); row < c.Len(); row += step {
			if got := c.Rows64(row, 1, buffer); !slices.Equal(got, want[row*dim:][:dim]) {
				t.Errorf("row %d begins with %g during the sweep", row, got[0])
			}
			advance(step)
		}
		if end(); !slices.Equal(allRows(c), want) || c.Err() != nil {
			t.Errorf("the rows changed after steps of %d: %v", step, c.Err())
		}
	}
}
