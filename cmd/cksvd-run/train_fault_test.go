package main

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

const (
	endlessTrain = smallTrain + "--out model.h5" + endless
	// started is logged once all ranks have met and opened their shards.
	started = "preset "
	// shortTimeout is still long for a heartbeat on a loaded machine.
	shortTimeout = "--peer-timeout 2s --start-timeout 1m "
	// noTimeout shows that a fault is noticed at once: patience would run out first.
	noTimeout = "--peer-timeout 1h "
)

func hostname(t *testing.T) string {
	host, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	return host
}

func TestKilledRankEndsTheOthers(t *testing.T) {
	f := newFolder(t)
	sites := f.startSites(4, endlessTrain+noTimeout+"--topology line")
	sites[3].awaitLog(started)
	sites[3].signal(syscall.SIGKILL)
	for _, site := range sites[:3] {
		site.wait().expectError(t, exitFailed, "rank 3 on", hostname(t))
	}
	for rank := range 2 {
		p := f.start(endlessTrain + noTimeout + "--ranks 3")
		p.awaitLog(started)
		p.signalRank(rank, syscall.SIGKILL)
		p.wait().expectError(t, exitFailed, fmt.Sprintf("rank %d on %s", rank, hostname(t)))
	}
}

func TestFrozenRankEndsTheOthers(t *testing.T) {
	f := newFolder(t)
	p := f.start(endlessTrain + shortTimeout + "--ranks 3")
	p.awaitLog(started)
	p.signalRank(0, syscall.SIGSTOP)
	p.wait().expectError(t, exitFailed, "rank 0 on "+hostname(t))
}

func TestCutLinkEndsTheRun(t *testing.T) {
	require(t, "root", "unshare", "nsenter", "ip")
	f := newFolder(t)
	p := f.startOther("unshare", "--net", "sh", "-c", `ip link set lo up && exec "$0" `+endlessTrain+shortTimeout+"--ranks 2", program)
	p.awaitLog(started)
	f.startOther("nsenter", "--net", "--target", fmt.Sprint(p.cmd.Process.Pid), "ip", "link", "set", "lo", "down").wait().expect(t, 0)
	p.wait().expectError(t, exitFailed, "rank ", hostname(t))
}

// Package mesh shows, on a clock of its own, that a rank which can speak is never lost. This one must
// hear and answer while its only thread is coding.
func TestSlowRankIsNoFailure(t *testing.T) {
	f := newFolder(t)
	p := f.startLongEncode(noTimeout)
	p.signalRank(0, syscall.SIGTERM)
	p.wait().expectError(t, 143)
}

func TestRankThatNeverStartsIsNamed(t *testing.T) {
	f := newFolder(t)
	f.sites(2)
	f.startSite(0, endlessTrain+"--peer-timeout 300ms").wait().expectError(t, exitFailed, "rank 1", "did not join")
}

// The children share the parent's output, so wait returns only when they are gone too.
func TestNoChildOutlivesAKilledParent(t *testing.T) {
	f := newFolder(t)
	p := f.start(endlessTrain + "--ranks 3")
	p.awaitLog(started)
	p.signal(syscall.SIGKILL)
	p.wait().expect(t, exitSignal+int(syscall.SIGKILL))
}

func TestCrashIsNotExitCode2(t *testing.T) {
	f := newFolder(t)
	p := f.startOther("sh", "-c", `ulimit -c 0 && exec "$0" `+endlessTrain, program)
	p.awaitLog(started)
	p.signal(syscall.SIGABRT) // the runtime treats it as it does a panic
	p.wait().expect(t, exitSignal+int(syscall.SIGABRT), "goroutine")
}

func TestOneRanksBadInputEndsAll(t *testing.T) {
	f := newFolder(t)
	Y := gaussian(50*12, 1)
	f.writeShard("part-0.h5", 12, Y)
	f.writeShard("part-1.h5", 12, Y)
	const train = "train part-{rank}.h5 --out model.h5 --atoms 16 --sparsity 3 --topology line " + noTimeout
	everyRankSays := func(words ...string) {
		for _, site := range f.startSites(3, train) {
			site.wait().expectError(t, exitInput, append(words, "rank 2", "part-2.h5")...)
		}
		f.mustRefuse(train+"--ranks 3", append(words, "rank 2", "part-2.h5")...)
	}
	everyRankSays("no such file")
	f.writeShard("part-2.h5", 10, Y)
	everyRankSays("part-0.h5", "dim")
	Y[17*12+5] = math.NaN()
	f.writeShard("part-2.h5", 12, Y)
	everyRankSays("NaN", " 17", " 5")
}

func TestFullDiskLeavesEarlierOutputsWhole(t *testing.T) {
	require(t, "root", "unshare")
	f := newFolder(t)
	f.check(os.Mkdir(f.path("disk"), 0o700))
	f.mustRun(smallTrain + "--out earlier.h5 --iters 1 --checkpoint ckpt")
	for _, line := range []string{
		smallTrain + "--out disk/out.h5 --iters 2",
		smallTrain + "--out model.h5 --iters 2 --checkpoint disk/ckpt",
		"encode y.h5 --dict earlier.h5 --out disk/out.h5",
	} {
		// The mount lives and dies with its namespace.
		f.startOther("unshare", "--mount", "sh", "-c", `
			mount -t tmpfs -o size=256k none disk && cp earlier.h5 disk/out.h5 && cp -r ckpt disk || exit 1
			cat /dev/zero >disk/filler 2>/dev/null
			"$0" `+line+` --ranks 2
			code=$?
			cmp earlier.h5 disk/out.h5 && diff -r ckpt disk/ckpt && [ "$(ls -A disk | wc -l)" = 3 ] || exit 1
			exit $code`, program).wait().expectError(t, exitFailed, "disk/", "no space left")
	}
}

func TestShardTruncatedWhileMapped(t *testing.T) {
	f := newFolder(t)
	p := f.start(endlessTrain + "--ranks 2")
	p.awaitLog(started)
	f.check(os.Truncate(f.path("y.h5"), 4096))
	p.wait().expectError(t, exitFailed, "y.h5")
	if f.glob("model*") != nil {
		t.Error("a model was written from a broken shard")
	}
}

func TestStrangersNeitherJoinNorDisturb(t *testing.T) {
	f := newFolder(t)
	address := f.sites(2)[0]
	const train = smallTrain + "--out model.h5 --iters 3 --checkpoint ckpt "
	first := f.startSite(0, train)
	for _, greeting := range []string{"", "GET / HTTP/1.1\r\n\r\n", strings.Repeat("\xff", 4096)} {
		first.await("the listener", func() bool {
			stranger, err := net.Dial("tcp", address)
			if err == nil {
				t.Cleanup(func() { stranger.Close() })
				_, _ = stranger.Write([]byte(greeting)) // the site may hang up first
			}
			return err == nil
		})
	}
	f.writeText("other-secret", "the secret of some other job entirely")
	outsider := f.start(train + "--rank 1 --peers peers --secret-file other-secret")
	outsider.awaitLog("has another secret")
	outsider.signal(syscall.SIGKILL)
	outsider.wait()

	left := f.startSite(1, train).wait().expect(t, 0).stderr + first.wait().expect(t, 0).stderr
	for _, path := range append(f.glob("ckpt/*"), f.path("model.h5")) {
		content, err := os.ReadFile(path)
		f.check(err)
		if bytes.Contains(append(content, left...), []byte(siteSecret)) {
			t.Errorf("the secret is in a log or in %s", path)
		}
	}
}

func TestSitesMustAgreeOnSettings(t *testing.T) {
	f := newFolder(t)
	f.sites(2)
	for _, site := range []*process{f.startSite(0, endlessTrain), f.startSite(1, endlessTrain+"--seed 2")} {
		site.wait().expectError(t, exitInput, "--seed")
	}
}

func TestTwoJobsInOneFolder(t *testing.T) {
	f := newFolder(t)
	long := f.start(oneEndlessIteration + "--out long.h5 --checkpoint ckpt")
	long.awaitLog(started)
	intruder := f.start(oneEndlessIteration + "--out other.h5 --checkpoint ckpt")
	const train = smallTrain + "--iters 50 --ranks 2 --out "
	for _, p := range []*process{f.start(train + "first.h5"), f.start(train + "second.h5")} {
		p.wait().expect(t, 0)
	}
	f.expectSameBits("first.h5", "second.h5")
	intruder.wait().expectError(t, exitInput, "another running job", "ckpt")
}
