package denoise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// textbookWiener is μ + (P − μ)·(C + νI)⁻¹·C.
func textbookWiener(t *testing.T, Q, P *mat.Dense, variance float64) *mat.Dense {
	n, dim := Q.Dims()
	mu := func(j int) float64 { return stat.Mean(mat.Col(nil, j, Q), nil) }
	var q, p, C, shifted, filter, estimates mat.Dense
	q.Apply(func(_, j int, v float64) float64 { return v - mu(j) }, Q)
	p.Apply(func(_, j int, v float64) float64 { return v - mu(j) }, P)
	C.Mul(q.T(), &q)
	C.Scale(1/float64(n), &C)
	shifted.Add(&C, mat.NewDiagDense(dim, slices.Repeat([]float64{variance}, dim)))
	if err := filter.Solve(&shifted, &C); err != nil {
		t.Fatal(err)
	}
	estimates.Mul(&p, &filter)
	estimates.Apply(func(_, j int, v float64) float64 { return v + mu(j) }, &estimates)
	return &estimates
}

func TestWienerMatchesTheTextbook(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, size := range [][2]int{{1, 64}, {2, 4}, {31, 64}, {48, 64}, {48, 15}} {
		n, dim := size[0], size[1]
		w := newWiener(48, dim)
		pilots, noisy := w.inputs(n)
		Q, P := mat.NewDense(n, dim, nil), mat.NewDense(n, dim, nil)
		for i := range pilots {
			pilots[i] = float32(3 + 5*random.NormFloat64()/float64(1+i%dim))
			noisy[i] = pilots[i] + float32(random.NormFloat64())
			Q.Set(i/dim, i%dim, float64(pilots[i]))
			P.Set(i/dim, i%dim, float64(noisy[i]))
		}
		w.apply(n, 0.5)
		for i, want := range textbookWiener(t, Q, P, 0.5).RawMatrix().Data {
			if !(math.Abs(float64(noisy[i])-want) < 1e-3) {
				t.Fatalf("%v: value %d is %g, want %g", size, i, noisy[i], want)
			}
		}
	}
}

func TestGroupsHoldEveryRowOnceWithItsLike(t *testing.T) {
	const dim, size = 5, 10
	random := rand.New(rand.NewPCG(5, 6))
	var g grouper
	for _, n := range []int{1, 10, 11, 40, 333} {
		rows := make([]float32, n*dim)
		for i := range rows {
			rows[i] = float32(100*(i/dim%4)) + random.Float32() // four kinds, interleaved
		}
		var seen []int32
		g.split(rows, dim, size, func(members []int32) {
			mixed := slices.ContainsFunc(members, func(m int32) bool { return m%4 != members[0]%4 })
			if seen = append(seen, members...); len(members) == 0 || len(members) > size || n == 4*size && mixed {
				t.Errorf("of %d rows, a group is %v", n, members)
			}
		})
		slices.Sort(seen)
		if len(seen) != n || len(slices.Compact(seen)) != n {
			t.Errorf("of %d rows, the groups hold %v", n, seen)
		}
	}
}

// Averaging an image's own patches, with any weights, must give the image back.
func TestCanvasCoversEveryPixel(t *testing.T) {
	o := Options{Threads: 3, Stage: func(string, int64) func(int64) { return func(int64) {} }}
	random := rand.New(rand.NewPCG(7, 8))
	for range 200 {
		w := window{1 + random.IntN(12), 1 + random.IntN(12)}
		tiles := tiling{size: 2 + random.IntN(20), skip: squares(random.IntN(3))}
		if tiles.shift = random.IntN(tiles.size/2 + 1); w.area() == 1 {
			tiles.skip = noSquares
		}
		img := scale{unit: 1}.toPlanes(withNoise(scene(w.height+random.IntN(50), w.width+random.IntN(50), 3), 9), false)
		c := newCanvas(img.in(make([]float32, len(img.pix))), w)
		err := c.paint(t.Context(), o, "", tiles, func() func([]int) {
			patch := make([]float32, 3*w.area())
			return func(corners []int) {
				for _, corner := range corners {
					img.cut(patch, w, corner)
					c.add(corner, patch, float32(1+corner%3))
				}
			}
		})
		for i, want := range img.pix {
			if err != nil || !(math.Abs(float64(c.sum.pix[i]-want)) < 0.01) {
				t.Fatalf("%v, %v, %d × %d: value %d is %g, want %g (%v)", w, tiles, img.height, img.width, i, c.sum.pix[i], want, err)
			}
		}
	}
}
