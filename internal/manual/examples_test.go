package manual

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	examples = flag.Bool("examples", false, "run the worked examples, with bin/cksvd-run and the built Python package")
	update   = flag.Bool("update", false, "put what the examples print and draw into their pages")
	number   = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]?\d+)?`)
)

// TestExamples runs each page's sh and python blocks in order, in an empty folder. A text block is
// what the block before it prints, and each picture must have been drawn under its own name.
func TestExamples(t *testing.T) {
	if !*examples {
		t.Skip("make examples runs them")
	}
	pages := glob(t, "docs/examples/*.md")
	if len(pages) == 0 {
		t.Fatal("no examples")
	}
	for _, page := range pages {
		t.Run(strings.TrimSuffix(filepath.Base(page), ".md"), func(t *testing.T) { runPage(t, page) })
	}
}

func runPage(t *testing.T, page string) {
	text, s := read(t, page), newSession(t)
	if strings.Contains(text, "\nsrun ") {
		s.startSlurm()
	}
	var printed string
	shown := 0
	updated := fence.ReplaceAllStringFunc(text, func(block string) string {
		switch match := fence.FindStringSubmatch(block); match[1] {
		case "sh":
			printed = s.run("bash", "-euo", "pipefail", "-c", match[2])
		case "python":
			printed = s.run("python3", "-c", match[2])
		case "text":
			if shown++; !*update && !isAlike(printed, match[2]) {
				t.Errorf("the page shows:\n%sbut the example prints:\n%s", match[2], printed)
			}
			return "```text\n" + printed + "```"
		default:
			t.Errorf("a block of %q is neither run nor compared", match[1])
		}
		return block
	})
	for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
		if match[1] == "!" {
			shown++
			if picture := read(t, filepath.Join(s.dir, match[2])); *update {
				must(t, os.WriteFile(filepath.Join(filepath.Dir(page), match[2]), []byte(picture), 0o666))
			}
		}
	}
	if shown == 0 {
		t.Error("the page ends in neither a picture nor a number")
	}
	if *update {
		must(t, os.WriteFile(page, []byte(updated), 0o666))
	}
}

// isAlike allows numbers to differ as they do between processors: by 3%, or by two in the last decimal.
func isAlike(got, want string) bool {
	words := func(text string) []string { return strings.Fields(number.ReplaceAllString(text, "0")) }
	return slices.Equal(words(got), words(want)) &&
		slices.EqualFunc(number.FindAllString(got, -1), number.FindAllString(want, -1), func(a, b string) bool {
			x, _ := strconv.ParseFloat(a, 64)
			y, _ := strconv.ParseFloat(b, 64)
			slack := 0.03 * math.Abs(y)
			if _, decimals, found := strings.Cut(b, "."); found {
				slack = max(slack, 2.5*math.Pow10(-len(decimals)))
			}
			return math.Abs(x-y) <= slack
		})
}

func TestNumbersAreComparedLoosely(t *testing.T) {
	const want = "8 atoms, error 0.051, 31.0 dB\n"
	for got, alike := range map[string]bool{
		"8 atoms, error 0.053,  30.2 dB": true, "9 atoms, error 0.051, 31.0 dB": false, "8 atoms, error 0.056, 31.0 dB": false, "8 atoms": false,
	} {
		if isAlike(got, want) != alike {
			t.Errorf("%q: want %t", got, alike)
		}
	}
}

// session is a reader's shell: an empty folder, with the program and the package installed.
type session struct {
	t           *testing.T
	dir         string
	environment []string
}

func newSession(t *testing.T) *session {
	top, err := filepath.Abs(root)
	must(t, err)
	tools := t.TempDir()
	python := fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3"))
	must(t, os.WriteFile(tools+"/python3", []byte(python), 0o777))
	return &session{t, t.TempDir(), append(os.Environ(),
		"PATH="+tools+":"+top+"/bin:"+os.Getenv("PATH"), "PYTHONPATH="+top+"/python", "PYTHONDONTWRITEBYTECODE=1", "MPLBACKEND=agg")}
}

// run returns a command's standard output.
func (s *session) run(args ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "env", args...) // which looks in the session's PATH
	var log bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.SysProcAttr = s.dir, s.environment, &log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	printed, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s\n%v:\n%s", args[len(args)-1], err, &log)
	}
	s.t.Log(&log)
	return string(printed)
}

// startSlurm gives the session a private cluster of four nodes on loopback.
func (s *session) startSlurm() {
	script, err := filepath.Abs(root + "slurm/testdata/sandbox")
	must(s.t, err)
	dir, err := os.MkdirTemp("", "cksvd-slurm-") // short, as it holds sockets
	must(s.t, cmp.Or(err, os.Chmod(dir, 0o755)))
	s.t.Cleanup(func() {
		s.run(script, "down", dir)
		must(s.t, os.RemoveAll(dir))
	})
	s.run(fmt.Sprint("SLURM_SANDBOX_PORT=", 10000+rand.IntN(20000)), script, "up", dir, "4")
	s.environment = append(s.environment, "SLURM_CONF="+dir+"/slurm.conf")
}
