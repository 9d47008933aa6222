// Package bench holds the benchmarks that go through the public packages. The
// comparison with SPAMS and scikit-learn is in the folder compare.
package bench
