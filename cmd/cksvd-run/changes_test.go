package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/cksvd/internal/job"
)

// overwrite puts bytes in the middle of a file, and gives it back its time.
func (f folder) overwrite(name string, data []byte) {
	info, err := os.Stat(f.path(name))
	f.check(err)
	file, err := os.OpenFile(f.path(name), os.O_WRONLY, 0)
	f.check(err)
	defer file.Close()
	_, err = file.WriteAt(data, info.Size()/2&^7)
	f.check(err)
	f.check(os.Chtimes(f.path(name), time.Time{}, info.ModTime()))
}

func (f folder) touch(name string) { f.check(os.Chtimes(f.path(name), time.Time{}, time.Unix(1e9, 0))) }

// runAround runs a job in this process, and has meddle called once it is under way. In line, ./ is the folder.
func (f folder) runAround(line string, meddle func()) error {
	parsed, err := parse(strings.Fields(strings.ReplaceAll(line, "./", f.dir+"/")))
	f.check(err)
	meddle = sync.OnceFunc(meddle)
	return job.Run(f.t.Context(), job.Setup{Threads: 1, Listener: job.Listener{
		Stage:     func(string, int64) func(int64) { return func(int64) { meddle() } },
		Iteration: func(job.Status) { meddle() },
	}}, parsed.Selected().Target.FieldByName("Job").Interface().(job.Command))
}

func TestAnInputThatIsRewrittenFailsTheJob(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("rows.npy", 10, 900, 16)
	f.writeWaves("stack.npy", 10, 3, 20, 20)
	f.mustRun("train rows.npy --atoms 8 --sparsity 2 --iters 1 --out m.h5")
	f.mustRun("encode rows.npy --dict m.h5 --out c.h5")
	for i, c := range []struct{ line, input, output string }{
		{"train ./rows.npy --atoms 8 --sparsity 2 --iters 3 --out ./o.h5", "rows.npy", "o.h5"},
		{"encode ./rows.npy --dict ./m.h5 --out ./o.h5", "rows.npy", "o.h5"},
		{"encode ./rows.npy --dict ./m.h5 --out ./o.h5 --checkpoint ./ckpt", "rows.npy", "o.h5"},
		{"score ./rows.npy --dict ./m.h5", "rows.npy", ""},
		{"inspect ./rows.npy", "rows.npy", ""},
		{"patches ./stack.npy --out ./shards", "stack.npy", "shards/shard-0000.h5"},
		{"denoise ./stack.npy --out ./o.tif", "stack.npy", "o.tif"},
		{"denoise ./stack.npy --out ./clean", "stack.npy", "clean/stack.npy"},
		{"decode ./c.h5 --dict ./m.h5 --out ./o.npy", "c.h5", "o.npy"},
	} {
		f.check(f.runAround(c.line, func() { f.touch(c.input) }))
		if c.output != "" {
			f.check(os.Remove(f.path(c.output)))
		}
		err := f.runAround(c.line, func() { f.overwrite(c.input, binary.LittleEndian.AppendUint64(nil, uint64(i+1))) })
		if err == nil || exitCode(err) != exitFailed || !strings.Contains(err.Error(), c.input+" was written again") {
			t.Errorf("%s: %v", c.line, err)
		}
		if c.output != "" && f.glob(c.output) != nil {
			t.Errorf("%s wrote its output", c.line)
		}
	}
}

func TestAChangedHoldoutIsNoticedBetweenAttempts(t *testing.T) {
	f := newFolder(t)
	f.writeWaves("held.npy", 10, 90, 16)
	f.writeWaves("rows.npy", 10, 900, 16)
	const train = "train rows.npy --holdout held.npy --atoms 8 --sparsity 2 --checkpoint saved --out m.h5 --iters "
	f.mustRun(train + "1")
	f.touch("held.npy")
	f.mustRun(train+"2 --ranks 2", "resuming")
	f.overwrite("held.npy", make([]byte, 8))
	f.mustRefuse(train+"3", "the data of --holdout was")
}

func TestALongJobEndsSoonAfterARewriteOnAnyRank(t *testing.T) {
	f := newFolder(t)
	p := f.startLongEncode("")
	p.await("unfinished files", func() bool { return len(f.glob(".*.tmp")) == 2 })
	f.overwrite("long-1.h5", make([]byte, 8))
	p.wait().expectError(t, exitFailed, "long-1.h5 was written again")
}

// hugeCorpus lists one file so often that small.npy, which comes second, lies outside the stretches of the first digest.
func (f folder) hugeCorpus(megaValues int) string {
	const dim = 256
	for name, rows := range map[string]int{"b.npy": 4 << 10, "small.npy": 64} {
		header := fmt.Sprintf("{'descr': '|u1', 'fortran_order': False, 'shape': (%d, %d), }", rows, dim)
		content := fmt.Appendf(nil, "\x93NUMPY\x01\x00\x76\x00%-117s\n", header)
		for _, v := range gaussian(rows*dim, 3) {
			content = append(content, byte(128+20*v))
		}
		f.writeText(name, string(content))
	}
	return " b.npy small.npy" + strings.Repeat(" b.npy", megaValues)
}

func TestASmallEditOfAHugeCorpusIsNoticedBetweenAttempts(t *testing.T) {
	for _, megaValues := range []int{280, 1030} {
		t.Run(fmt.Sprint(megaValues), func(t *testing.T) {
			f := newFolder(t)
			shards := f.hugeCorpus(megaValues)
			f.mustRun("train b.npy --atoms 256 --sparsity 8 --iters 1 --out m.h5")
			encode := "encode --dict m.h5 --threads 1 --out c.h5 --checkpoint ckpt --checkpoint-every 1ns" + shards
			p := f.start(encode)
			p.await("the codes of small.npy", func() bool { return f.glob("ckpt/codes-[5-9]???-*.json") != nil })
			p.signal(syscall.SIGUSR1)
			p.wait().expect(t, exitPaused)
			train := "train --atoms 4 --sparsity 1 --iters 1 --out t.h5 --checkpoint t" + shards
			f.mustRun(train)

			f.touch("small.npy")
			p = f.start(encode + " --ranks 2")
			p.awaitLog("resuming with")
			p.signal(syscall.SIGUSR1)
			p.wait()
			if megaValues > 1024 {
				f.mustRefuse(train, "--same-data")
				f.mustRun(train+" --same-data", "resuming")
			} else {
				f.mustRun(train, "resuming")
			}

			f.overwrite("small.npy", make([]byte, 8))
			f.mustRefuse(encode, "cannot resume", "data")
			f.mustRefuse(train, "cannot resume", "data")
		})
	}
}

func TestAHugeTrainingTellsAnEditThatKeepsTheTimeFromAMove(t *testing.T) {
	f := newFolder(t)
	shards := f.hugeCorpus(1030)
	const train = "train --atoms 4 --sparsity 1 --iters 1 --out t.h5 --checkpoint t"
	f.mustRun(train + " --same-data" + shards) // which must not switch off the checks of later attempts
	f.overwrite("small.npy", make([]byte, 8))
	f.mustRefuse(train+shards, "cannot resume", "--same-data")

	f.check(os.Rename(f.path("small.npy"), f.path("moved.npy")))
	f.mustRun(train+strings.Replace(shards, "small", "moved", 1), "resuming")
}

func TestDenoiseGoesByContent(t *testing.T) {
	f := newFolder(t)
	f.check(os.CopyFS(f.path("forms"), os.DirFS("../../io/testdata/forms")))
	f.writeWaves("a.npy", 10, 20, 20)
	expectDone := func(want int) {
		t.Helper()
		var summary batchSummary
		if f.mustRun("denoise a.npy forms/external_link.h5 --size 4 --out clean --json").decode(t, &summary); summary.AlreadyDone != want {
			t.Errorf("%d were done already, want %d", summary.AlreadyDone, want)
		}
	}
	expectDone(0)
	f.touch("a.npy")
	f.touch("forms/parts/whole.h5")
	expectDone(2)
	f.overwrite("a.npy", make([]byte, 8))
	expectDone(1)
	f.overwrite("forms/parts/whole.h5", make([]byte, 8))
	expectDone(1)
}

func TestWhateverReadsADamagedShardRefusesIt(t *testing.T) {
	f := newFolder(t)
	f.mustRun("synth --dim 12 --atoms 20 --sparsity 2 --samples 3000 --shards 2 --out s")
	const encode = "encode s --dict s/truth.h5 --out c.h5"
	f.mustRun(encode + " --ranks 3")
	f.check(os.Remove(f.path("c.h5")))
	f.overwrite("s/shard-0001.h5", make([]byte, 4096))
	for _, line := range []string{
		encode, encode + " --ranks 3", encode + " --checkpoint ckpt", encode + " --checkpoint ckpt", "score s --dict s/truth.h5", "inspect s",
		"train s --atoms 20 --sparsity 2 --out c.h5 --ranks 3", smallTrain + "--holdout s --out c.h5",
		"audit s --atoms 20 --sparsity 2 --subsample 3000 --ranks 3", "denoise s/shard-0001.h5 --size 12, --out c.h5",
		"patches s/shard-0001.h5 --out p",
	} {
		f.run(line).expect(t, exitInput, "shard-0001.h5", "checksum", `del f["/Y"].attrs["row_checksum"]`)
	}
	if f.glob("c.h5") != nil {
		t.Error("an output was written")
	}
}
