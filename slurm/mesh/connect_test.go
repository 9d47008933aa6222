package mesh

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/cksvd/engine/consensus"
)

func encrypted(configs []Config) []Config {
	for rank := range configs {
		configs[rank].Encrypt = true
	}
	return configs
}

// inBackground is run for some of the ranks, while the test starts others.
func inBackground(t *testing.T, configs []Config) <-chan []error {
	errs := make(chan []error, 1)
	go func() { errs <- run(t, configs, countRanks) }()
	return errs
}

func TestDialerMayStartFirst(t *testing.T) {
	configs := encrypted(job(t, "line", 3))
	// Until its rank starts, the port hangs up on whoever dials.
	port := configs[0].Listener
	late := inBackground(t, configs[1:])
	for range 3 {
		conn, err := port.Accept()
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
	}
	succeed(t, append(run(t, configs[:1], countRanks), <-late...))
}

func TestDialerTriesEveryAddress(t *testing.T) {
	configs, dead := job(t, "line", 2), listenOnLoopback(t)
	go func() {
		for conn, err := dead.Accept(); err == nil; conn, err = dead.Accept() {
			conn.Close()
		}
	}()
	configs[1].Addresses[0] = slices.Insert(configs[1].Addresses[0], 0, dead.Addr().String())
	succeed(t, run(t, configs, countRanks))
}

func TestRankThatNeverStartsIsNamedEverywhere(t *testing.T) {
	simulate(t, "line", 4, func(t *testing.T, configs []Config, _ *network) {
		configs[2].StartTimeout = time.Second
		failWith(t, run(t, configs[:3], countRanks), false, "rank 3 on 127.0.0.1", "did not join")
	})
}

func TestMismatchNamesWhatDiffers(t *testing.T) {
	configs := job(t, "line", 4)
	configs[3].Settings = map[string]string{"--atoms": "16", "--center": "true"}
	failWith(t, run(t, configs, countRanks), true, "rank 3 on host3", "--atoms (8 against 16)", "--center (unset against true)")
}

func TestOtherTopologyIsRefused(t *testing.T) {
	simulate(t, "line", 3, func(t *testing.T, configs []Config, _ *network) {
		configs[2].Graph = named(t, "ring", 3)
		failWith(t, run(t, configs, countRanks), true, "topology")
	})
}

func TestPeersInAnotherOrderAreRefused(t *testing.T) {
	simulate(t, "line", 3, func(t *testing.T, configs []Config, _ *network) {
		configs[2].Addresses = map[int][]string{1: configs[2].Addresses[0]}
		errs := run(t, []Config{configs[0], configs[2]}, countRanks)
		failWith(t, errs, true, "rank 0 on host0", "rank 2 on host2", "same peers in the same order")
	})
}

func TestOtherVersionIsRefused(t *testing.T) {
	configs := job(t, "line", 2)
	first := inBackground(t, configs[:1])
	newer := configs[1].hello()
	newer.Version++
	_, err := connect(t.Context(), configs[1], newer)
	failWith(t, append(<-first, err), true, "protocol version")
}

func TestBadInputIsToldToARankThatStartsLate(t *testing.T) {
	simulate(t, "line", 3, func(t *testing.T, configs []Config, _ *network) {
		configs[0].BadInput = errors.New("no such shard")
		configs[0].Settings = nil
		early := inBackground(t, configs[:2])
		time.Sleep(configs[0].Timeout / 2)
		failWith(t, append(run(t, configs[2:], countRanks), <-early...), true, "rank 0 on host0: no such shard")
	})
}

func TestCancelEndsTheWait(t *testing.T) {
	simulate(t, "line", 2, func(t *testing.T, configs []Config, _ *network) {
		cause := errors.New("interrupted")
		ctx, cancel := context.WithTimeoutCause(t.Context(), configs[1].Timeout/2, cause)
		defer cancel()
		if _, err := Connect(ctx, configs[1]); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	})
}

func TestStrangersDisturbNothing(t *testing.T) {
	for _, encrypt := range []bool{false, true} {
		simulate(t, "line", 2, func(t *testing.T, configs []Config, n *network) {
			configs[0].Encrypt, configs[1].Encrypt = encrypt, encrypt
			first := inBackground(t, configs[:1])
			synctest.Wait()
			for _, words := range []string{"", "GET / HTTP/1.1\r\n\r\n", magic, string(bytes.Repeat([]byte{0xff}, 4096))} {
				conn, err := n.dial(t.Context(), "tcp", configs[0].Listener.Addr().String())
				if err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
				_, _ = io.WriteString(conn, words) // the rank may hang up first
			}
			otherJob := configs[1]
			otherJob.Secret, otherJob.Listener, otherJob.StartTimeout = []byte("another job's"), nil, time.Second
			failWith(t, run(t, []Config{otherJob}, countRanks), true, "secret")
			succeed(t, append(run(t, configs[1:], countRanks), <-first...))
		})
	}
}

func TestWhatTheWireShows(t *testing.T) {
	number := binary.LittleEndian.AppendUint64(nil, math.Float64bits(math.Pi))
	for _, configs := range [][]Config{job(t, "line", 2), encrypted(job(t, "line", 2))} {
		tap := insertTap(t, configs, 0)
		succeed(t, run(t, configs, func(_ *Mesh, group *consensus.Group) error { return group.Sum([]float64{math.Pi}) }))
		tap.mu.Lock()
		if bytes.Contains(tap.recorded, []byte(testSecret)) {
			t.Error("the secret was sent")
		}
		for _, content := range [][]byte{number, []byte("--atoms")} {
			if shown := bytes.Contains(tap.recorded, content); shown == configs[0].Encrypt {
				t.Errorf("with Encrypt %v, %q is shown: %v", configs[0].Encrypt, content, shown)
			}
		}
		tap.mu.Unlock()
	}
}

// A relay that ends TLS at both sides could read everything, so the proofs must not pass through it.
func TestProofIsBoundToTheTLSSession(t *testing.T) {
	configs := encrypted(job(t, "line", 2))
	dialer, front := net.Pipe()
	back, acceptor := net.Pipe()
	defer dialer.Close()
	defer acceptor.Close()
	config, err := tlsConfig()
	if err != nil {
		t.Fatal(err)
	}
	in, out := tls.Server(front, config), tls.Client(back, config)
	go func() { _, _ = io.Copy(in, out) }()
	go func() { _, _ = io.Copy(out, in) }()
	go func() { _, _ = configs[1].authenticate(dialer, true) }()
	if _, err := configs[0].authenticate(acceptor, false); !errors.Is(err, errSecret) {
		t.Errorf("got %v, want %v", err, errSecret)
	}
	if version := out.ConnectionState().Version; version != tls.VersionTLS13 {
		t.Errorf("TLS version %x", version)
	}
}

func TestIntroduceGivesEachRankItsNeighbours(t *testing.T) {
	configs := job(t, "ring", 5)
	var ranks sync.WaitGroup
	for rank, config := range configs {
		ranks.Go(func() {
			got, err := Introduce(t.Context(), config, []string{config.Host, "spare"})
			if err != nil || len(got) != 2 {
				t.Errorf("rank %d got %v, %v", rank, got, err)
			}
			for _, neighbour := range config.Graph.Neighbours(rank) {
				if !slices.Equal(got[neighbour], []string{configs[neighbour].Host, "spare"}) {
					t.Errorf("rank %d has rank %d at %v", rank, neighbour, got[neighbour])
				}
			}
		})
	}
	ranks.Wait()
}

func TestIntroduceNamesARankThatNeverStartsToAll(t *testing.T) {
	simulate(t, "ring", 4, func(t *testing.T, configs []Config, _ *network) {
		var ranks sync.WaitGroup
		for _, config := range configs[:3] {
			ranks.Go(func() {
				_, err := Introduce(t.Context(), config, nil)
				failWith(t, []error{err}, false, "rank 3", "did not join")
			})
		}
		ranks.Wait()
	})
}
