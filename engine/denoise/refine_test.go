package denoise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"example.com/cksvd/engine/geometry"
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
		w := &wiener{newGroupRoom(48, dim), make([]float32, 48*48)}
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

// Averaging a box's own patches, with any weights, must give the box back.
func TestCanvasCoversEveryPixel(t *testing.T) {
	s := Settings{Threads: 3}.withDefaults(Volume{})
	random := rand.New(rand.NewPCG(7, 8))
	for trial := range 300 {
		window, size := geometry.Size{1, 1, 1}, geometry.Size{1, 1, 1}
		zones := zoning{shift: random.Float64() / 2, lattice: []lattice{everyCorner, oneIn(2, trial), oneIn(3, trial), oneIn(7, trial)}[random.IntN(4)]}
		for axis := trial % 3; axis < 3; axis++ {
			window[axis], zones.size[axis] = 1+random.IntN(7), 1+random.IntN(10)
			size[axis] = window[axis] + random.IntN(8<<(trial%3))
		}
		box := newPlanes(size, 2)
		for i := range box.pix {
			box.pix[i] = random.Float32()
		}
		c := newCanvas(newPlanes(size, 2), window)
		err := c.paint(t.Context(), s, "", zones, func() func([]int) {
			patch := make([]float32, 2*window.Cells())
			return func(corners []int) {
				for _, corner := range corners {
					box.cut(patch, window, corner)
					c.add(corner, patch, float32(1+corner%3))
				}
			}
		})
		for i, want := range box.pix {
			if err != nil || !(math.Abs(float64(c.sum.pix[i]-want)) < 1e-4) {
				t.Fatalf("%v in %v, %v: value %d is %g, want %g (%v)", window, size, zones, i, c.sum.pix[i], want, err)
			}
		}
	}
}

func TestKrigingMatchesTheTextbook(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, size := range [][2]int{{1, 64}, {2, 4}, {31, 64}, {80, 25}} {
		n, dim := size[0], size[1]
		k := newKriging(newGroupRoom(80, dim), 80)
		pilots, patches := k.inputs(n)
		Q, mu := mat.NewDense(n, dim, nil), make([]float64, dim)
		for i := range pilots {
			pilots[i] = float32(3 + 5*random.NormFloat64())
			if patches[i] = pilots[i] + float32(random.NormFloat64()); i%dim == 0 || random.IntN(n) < i/dim {
				patches[i] = float32(math.NaN())
			}
			Q.Set(i/dim, i%dim, float64(pilots[i]))
			mu[i%dim] += float64(pilots[i]) / float64(n)
		}
		given := slices.Clone(patches)
		k.apply(n, 2)
		var C mat.Dense
		Q.Apply(func(_, j int, v float64) float64 { return (v - mu[j]) / math.Sqrt(float64(n)) }, Q)
		C.Mul(Q.T(), Q)
		for row := range n { // a missing pixel is one whose noise is all but infinite
			A, y := mat.DenseCopyOf(&C), mat.NewVecDense(dim, nil)
			for j, v := range given[row*dim:][:dim] {
				if A.Set(j, j, A.At(j, j)+2); isNaN(v) {
					A.Set(j, j, 1e10)
				} else {
					y.SetVec(j, float64(v)-mu[j])
				}
			}
			var weights, want mat.VecDense
			if err := weights.SolveVec(A, y); err != nil {
				t.Fatal(err)
			}
			want.MulVec(&C, &weights)
			for j, got := range patches[row*dim:][:dim] {
				if !(math.Abs(float64(got)-mu[j]-want.AtVec(j)) < 1e-2) {
					t.Fatalf("%v: value %d of patch %d is %g, want %g", size, j, row, got, mu[j]+want.AtVec(j))
				}
			}
		}
	}
}
