package doctor

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/cksvd/blas"
)

// SelfTest is the outcome of many products on all of a rank's threads at once.
type SelfTest struct {
	Products int64   `json:"products"`
	Wrong    int64   `json:"wrong_products"`
	GFLOPS   float64 `json:"gflops"` // in float32
}

const (
	// The products are short, as a BLAS without locks goes wrong when two begin together.
	testRows, testDim = 128, 96
	testTime          = 200 * time.Millisecond
)

func testProducts(threads int) SelfTest {
	test, double := multiply(threads, blas.Correlate[float32]), multiply(threads, blas.Correlate[float64])
	test.Products, test.Wrong = test.Products+double.Products, test.Wrong+double.Wrong
	return test
}

// multiply gives each thread its own small whole numbers, whose products are exact in any order.
func multiply[T blas.Float](threads int, product func(C, A, B []T, dim int)) SelfTest {
	var products, wrong atomic.Int64
	var ready, done sync.WaitGroup
	ready.Add(threads)
	start := sync.OnceValue(time.Now)
	for thread := range threads {
		done.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(thread)))
			A, got, want := make([]T, testRows*testDim), make([]T, testRows*testRows), make([]T, testRows*testRows)
			for i := range A {
				A[i] = T(random.IntN(17) - 8)
			}
			for i := range want {
				a, b := A[i/testRows*testDim:][:testDim], A[i%testRows*testDim:]
				for k := range a {
					want[i] += a[k] * b[k]
				}
			}
			ready.Done()
			ready.Wait()
			for first := true; time.Since(start()) < testTime || first; first = false {
				product(got, A, A, testDim)
				if products.Add(1); !slices.Equal(got, want) {
					wrong.Add(1)
				}
			}
		})
	}
	done.Wait()
	operations := float64(products.Load()) * 2 * testRows * testRows * testDim
	return SelfTest{products.Load(), wrong.Load(), operations / float64(time.Since(start()).Nanoseconds())}
}
