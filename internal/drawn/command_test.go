package drawn

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A refusal is the message of exit code 2, of a ValueError, or of an error in Go.
type refusal string

func (r refusal) Error() string { return "refused: " + string(r) }

var errPaused = errors.New("paused")

// A summary is what --json prints.
type summary struct {
	Samples, Incomplete int
	NonZeros            int `json:"non_zeros"`
	RMSE                float64
}

func (t *trial) command(args ...string) (s summary, err error) {
	err = t.commandInto(&s, args...)
	return s, err
}

// commandInto reads what --json prints into a result of any kind.
func (t *trial) commandInto(result any, args ...string) error {
	return t.commandWatched(result, func(*os.Process) {}, args)
}

func (t *trial) commandWatched(result any, watch func(*os.Process), args []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute) // only a hang takes so long
	defer cancel()
	var out, log bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(*build, "bin", "cksvd-run"), append(args, "--json")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.dir, &out, &log
	t.commands = append(t.commands, "cksvd-run "+strings.Join(args, " "))
	if err := cmd.Start(); err != nil {
		return err
	}
	go watch(cmd.Process)
	switch err := cmd.Wait(); cmd.ProcessState.ExitCode() {
	case 0:
		return json.Unmarshal(out.Bytes(), result)
	case 2:
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		return refusal(lines[len(lines)-1])
	case 75:
		return errPaused
	default:
		return fmt.Errorf("%w\n%s", err, &log)
	}
}

// inLayout runs train or encode on the job's storage, ranks and threads, with its pause.
//
// The signal follows the checkpoint's files, not the clock. It may still come when the work is done,
// which must do no harm either; the test counts the jobs that did pause.
func (t *trial) inLayout(args ...string) (summary, error) {
	l := t.Layout
	args = slices.Concat(args, t.shards, flagsOf([]setting{{"threads", "", l.Threads}, {"topology", "", l.Topology}}))
	ranks := func(n int) []string { return append(slices.Clip(args), fmt.Sprint("--ranks=", n)) }
	if l.PauseAt == 0 {
		return t.command(ranks(l.Ranks)...)
	}
	folder := filepath.Join(t.dir, args[0]+"-checkpoint")
	args = append(args, "--checkpoint", folder, "--checkpoint-every=1ns")
	events, err := watchFolder(folder)
	if err != nil {
		return summary{}, err
	}
	defer events.Close()
	var s summary
	err = t.commandWatched(&s, func(p *os.Process) {
		if awaitEvents(events, l.PauseAt) == nil {
			_ = p.Signal(syscall.SIGUSR1) // it may have ended
		}
	}, ranks(l.Ranks))
	if !errors.Is(err, errPaused) {
		return s, err
	}
	t.tally[args[0]+" paused"]++
	if l.ResumeRanks > 0 && (args[0] == "encode" || t.Training.Preset != "paper") {
		l.Ranks = l.ResumeRanks
	}
	if l.Edit {
		if err := t.resumeOnOtherSamples(ranks(l.Ranks)); err != nil {
			return s, err
		}
	}
	return t.command(ranks(l.Ranks)...)
}

// watchFolder makes a folder, and reports each file that is renamed into it.
func watchFolder(folder string) (*os.File, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err = errors.Join(err, os.Mkdir(folder, 0o777)); err == nil {
		_, err = unix.InotifyAddWatch(fd, folder, unix.IN_MOVED_TO)
	}
	return os.NewFile(uintptr(fd), folder), err
}

func awaitEvents(events *os.File, count int) error {
	for buffer := make([]byte, 4096); count > 0; {
		n, err := events.Read(buffer)
		if err != nil {
			return err
		}
		for rest := buffer[:n]; len(rest) > 0; count-- {
			name := binary.NativeEndian.Uint32(rest[unix.SizeofInotifyEvent-4:])
			rest = rest[unix.SizeofInotifyEvent+name:]
		}
	}
	return nil
}
