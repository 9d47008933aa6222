package images

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/array/arraytest"
	"example.com/cksvd/io/images/raster"
)

func TestAFlushGridCoversEveryPixelInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &grid{Image: raster.Info{Frames: 2, Channels: 2}, Channels: 1, Flush: true}
		for axis := range g.Sides {
			g.Image.Size[axis] = rapid.IntRange(1, 12).Draw(t, "size")
			g.Sides[axis] = rapid.IntRange(1, g.Image.Size[axis]).Draw(t, "side")
			g.Steps[axis] = rapid.IntRange(1, g.Sides[axis]).Draw(t, "step")
			for at := range g.Image.Size[axis] {
				n := rapid.IntRange(1, g.Image.Size[axis]-at).Draw(t, "pixels")
				var touching []int
				for i := range g.along(axis) {
					if start := g.start(axis, i); start < at+n && start+g.Sides[axis] > at {
						touching = append(touching, i)
					}
				}
				if first, end := g.over(axis, at, n); len(touching) == 0 || first != touching[0] || end != first+len(touching) {
					t.Fatalf("%d pixels from %d lie under %v, not %d up to %d", n, at, touching, first, end)
				}
			}
		}
		next, end := int64(0), g.patches()
		border, most := rapid.Int64Range(0, end).Draw(t, "border"), rapid.IntRange(1, 40).Draw(t, "most")
		for _, b := range slices.AppendSeq(slices.Collect(g.bands(0, border, most)), g.bands(border, end, most)) {
			for i := range b.rows * b.columns {
				if g.number(spot{b.frame, b.layer, [3]int{b.at[0], b.at[1] + i/b.columns, b.at[2] + i%b.columns}}) != next || g.bandAt(next, most) != b {
					t.Fatalf("the band %v does not go on with patch %d", b, next)
				}
				next++
			}
		}
		if next != end {
			t.Fatalf("the bands end at %d, not %d", next, end)
		}
	})
}

func saveArray(t *testing.T, value func(i int) float64, shape ...int) string {
	cells := 1
	for _, n := range shape {
		cells *= n
	}
	values, path := make([]float64, cells), filepath.Join(t.TempDir(), "a.npy")
	for i := range values {
		values[i] = value(i)
	}
	if err := arraytest.Write(path, shape, values); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFewBlocksAreTheFirstOfAll(t *testing.T) {
	job := PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{2, 1, 2}, KeepMean: true}}, Inputs: []string{saveArray(t, func(i int) float64 { return float64(i) }, 3, 200, 200)}}
	all, _ := cutAll(t, job)
	job.Count = 3 // so few that each is read by itself
	few, _ := cutAll(t, job)
	for i, row := range few {
		if corner := row[0]; len(all) != 2*200*199 || !slices.Equal(row, all[i]) || !slices.Equal(row, []float64{corner, corner + 1, corner + 40000, corner + 40001}) {
			t.Errorf("block %d is %v alone, and %v among %d", i, row, all[i], len(all))
		}
	}
}

func TestPatchesWithHolesAreLeftOutAndCounted(t *testing.T) {
	holed := saveArray(t, func(i int) float64 { return map[int]float64{0: math.NaN(), 5: math.Inf(1)}[i] }, 4, 4)
	if rows, warnings := cutAll(t, PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 2, 2}}}, Inputs: []string{holed}}); len(rows) != 5 || !strings.Contains(warnings, "4 patches with cells") {
		t.Errorf("%d patches, and the warnings %q", len(rows), warnings)
	}
}

func TestDetailOnALargeOffsetIsKept(t *testing.T) {
	rows, _ := cutAll(t, PatchJob{Job: Job{Cut: Cut{Size: geometry.Size{1, 2, 2}}}, Inputs: []string{saveArray(t, func(i int) float64 { return 1e12 + float64(i) }, 2, 2)}})
	if !slices.Equal(rows[0], []float64{-1.5, -0.5, 0.5, 1.5}) {
		t.Errorf("got %v", rows)
	}
}
