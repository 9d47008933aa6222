package images

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/images/raster"
)

func extracted(t *testing.T, cut Cut, pixels []float64, shape ...int64) []float64 {
	t.Helper()
	var rows []float64
	held, err := cut.Hold(raster.InMemory("image", wire.View[byte](pixels), shape, "float64"))
	if err == nil {
		sides, _ := held.Matrix()
		rows = make([]float64, sides[0]*sides[1])
		err = held.Extract(t.Context(), wire.View[byte](rows), 2)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestExtractTakesEachPatchFromItsPlace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var size, sides, steps geometry.Size
		for axis := range size {
			sides[axis] = 2 + random.IntN(4)
			size[axis], steps[axis] = sides[axis]+random.IntN(9), 1+random.IntN(sides[axis])
		}
		channels := 2 + random.IntN(2)
		pixels := make([]float64, size.Cells()*channels)
		for i := range pixels {
			pixels[i] = float64(i)
		}
		cut := Cut{Size: sides, Stride: Strides{steps}, Color: true, Naming: raster.Naming{Axes: "ZYXC"}}
		got := extracted(t, cut, pixels, int64(size[0]), int64(size[1]), int64(size[2]), int64(channels))
		var starts [3][]int
		for axis := range starts {
			last := size[axis] - sides[axis]
			for at := 0; at < last; at += steps[axis] {
				starts[axis] = append(starts[axis], at)
			}
			starts[axis] = append(starts[axis], last)
		}
		var want []float64
		for _, z := range starts[0] {
			for _, y := range starts[1] {
				for _, x := range starts[2] {
					for line := range sides[0] * sides[1] {
						first := ((z+line/sides[1])*size[1]+y+line%sides[1])*size[2] + x
						want = append(want, pixels[first*channels:][:sides[2]*channels]...)
					}
				}
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("patches of %v at a stride of %v in %v are others", sides, steps, size)
		}
	}
}

func TestExtractKeepsValuesBeyondFloat32(t *testing.T) {
	pixels := []float64{1e40, math.Inf(1), -1e300, 1}
	if got := extracted(t, Cut{Size: geometry.Size{1, 2, 2}}, pixels, 2, 2); !slices.Equal(got, pixels) {
		t.Errorf("%v became %v", pixels, got)
	}
}

// BenchmarkExtract fills the same result each time, so it leaves out the page faults.
func BenchmarkExtract(b *testing.B) {
	for _, t := range []raster.Type{"float32", "float64"} {
		b.Run(string(t), func(b *testing.B) {
			const side = 512
			pixels, rows := make([]byte, side*side*t.Size()), make([]byte, (side-7)*(side-7)*64*t.Size())
			b.SetBytes(int64(len(rows)))
			for b.Loop() {
				held, err := Cut{Size: geometry.Size{1, 8, 8}}.Hold(raster.InMemory("image", pixels, []int64{side, side}, t))
				if err == nil {
					err = held.Extract(b.Context(), rows, 1)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
