package pass

import (
	"example.com/cksvd/blas"
	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/parallel"
)

// privateSums is the most sums of which each thread had better have a copy than send its residuals to other cores.
const privateSums = 1 << 15

// byThread is a thread's own terms of a batch. They are integers, so which thread had a sample changes no bit.
type byThread struct {
	sums    *Sums
	product []int64
	weights []float64
}

func newByThread(atoms, dim, threads int) (all []byThread) {
	for threads > 1 && atoms*dim <= privateSums && len(all) < threads {
		all = append(all, byThread{NewSums(atoms), dense.Aligned[int64](atoms * dim), dense.Aligned[float64](atoms)})
	}
	return all
}

// addPrivately is Products.add for a thread's own copy.
func addPrivately[T blas.Float](b *byThread, row []T, index []int32, value []T, factor float64) {
	blas.ScatterRounded(b.product, row, index, inQuanta(b.weights, value, factor))
}

// collect moves the threads' terms into a product, and into the sums unless those are nil.
func collect(all []byThread, product []int64, s *Sums) {
	const stretch = 1 << 12
	parallel.Do(len(all), (len(product)+stretch-1)/stretch, func(_, i int) {
		for _, b := range all {
			move(product[i*stretch:min(len(product), (i+1)*stretch)], b.product[i*stretch:])
		}
	})
	for i := 0; s != nil && i < len(all); i++ {
		own := all[i].sums
		move(s.All, own.All)
		move(s.users, own.users)
		for k, term := range own.loudest {
			s.loudest[k], own.loudest[k] = max(s.loudest[k], term), 0
		}
	}
}

func move(to, from []int64) {
	for j, term := range from[:len(to)] {
		to[j] += term
	}
	clear(from[:len(to)])
}
