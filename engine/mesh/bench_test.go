package mesh

import (
	"fmt"
	"testing"

	"example.com/cksvd/engine/consensus"
)

// BenchmarkRound times one swap between two ranks over loopback: of one atom,
// which shows the latency, and of a whole dictionary, which shows the bandwidth.
func BenchmarkRound(b *testing.B) {
	for _, encrypt := range []bool{false, true} {
		for _, values := range []int{64, 64 * 256} {
			b.Run(fmt.Sprintf("tls=%v/values=%d", encrypt, values), func(b *testing.B) {
				configs := job(b, "line", 2)
				configs[0].Encrypt, configs[1].Encrypt = encrypt, encrypt
				b.SetBytes(int64(bytesPerValue * values))
				b.ReportAllocs()
				succeed(b, run(b, configs, func(_ *Mesh, group *consensus.Group) error {
					return group.Mix(make([]float64, values), "plain", b.N)
				}))
			})
		}
	}
}
