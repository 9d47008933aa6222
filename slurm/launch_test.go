package slurm

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/cksvd/slurm/mesh"
)

// TestMain lets the test binary be its own ranks.
func TestMain(m *testing.M) {
	if task, err := Detect(); err == nil && task.Launcher == Local {
		os.Exit(actAsRank(task, os.Args[1]))
	}
	m.Run()
}

// actAsRank joins and parts, except that rank 1 plays its part in the story.
func actAsRank(task Task, story string) int {
	if task.Rank == 1 && story == "early signal" {
		_ = syscall.Kill(os.Getppid(), syscall.SIGTERM)
		time.Sleep(100 * time.Millisecond) // passed on now, it would be fatal
	}
	if task.Rank == 1 && story == "refuses" {
		return ExitInput
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	m, err := task.Join(context.Background(), ringOptions(task.Size, "/nonexistent"))
	if err != nil {
		log.Print(err)
		return ExitFailed
	}
	code := 0
	switch {
	case story == "early signal":
		<-signals
		code = ExitPaused
	case story == "killed" && task.Rank == 1:
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	if m.Close() != nil {
		return ExitFailed
	}
	return code
}

func TestLaunch(t *testing.T) {
	for story, want := range map[string]int{"done": 0, "early signal": ExitPaused, "refuses": ExitInput} {
		if code, err := Launch(t.Context(), 5, []string{story}); code != want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", story, code, err, want)
		}
	}
	code, err := Launch(t.Context(), 3, []string{"killed"})
	if code != ExitFailed || !errors.Is(err, mesh.ErrFailed) || !strings.Contains(err.Error(), "rank 1 on ") {
		t.Errorf("got %d, %v", code, err)
	}
	if code, err := Launch(t.Context(), maxLocalRanks+1, nil); code != ExitInput || err == nil {
		t.Errorf("got %d, %v", code, err)
	}
}
