package mesh

import (
	"fmt"
	"net"
	"testing"

	"example.com/cksvd/engine/consensus"
)

const bytesPerValue = 8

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

// BenchmarkBareSocket is the floor of a round: one atom's bytes each way, and nothing else.
func BenchmarkBareSocket(b *testing.B) {
	swap := func(conn net.Conn, err error) error {
		if err != nil {
			return err
		}
		defer conn.Close()
		atom := make([]byte, 64*bytesPerValue)
		for i := 0; i < b.N && err == nil; i++ {
			err = sendThenRead(conn, atom, atom)
		}
		return err
	}
	listener, other := listenOnLoopback(b), make(chan error)
	go func() { other <- swap(listener.Accept()) }()
	succeed(b, []error{swap(net.Dial("tcp", listener.Addr().String())), <-other})
}
