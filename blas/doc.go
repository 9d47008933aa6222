// Package blas is the dense arithmetic under the engine: products of blocks on
// CBLAS (library.go), and the loops over one sample, in AVX2 assembly or
// else in portable C, with plain Go twins.
//
// A matrix is a flat slice in row-major order with no gap between rows. An
// output may not overlap an input unless its function says so. Lengths that do
// not fit each other are the caller's bug, and panic. Every function is safe for
// concurrent use, runs on the calling thread alone, gives the same bits for the
// same call, and allocates nothing in steady state.
//
// Loading the package changes nothing in the process. The first product sets the
// BLAS to one thread.
//
// The build tag noasm leaves the assembly out.
package blas

//go:generate go run -C _gen . ../..

// Float is the precision of a computation.
type Float interface{ float32 | float64 }
