package mesh

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/graph"
)

const testSecret = "a secret that only the test knows"

func listenOnLoopback(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func named(t testing.TB, spec string, ranks int) *graph.Graph {
	t.Helper()
	g, err := graph.New(spec, ranks, 1)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// job returns the configurations of ranks that agree.
func job(t testing.TB, spec string, ranks int) []Config {
	configs, addresses := make([]Config, ranks), make(map[int][]string)
	for rank := range configs {
		configs[rank] = Config{
			Graph: named(t, spec, ranks), Rank: rank, Host: fmt.Sprint("host", rank),
			Listener: listenOnLoopback(t), Addresses: addresses,
			Secret: []byte(testSecret), Settings: map[string]string{"--atoms": "8"}, Timeout: 30 * time.Second,
		}
		addresses[rank] = []string{configs[rank].Listener.Addr().String()}
	}
	return configs
}

// run has each rank connect, work and close, and returns the first error of each.
func run(t testing.TB, configs []Config, work func(m *Mesh, group *consensus.Group) error) []error {
	errs := make([]error, len(configs))
	var ranks sync.WaitGroup
	for n, config := range configs {
		ranks.Go(func() {
			m, err := Connect(t.Context(), config)
			if err == nil {
				if err = work(m, consensus.NewGroup(config.Graph, config.Rank, m)); err != nil {
					m.Fail(err, false)
				}
				if closing := m.Close(); closing != nil {
					err = closing
				}
			}
			errs[n] = err
		})
	}
	ranks.Wait()
	return errs
}

func countRanks(_ *Mesh, group *consensus.Group) error {
	v := []float64{1}
	if err := group.Sum(v); err != nil {
		return err
	}
	if int(v[0]) != group.Size() {
		return fmt.Errorf("counted %v ranks of %d", v[0], group.Size())
	}
	return nil
}

func countForever(m *Mesh, group *consensus.Group) error {
	for {
		if err := countRanks(m, group); err != nil {
			return err
		}
	}
}

func succeed(t testing.TB, errs []error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func failWith(t *testing.T, errs []error, input bool, words ...string) {
	t.Helper()
	for n, err := range errs {
		failure, ok := errors.AsType[*Failure](err)
		if !ok || failure.Input != input || errors.Is(err, ErrFailed) == input {
			t.Errorf("error %d is %#v, want a failure with Input %v", n, err, input)
			continue
		}
		for _, word := range words {
			if !strings.Contains(failure.Message, word) {
				t.Errorf("error %d lacks %q: %v", n, word, err)
			}
		}
	}
}

// tap stands between a listener and its dialers. It records what passes, or passes nothing once cut.
type tap struct {
	cut      atomic.Bool
	mu       sync.Mutex
	recorded []byte
}

func (p *tap) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recorded = append(p.recorded, b...)
	return len(b), nil
}

// insertTap leads the connections to a rank through a new tap.
func insertTap(t *testing.T, configs []Config, rank int) *tap {
	p, front, back := new(tap), listenOnLoopback(t), configs[rank].Addresses[rank][0]
	configs[rank].Addresses[rank] = []string{front.Addr().String()}
	pass := func(to, from net.Conn) {
		defer to.Close()
		for buf := make([]byte, 4096); ; {
			n, err := io.TeeReader(from, p).Read(buf)
			if p.cut.Load() {
				<-t.Context().Done()
				return
			}
			if _, failed := to.Write(buf[:n]); err != nil || failed != nil {
				return
			}
		}
	}
	go func() {
		for {
			dialer, err := front.Accept()
			if err != nil {
				return
			}
			if acceptor, err := net.Dial("tcp", back); err == nil {
				go pass(dialer, acceptor)
				go pass(acceptor, dialer)
			}
		}
	}()
	return p
}
