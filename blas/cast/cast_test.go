package cast

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func matchesPlain[To, From float32 | float64](t *testing.T) {
	random, odd := rand.New(rand.NewPCG(1, 2)), []float64{math.NaN(), math.Inf(-1), 1e300, 1e-42, math.Copysign(0, -1)}
	for n := range 80 {
		from := make([]From, n+1)[1:]
		for i := range from {
			if from[i] = From(random.NormFloat64()); random.IntN(4) == 0 {
				from[i] = From(odd[random.IntN(len(odd))])
			}
		}
		got, want := make([]To, n+8), make([]To, n+8)
		got[n], want[n] = 7, 7
		if plain(want, from); len(Slice(got, from)) != n || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%v became %v, want %v", from, got, want)
		}
	}
}

func TestFloatsMatchThePlainLoop(t *testing.T) {
	t.Run("narrow", matchesPlain[float32, float64])
	t.Run("widen", matchesPlain[float64, float32])
	t.Run("same", matchesPlain[float32, float32])
}
