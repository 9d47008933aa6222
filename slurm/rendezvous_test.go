package slurm

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/cksvd/engine/graph"
	"example.com/cksvd/slurm/mesh"
)

func ringOptions(ranks int, dir string) Options {
	g, err := graph.New("ring", ranks, 0)
	if err != nil {
		panic(err)
	}
	return Options{Config: mesh.Config{Graph: g, Timeout: time.Minute}, Rendezvous: dir}
}

// joinAll has so many of four srun tasks on one node join and part. adjust may change a rank's options.
func joinAll(t *testing.T, dir string, started int, adjust func(rank int, options *Options)) []error {
	errs := make([]error, started)
	var ranks sync.WaitGroup
	for rank := range errs {
		ranks.Go(func() {
			options := ringOptions(4, dir)
			adjust(rank, &options)
			m, err := Task{Launcher: Srun, Rank: rank, Size: 4, LocalRanks: 4}.Join(t.Context(), options)
			if err == nil {
				err = m.Close()
			}
			errs[rank] = err
		})
	}
	ranks.Wait()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the ranks left %v behind", left)
	}
	return errs
}

func allSay(t *testing.T, errs []error, failed bool, want string) {
	t.Helper()
	for rank, err := range errs {
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, mesh.ErrFailed) != failed {
			t.Errorf("rank %d got %v, want %q", rank, err, want)
		}
	}
}

func TestRanksMeetDespiteAStaleCard(t *testing.T) {
	dir := t.TempDir()
	// A stranger now has the dead job's port, and says nothing.
	stranger, address, err := listen([]netip.Addr{loopback})
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close()
	if err := (card{address, "old"}).publish(filepath.Join(dir, Task{Launcher: Srun}.cardName(""))); err != nil {
		t.Fatal(err)
	}
	errs := joinAll(t, dir, 4, func(rank int, _ *Options) {
		if rank == 0 { // starts only once the stale card has misled a rank
			if conn, err := stranger.Accept(); err == nil {
				t.Cleanup(func() { conn.Close() })
			}
		}
	})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestWhatOneRankGetsWrongEndsAll(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"no such shard":          func(o *Options) { o.BadInput = errors.New("no such shard") },
		"--seed (unset against":  func(o *Options) { o.Settings = map[string]string{"--seed": "2"} },
		"--interface nonesuch0:": func(o *Options) { o.Interface = "nonesuch0" },
	} {
		allSay(t, joinAll(t, t.TempDir(), 4, func(rank int, options *Options) {
			if options.Interface = "lo"; rank == 2 {
				spoil(options)
			}
		}), false, want)
	}
}

// Package mesh shows that the ranks which did start all hear of it.
func TestRankThatNeverStartsIsNamed(t *testing.T) {
	allSay(t, joinAll(t, t.TempDir(), 1, func(_ int, options *Options) { options.StartTimeout = 10 * time.Millisecond }), true, "rank 3 did not join")

	options := ringOptions(4, t.TempDir())
	options.StartTimeout = 10 * time.Millisecond
	_, err := Task{Launcher: Srun, Rank: 1, Size: 4}.Join(t.Context(), options)
	allSay(t, []error{err}, true, "rank 0 did not join")
}

func TestMissingFolderIsRefusedAtOnce(t *testing.T) {
	allSay(t, joinAll(t, filepath.Join(t.TempDir(), "missing"), 4, func(int, *Options) {}), false, "--rendezvous")
}

func TestCardIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "card")
	if err := (card{[]string{"127.0.0.1:1"}, "secret"}).publish(path); err != nil {
		t.Fatal(err)
	}
	if c, err := readCard(path); err != nil || c.Secret != "secret" {
		t.Fatalf("got %v, %v", c, err)
	}
	if err := os.Chmod(path, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := readCard(path); err == nil {
		t.Error("a card that another user could have left was trusted")
	}
}

func TestCardsOfOtherJobsHaveOtherNames(t *testing.T) {
	names := map[string]bool{}
	for _, other := range []string{
		"", "SLURM_JOB_ID=2", "SLURM_STEP_ID=2", "SLURM_RESTART_COUNT=2", "SLURM_CLUSTER_NAME=b",
		mpirunRank + "PMIX_NAMESPACE=1", mpirunRank + "PMIX_NAMESPACE=2",
		hydraRank + "OUTPUT=a.h5", hydraRank + "OUTPUT=b.h5", hydraRank + "OUTPUT=b.h5 SLURM_JOB_ID=2",
	} {
		environment(t, srunStep+"SLURM_JOB_ID=1 "+other)
		task, err := Detect()
		if err != nil || names[task.cardName(os.Getenv("OUTPUT"))] {
			t.Errorf("%q: %s is taken (%v)", other, task.cardName(os.Getenv("OUTPUT")), err)
		}
		names[task.cardName(os.Getenv("OUTPUT"))] = true
	}
}

func TestLeaderTakesSlurmsAddressButNotANameForLoopback(t *testing.T) {
	all, err := machineAddresses()
	if err != nil {
		t.Fatal(err)
	}
	environment(t, "SLURMD_NODENAME=n1")
	task := Task{Launcher: Srun, Size: 2, LocalRanks: 1}
	fakeProgram(t, "scontrol", "echo NodeName=n1 NodeAddr=127.0.0.5 NodeHostName=x")
	if got, err := task.leaderAddresses(t.Context()); err != nil || len(got) != 1 || got[0].String() != "127.0.0.5" {
		t.Errorf("got %v, %v", got, err)
	}
	fakeProgram(t, "scontrol", "echo NodeName=n1 NodeAddr=localhost NodeHostName=x")
	if got, err := task.leaderAddresses(t.Context()); err != nil || !slices.Contains(all, got[0]) {
		t.Errorf("got %v, %v; want among %v", got, err, all)
	}
}
