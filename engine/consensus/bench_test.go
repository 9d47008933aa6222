package consensus

import (
	"fmt"
	"sort"
	"testing"
)

// BenchmarkRoundsToAMillionth reports the least rounds that shrink the
// disagreement of random vectors by 1e-6, beside those that RoundsFor asks for.
func BenchmarkRoundsToAMillionth(b *testing.B) {
	const tolerance = 1e-6
	for _, spec := range []string{"ring", "torus", "auto"} {
		for _, method := range []string{plain, chebyshev, exact} {
			b.Run(fmt.Sprint(spec, "32/", method), func(b *testing.B) {
				g := named(b, spec, 32)
				bound := newRoute(g).rounds()
				if method != exact {
					bound = RoundsFor(g, method, tolerance)
				}
				least := bound
				if method != exact {
					least = sort.Search(bound, func(rounds int) bool { return shrinkage(b, g, method, rounds) <= tolerance })
				}
				for b.Loop() {
					shrinkage(b, g, method, least)
				}
				b.ReportMetric(float64(least), "rounds")
				b.ReportMetric(float64(bound), "rounds-bound")
			})
		}
	}
}
