package array

import (
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"example.com/cksvd/io/internal/number"
)

// counting is an array in which each cell holds its own number. It notes the reads.
type counting struct {
	Source
	turn  sync.Mutex
	reads []Region
}

func (c *counting) Read(r Region, room *Room) ([]byte, []int64, error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	c.reads = append(c.reads, Region{slices.Clone(r.Origin), slices.Clone(r.Extent)})
	return c.Source.Read(r, room)
}

func drawArray(t *rapid.T) (*Array, *counting) {
	a := &Array{Shape: rapid.SliceOfN(rapid.Int64Range(1, 9), 1, 4).Draw(t, "shape"), Type: number.Int32, Meaning: Plain}
	cells := make([]int32, a.Cells())
	for i := range cells {
		cells[i] = int32(i)
	}
	for range a.Shape {
		a.Chunk = append(a.Chunk, rapid.Int64Range(1, 10).Draw(t, "chunk"))
	}
	source := &counting{Source: a.InMemory(number.Bytes(cells))}
	a.Direct, a.Obstacle, a.Open = rapid.Bool().Draw(t, "direct"), "chunks", func() (Source, error) { return source, nil }
	return a, source
}

func drawRegion(t *rapid.T, shape []int64) Region {
	r := Whole(shape)
	for axis, side := range shape {
		r.Origin[axis] = rapid.Int64Range(0, side-1).Draw(t, "origin")
		r.Extent[axis] = rapid.Int64Range(1, side-r.Origin[axis]).Draw(t, "extent")
	}
	return r
}

// numbers is the slow twin: it numbers a region's cells one by one.
func numbers(r Region, shape []int64) (cells []float64) {
	for i := range Product(r.Extent) {
		var cell int64
		for axis, side := range shape {
			cell = cell*side + r.Origin[axis] + i/Product(r.Extent[axis+1:])%r.Extent[axis]
		}
		cells = append(cells, float64(cell))
	}
	return cells
}

func mustRead(t *rapid.T, r *Reader, region Region) []float64 {
	values := make([]float64, Product(region.Extent))
	if err := r.Read(region, values, Strides(region.Extent)); err != nil {
		t.Fatal(err)
	}
	return values
}

func TestAnyRegionIsReadAndNoChunkTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, source := drawArray(t)
		reader, _ := a.NewReader("")
		defer reader.Close()
		for range 3 {
			r := drawRegion(t, a.Shape)
			var inRuns []float64
			for cell, n := range r.Runs(a.Shape) {
				inRuns = append(inRuns, numbers(Region{[]int64{cell}, []int64{n}}, []int64{a.Cells()})...)
			}
			if got, want := mustRead(t, reader, r), numbers(r, a.Shape); !slices.Equal(got, want) || !slices.Equal(inRuns, want) {
				t.Fatalf("%v gives %v, and in runs %v", r, got, inRuns)
			}
		}
		for i, r := range source.reads {
			for axis, side := range a.Chunk {
				if r.Origin[axis]/side != (r.Origin[axis]+r.Extent[axis]-1)/side {
					t.Fatalf("%v crosses the border of a chunk", r)
				}
			}
			if !a.Direct && slices.ContainsFunc(source.reads[:i], func(o Region) bool { return slices.Equal(o.Origin, r.Origin) }) {
				t.Fatalf("%v is decoded twice", r)
			}
		}
	})
}

func TestAStackIsReadFromItsBlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part, _ := drawArray(t)
		turn := rapid.Int64Range(0, part.Shape[0]-1).Draw(t, "turn")
		a := &Array{Shape: part.Shape, Type: part.Type, Meaning: Plain}
		a.Blocks = []Block{{part, turn, 0, a.Shape[0] - turn}, {part, 0, a.Shape[0] - turn, turn}}
		reader, _ := a.NewReader("")
		defer reader.Close()
		r := drawRegion(t, a.Shape)
		want := numbers(r, a.Shape)
		for i, cell := range want {
			want[i] = float64((int64(cell) + turn*Product(a.Shape[1:])) % a.Cells())
		}
		if got := mustRead(t, reader, r); !slices.Equal(got, want) {
			t.Fatalf("%v gives %v", r, got)
		}
	})
}

func TestAReaderWithLittleMemoryGivesTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, source := drawArray(t)
		a.Direct = false
		reader, _ := a.NewReader("")
		defer reader.Close()
		reader.keepsAll.Store(false)
		for range 12 {
			reader.shelf.empty()
			r := drawRegion(t, a.Shape)
			if got := mustRead(t, reader, r); !slices.Equal(got, numbers(r, a.Shape)) {
				t.Fatalf("%v gives %v", r, got)
			}
		}
		if chunks := Product(reader.chunks.counts); int64(len(source.reads)) > (mostDecodings+2)*chunks {
			t.Fatalf("%d chunks were decoded %d times", chunks, len(source.reads))
		}
	})
}

func TestRowsAreDecodedAsTheyAreReadAndKeptOnesOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, source := drawArray(t)
		a.Direct = false
		m := rapid.SampledFrom([]*Matrix{a.Matrix(false), a.Vectors(false)}).Draw(t, "matrix")
		share := drawRegion(t, []int64{m.Rows})
		piece := m.Pieces(share.Origin[0], share.Extent[0])[0]
		cache := NewCache(1, 1<<20)
		rows := cache.Open(piece)
		defer cache.Close()
		rows.bands.side = m.tileRows()
		read := func(r Region) {
			want := numbers(Region{[]int64{(rows.First + r.Origin[0]) * m.Dim()}, []int64{r.Extent[0] * m.Dim()}}, []int64{a.Cells()})
			if got := Get(rows, r.Origin[0], int(r.Extent[0]), make([]float64, len(want))); !slices.Equal(got, want) || rows.Err() != nil {
				t.Fatalf("the rows %v are %v, %v", r, got, rows.Err())
			}
		}
		for range 3 {
			kept := drawRegion(t, []int64{rows.Len})
			cache.Keep(slices.Values([]Span{{rows, kept.Origin[0], kept.Extent[0]}}))
			read(kept)
			cache.shelf.empty()
			source.reads = nil
			if read(kept); source.reads != nil {
				t.Fatalf("the kept rows %v were decoded again", kept)
			}
			read(drawRegion(t, []int64{rows.Len}))
		}
	})
}
