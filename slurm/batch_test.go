package slurm

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// fakeProgram puts a shell script first on the PATH.
func fakeProgram(t *testing.T, name, body string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/bash\n"+body+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func runScript(t *testing.T, b Batch) (output string, code int) {
	script, err := b.Script()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-c", script)
	printed, _ := cmd.CombinedOutput()
	return string(printed), cmd.ProcessState.ExitCode()
}

func TestArgumentsStayText(t *testing.T) {
	fakeProgram(t, "srun", `shift 3; printf '%s\0' "$PWD" "$@"`)
	dir := filepath.Join(t.TempDir(), "it's $(a) dir")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	b := Batch{Dir: dir, Time: "10", Command: []string{
		"", "a b", "it's", `"$HOME"`, "$(echo x)", "`echo x`", "*", "~", "{rank}", "{a,b}", "; exit 3", "#", `back\slash`, "!!",
		"line\n#PBS -N x\r\n'", "café", "\xe9\tf", "%s",
	}}
	if got, _ := runScript(t, b); !slices.Equal(strings.Split(got, "\x00"), slices.Concat([]string{dir}, b.Command, []string{""})) {
		t.Errorf("the program got %q", got)
	}
	if script, _ := b.Script(); strings.Contains(script, "\n#PBS") || strings.Contains(script, "\r") {
		t.Errorf("an argument broke its line:\n%s", script)
	}
}

func TestOnlyAPauseRequeues(t *testing.T) {
	t.Setenv("SLURM_JOB_ID", "42")
	fakeProgram(t, "scontrol", `echo "$@"`)
	fakeProgram(t, "srun", `kill -USR1 $PPID; exit "$4"`)
	for status, want := range map[int]string{0: "", ExitInput: "", ExitPaused: "requeue 42\n", ExitFailed: ""} {
		got, code := runScript(t, Batch{Dir: ".", Time: "10", Resumes: true, Command: []string{fmt.Sprint(status)}})
		if got != want || code != status {
			t.Errorf("after status %d the script printed %q and gave %d", status, got, code)
		}
	}
}

func TestDirectives(t *testing.T) {
	script, err := Batch{Time: "2m", Resumes: true, Options: []string{"--exclusive", `--job-name=a "b" #c\`}}.Script()
	for _, want := range []string{"--time=0:02:00", "--signal=USR1@30", "--requeue", "--open-mode=append", "--exclusive", `--job-name="a \"b\" #c\\"`} {
		if !strings.Contains(script, "\n#SBATCH "+want+"\n") {
			t.Errorf("no %s (%v) in:\n%s", want, err, script)
		}
	}
	for _, option := range []string{"hetjob", "--a b", "--output=x\ny"} {
		if _, err := (Batch{Time: "1", Options: []string{option}}).Script(); err == nil {
			t.Errorf("%q was accepted", option)
		}
	}
}

func TestTimeLimits(t *testing.T) {
	for text, want := range map[string]string{
		"90": "1h30m", "1:30": "1m30s", "2:03:04": "2h3m4s", "1-2": "26h", "1-2:03": "26h3m", "1-0:00:05": "24h5s", "36h": "36h",
		"": "0", "1:2:3:4": "0", "-5m": "0", "1.5": "0",
	} {
		limit, _ := time.ParseDuration(want)
		if got, _, err := parseTimeLimit(text); got != limit || (err != nil) != (limit == 0) {
			t.Errorf("%q gave %v, %v; want %v", text, got, err, limit)
		}
	}
}

func TestSubmit(t *testing.T) {
	fakeProgram(t, "sbatch", `read -r line; [[ $line == good ]] && echo "Submitted batch job 7" || { echo "invalid partition" >&2; exit 1; }`)
	if answer, err := Submit(t.Context(), "good\n"); err != nil || answer != "Submitted batch job 7\n" {
		t.Errorf("got %q, %v", answer, err)
	}
	if _, err := Submit(t.Context(), "bad\n"); err == nil || !strings.Contains(err.Error(), "invalid partition") {
		t.Errorf("got %v", err)
	}
}

func TestArrayTasksKeepToThemselves(t *testing.T) {
	environment(t, "SLURM_JOB_ID=42 SLURM_ARRAY_JOB_ID=42 SLURM_ARRAY_TASK_ID=7")
	fakeProgram(t, "scontrol", `echo "$@"`)
	fakeProgram(t, "srun", `shift 3; printf '<%s>' "${@:2}"; exit "$1"`)
	dir := t.TempDir()
	b := Batch{Dir: dir, Time: "10", Resumes: true, Options: []string{"--array=1-9:3%2"}, Temporary: "it's *{task}"}
	if _, err := (Batch{Options: []string{"--array=1-"}}).ArrayTasks(); err == nil {
		t.Error("half a range was accepted")
	}
	if tasks, err := b.ArrayTasks(); !slices.Equal(tasks, []int{1, 4, 7}) {
		t.Errorf("got %v, %v", tasks, err)
	}
	for _, name := range []string{"it's *7", "it's 17"} {
		err := os.Mkdir(filepath.Join(dir, name), 0o755)
		if err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name, "rank-0000-iter-000000001.ckpt"), nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		status, requeue string
		left            int
	}{{"75", "requeue 42_7\n", 2}, {"80", "", 2}, {"0", "", 1}} {
		b.Command = []string{c.status, "{task}", "", "$SLURM_ARRAY_TASK_ID {task}'{task}x\n"}
		got, _ := runScript(t, b)
		if left, _ := os.ReadDir(dir); got != "<7><><$SLURM_ARRAY_TASK_ID 7'7x\n>"+c.requeue || len(left) != c.left {
			t.Errorf("status %s printed %q and left %v", c.status, got, left)
		}
	}
	b.Temporary = "it's 1{task}"
	notes := filepath.Join(dir, "it's 17", "notes")
	err := os.WriteFile(notes, nil, 0o600)
	runScript(t, b)
	if left, _ := os.ReadDir(filepath.Dir(notes)); err != nil || len(left) != 1 || left[0].Name() != "notes" {
		t.Errorf("%v; a checkpoint beside the user's notes leaves %v", err, left)
	}
}
