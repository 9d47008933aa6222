package mesh

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/cksvd/engine/consensus"
)

func TestEveryTopologyCarriesConsensus(t *testing.T) {
	for _, spec := range []string{"auto", "ring", "line", "star", "complete", "torus", "random:0.5"} {
		for _, ranks := range []int{1, 2, 6} {
			succeed(t, run(t, job(t, spec, ranks), countRanks))
		}
	}
}

func TestMessagesLargerThanSocketBuffers(t *testing.T) {
	const length = 2<<20 + 3 // 16 MiB, sent both ways at once
	for _, encrypt := range []bool{false, true} {
		configs := job(t, "line", 2)
		configs[0].Encrypt, configs[1].Encrypt = encrypt, encrypt
		succeed(t, run(t, configs, func(_ *Mesh, group *consensus.Group) error {
			v := make([]float64, length)
			for i := range v {
				v[i] = float64(i * (1 + group.Rank()))
			}
			err := group.Sum(v)
			for i := range v {
				if v[i] != float64(3*i) {
					return fmt.Errorf("number %d is %v (%w)", i, v[i], err)
				}
			}
			return err
		}))
	}
}

// A message is read to its place or, if it comes early, by way of the inbox.
func TestRowsArriveWholeWhoeverReads(t *testing.T) {
	const rows, ranks = 7, 5
	for n, width := range []int{0, 3, 3, 9001, 50_001, 50_001} {
		configs := job(t, []string{"auto", "auto", "ring"}[n%3], ranks)
		for rank := range configs {
			configs[rank].Encrypt = n%2 == 1
		}
		succeed(t, run(t, configs, func(m *Mesh, group *consensus.Group) error {
			for late := -1; late < ranks; late += 2 {
				if late == group.Rank() {
					m.update(m.listenToAll)
					time.Sleep(5 * time.Millisecond) // it only makes the inbox likelier: both ways must work
				}
				head, sums, v := []int64{1}, make([]int64, rows*width), make([]int32, rows*width)
				for i := range sums {
					sums[i] = int64(i * group.Rank())
				}
				err := consensus.ReduceScatter(group, head, sums, rows)
				for i, sum := range sums {
					v[i] = int32(sum)
				}
				if err := errors.Join(err, consensus.AllGather(group, head, v, rows)); err != nil {
					return err
				}
				for i := range v {
					if v[i] != int32(i*ranks*(ranks-1)/2) {
						return fmt.Errorf("number %d of %d is %d", i, len(v), v[i])
					}
				}
				if head[0] != ranks*ranks {
					return fmt.Errorf("the head is %d", head[0])
				}
			}
			return nil
		}))
	}
}

func TestAllRanksMaySendMuchBeforeAnyReceives(t *testing.T) {
	succeed(t, run(t, job(t, "ring", 3), func(_ *Mesh, group *consensus.Group) error {
		v := slices.Repeat([]float64{float64(3 * group.Rank())}, 1<<20)
		if err := group.Mix(v, "plain", 1); err != nil || math.Abs(slices.Min(v)-3)+math.Abs(slices.Max(v)-3) < 1e-12 {
			return err
		}
		return fmt.Errorf("the means are from %v to %v", slices.Min(v), slices.Max(v))
	}))
}

func TestPauseReachesAllAndExchangesResume(t *testing.T) {
	for pauser := range 5 {
		succeed(t, run(t, job(t, []string{"line", "auto"}[pauser%2], 5), func(m *Mesh, group *consensus.Group) error {
			var err error
			// Several frames long, so that a pause can cut a message short.
			for sums, v := 0, make([]float64, maxPayload/2); err == nil; sums++ {
				if group.Rank() == pauser && sums == pauser {
					go m.Pause(syscall.SIGUSR1)
				}
				err = group.Sum(v)
			}
			if paused, ok := errors.AsType[*Paused](context.Cause(m.Context())); !ok || !errors.Is(err, paused) || paused.Signal != syscall.SIGUSR1 {
				return fmt.Errorf("want a pause, got %w", err)
			}
			if err := m.Settle(); err != nil {
				return err
			}
			m.Pause(syscall.SIGTERM)
			return errors.Join(countRanks(m, group), m.Context().Err())
		}))
	}
}

func TestPauseReachesRanksThatAreComputing(t *testing.T) {
	succeed(t, run(t, job(t, "line", 4), func(m *Mesh, group *consensus.Group) error {
		if group.Rank() == 3 {
			m.Pause(syscall.SIGTERM)
		}
		<-m.Context().Done()
		return errors.Join(m.Settle(), countRanks(m, group))
	}))
}

func TestOneRanksErrorEndsAll(t *testing.T) {
	var runs sync.WaitGroup
	defer runs.Wait()
	for n := range 20 { // since the news races with what the rank sends next
		input, configs := n%2 == 0, job(t, "line", 5)
		runs.Go(func() {
			failWith(t, run(t, configs, func(m *Mesh, group *consensus.Group) error {
				if group.Rank() == 3 {
					m.Fail(errors.New("its own words"), input)
					return nil
				}
				if group.Rank() == 0 {
					<-m.Context().Done()
				}
				return countRanks(m, group)
			}), input, "rank 3 on host3: its own words")
		})
	}
}

func TestKilledRankIsNamedEverywhere(t *testing.T) {
	errs := run(t, job(t, "ring", 7), func(m *Mesh, group *consensus.Group) error {
		if err := countRanks(m, group); err != nil || group.Rank() != 2 {
			return countForever(m, group)
		}
		m.update(func() { // under the lock, since the dead pass on no news
			for _, l := range m.links {
				l.socket.Close()
			}
		})
		return nil
	})
	failWith(t, slices.Delete(errs, 2, 3), false, "lost rank 2 on host2", "killed")
}

func TestCutLinkIsKnownEverywhereWithinTheTimeout(t *testing.T) {
	simulate(t, "line", 4, func(t *testing.T, configs []Config, n *network) {
		time.AfterFunc(time.Hour, func() { n.cut.Store(configs[0].Listener.(*port)) })
		cutAt := time.Now().Add(time.Hour)
		errs := run(t, configs, func(m *Mesh, group *consensus.Group) error {
			<-m.Context().Done()
			if after := time.Since(cutAt); after < m.config.Timeout/2 || after > m.config.Timeout {
				t.Errorf("rank %d gave up %v after the cut", group.Rank(), after)
			}
			return nil
		})
		failWith(t, errs[:1], false, "lost rank 1 on host1", "silent")
		failWith(t, errs[1:], false, "lost rank 0 on host0", "silent")
	})
}

func TestLosingALinkEndsABlockedSend(t *testing.T) {
	configs := job(t, "line", 2)
	tap, lost := insertTap(t, configs, 0), make(chan struct{})
	failWith(t, run(t, configs, func(m *Mesh, group *consensus.Group) error {
		if group.Rank() == 0 {
			<-lost
			m.lose(m.link(1), errors.New("it was silent"))
			return nil
		}
		defer close(lost)
		tap.cut.Store(true)
		stalled := func() { go m.lose(m.link(0), errors.New("it was silent")) }
		return m.send(m.link(0), [][]byte{make([]byte, 64<<20)}, stalled)
	})[1:], false, "lost rank 0 on host0", "silent")
}

func TestSlowRankIsNoFailure(t *testing.T) {
	simulate(t, "line", 2, func(t *testing.T, configs []Config, _ *network) {
		const delay = 10 * time.Minute
		configs[0].Timeout = time.Second // rank 1 must beat to its neighbour's time
		succeed(t, run(t, configs, func(m *Mesh, group *consensus.Group) error {
			if group.Rank() == 1 {
				time.Sleep(delay)
			}
			err := countRanks(m, group)
			if group.Rank() == 0 && m.Waited() != delay {
				t.Errorf("rank 0 counted a wait of %v", m.Waited())
			}
			return err
		}))
	})
}

func TestRanksOutOfStepFailAndDoNotHang(t *testing.T) {
	for _, odd := range []func(*Mesh) error{
		func(m *Mesh) error { return m.Send(0, make([]float64, 2)) },
		func(m *Mesh) error { return m.Send(0, make([]float64, maxPayload)) },
		func(m *Mesh) error { return m.Send(0, nil) },
		func(*Mesh) error { return nil },
	} {
		failWith(t, run(t, job(t, "line", 2), func(m *Mesh, group *consensus.Group) error {
			if group.Rank() == 1 {
				return odd(m)
			}
			return m.Receive(1, make([]float64, 1))
		}), false, "rank 1 on host1 is out of step")
	}
}

func TestNoRankLeavesBeforeAllAreDone(t *testing.T) {
	simulate(t, "line", 4, func(t *testing.T, configs []Config, _ *network) {
		var done atomic.Bool
		last := make(chan []error)
		go func() {
			last <- run(t, configs[3:], func(m *Mesh, _ *consensus.Group) error {
				defer done.Store(true)
				defer time.Sleep(time.Minute)
				return m.Settle()
			})
		}()
		succeed(t, run(t, configs[:3], func(*Mesh, *consensus.Group) error { return nil }))
		if !done.Load() {
			t.Error("ranks left while another was still at work")
		}
		succeed(t, <-last)
	})
}
