package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait, so that a hang fails with the process's log.
const patience = 3 * time.Minute

// program is the path of cksvd-run: a copy of the test binary, which acts as
// the product under that name. That saves linking it a second time.
var program string

func TestMain(m *testing.M) {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	if filepath.Base(self) == "cksvd-run" {
		os.Args = append(os.Args, awaitRelease()...)
		main()
	}
	dir, err := os.MkdirTemp("", "cksvd-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "cksvd-run")
	if output, err := exec.Command("cp", self, program).CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, output)
	}
	m.Run()
}

// result is what a finished process left. A death by signal has the code 128 + its number.
type result struct {
	code           int
	stdout, stderr string
}

// run runs cksvd-run to its end.
func run(t testing.TB, args ...string) result {
	t.Helper()
	return start(t, args...).wait()
}

// mustRun is run for a command that must succeed.
func mustRun(t testing.TB, args ...string) result {
	t.Helper()
	return run(t, args...).expect(t, 0)
}

// mustRefuse expects exit code 2 and exactly one error line, which holds every one of words.
func mustRefuse(t testing.TB, args []string, words ...string) {
	t.Helper()
	run(t, args...).expectError(t, exitInput, words...)
}

// expectError checks the exit code, and that the log ends in exactly one error line, which holds every one of words.
func (r result) expectError(t testing.TB, code int, words ...string) {
	t.Helper()
	r.expect(t, code)
	_, message, _ := strings.Cut(r.stderr, "cksvd-run: ")
	if strings.Count(message, "\n") != 1 {
		t.Fatalf("want one error line, got:\n%s", r.stderr)
	}
	result{code: code, stderr: message}.expect(t, code, words...)
}

// expect checks the exit code, and that standard error holds every one of words.
func (r result) expect(t testing.TB, code int, words ...string) result {
	t.Helper()
	if r.code != code {
		t.Fatalf("exit code %d, want %d:\n%s", r.code, code, r.stderr)
	}
	for _, word := range words {
		if !strings.Contains(r.stderr, word) {
			t.Fatalf("standard error lacks %q:\n%s", word, r.stderr)
		}
	}
	return r
}

// decode reads standard output, which must be one JSON value and nothing else.
func (r result) decode(t testing.TB, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		t.Fatalf("%v in standard output:\n%s", err, r.stdout)
	}
}

// process is a running command. It and its process group end with the test.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	ended          chan struct{}
}

// start starts cksvd-run and returns at once.
func start(t testing.TB, args ...string) *process {
	t.Helper()
	return startCommand(t, exec.Command(program, args...))
}

// startCommand is start for a command with its own environment, folder or launcher.
func startCommand(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the status is read from ProcessState
		close(p.ended)
	}()
	t.Cleanup(func() {
		if p.running() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
	})
	return p
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// wait returns once the process, and every child that shares its output, has ended.
func (p *process) wait() result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("%q hangs:\n%s", p.cmd.Args, p.stderr.String())
	}
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	r := result{status.ExitStatus(), p.stdout.String(), p.stderr.String()}
	if status.Signaled() {
		r.code = exitSignal + int(status.Signal())
	}
	return r
}

func (p *process) signal(sig syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatalf("%v:\n%s", err, p.stderr.String())
	}
}

// await returns once ready does, and fails if the process ends first.
func (p *process) await(what string, ready func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		running := p.running()
		if ready() {
			return
		}
		if !running || time.Now().After(deadline) {
			p.t.Fatalf("never saw %s:\n%s", what, p.stderr.String())
		}
	}
}

// awaitLog returns once standard error holds text.
func (p *process) awaitLog(text string) {
	p.t.Helper()
	p.await(text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// require skips a test on a machine that lacks one of needs, each a program or
// "root". Where the variable CI is set, the test fails instead.
func require(t testing.TB, needs ...string) {
	t.Helper()
	for _, need := range needs {
		_, onPath := exec.LookPath(need)
		_, inSbin := exec.LookPath(filepath.Join("/usr/sbin", need))
		if onPath == nil || inSbin == nil || need == "root" && os.Geteuid() == 0 {
			continue
		}
		if os.Getenv("CI") != "" {
			t.Fatalf("needs %s, and CI may not skip it", need)
		}
		t.Skipf("needs %s", need)
	}
}
