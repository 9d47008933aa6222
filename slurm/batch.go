package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/cksvd/engine/setting"
)

// Batch is a job for sbatch.
type Batch struct {
	Command     []string // each task's program and arguments
	Dir         string   // where it runs
	CPUsPerTask int
	Time        string   // in one of Slurm's formats, or such as 90m
	Options     []string // further options of sbatch, each --name or --name=value

	// Resumes says that Command exits 75 on SIGUSR1, and goes on when run again.
	// Slurm then sends that signal SignalBefore the time limit, and the script
	// requeues the job. The default is a quarter of Time, up to two minutes.
	Resumes      bool
	SignalBefore time.Duration

	// Temporary is a folder of checkpoints that the script removes once Command has succeeded. Other files in it stay.
	Temporary string
}

// ArrayField, in the Command or Temporary of a job array, stands for the number of each of its tasks.
const ArrayField = "{task}"

const (
	defaultSignalBefore = 2 * time.Minute
	maxSignalBefore     = 65535 * time.Second // Slurm keeps it in 16 bits
)

// Script returns the job as a bash script, in which all of b's text stays text.
func (b Batch) Script() (string, error) {
	options, err := b.options()
	if err != nil {
		return "", err
	}
	var script strings.Builder
	script.WriteString("#!/bin/bash\n")
	for _, option := range options {
		line, err := directive(option)
		if err != nil {
			return "", err
		}
		script.WriteString(line)
	}
	quote, job := ShellQuote, "$SLURM_JOB_ID"
	if b.array() != "" { // one task has the id of the whole array, and would requeue all
		quote, job = quoteWithTask, "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
	}
	words := make([]string, len(b.Command))
	for i, word := range b.Command {
		words[i] = quote(word)
	}
	fmt.Fprintf(&script, "\ncd %s || exit %d\n\n", ShellQuote(b.Dir), ExitInput)
	if b.Resumes {
		script.WriteString("# The signal is for the ranks: this shell must outlive it.\ntrap : USR1\n\n")
	}
	fmt.Fprintf(&script, launchLines, b.CPUsPerTask, strings.Join(words, " "))
	if b.Resumes {
		fmt.Fprintf(&script, requeueLines, ExitPaused, job)
	}
	if b.Temporary != "" {
		fmt.Fprintf(&script, "if [ \"$status\" -eq 0 ]; then\n  rm -f -- %s/rank-*-iter-*.ckpt\n  rmdir -- %[1]s\nfi\n", quote(b.Temporary))
	}
	script.WriteString("exit \"$status\"\n")
	return script.String(), nil
}

const launchLines = `# srun does not inherit the CPUs per task. The ranks end each other on a failure;
# --wait ends one that is frozen.
srun --cpus-per-task=%d --kill-on-bad-exit=0 --wait=60 \
  %s
status=$?
`

const requeueLines = `
# %[1]d is a pause with a checkpoint, from which the same command resumes.
if [ "$status" -eq %[1]d ]; then
  scontrol requeue "%[2]s"
fi
`

func (b Batch) options() ([]string, error) {
	limit, spelled, err := parseTimeLimit(b.Time)
	if err != nil {
		return nil, err
	}
	options := append([]string{"--time=" + spelled, fmt.Sprint("--cpus-per-task=", b.CPUsPerTask)}, b.Options...)
	options = append(options, "--open-mode=append")
	if !b.Resumes {
		return options, nil
	}
	before := b.SignalBefore
	if before == 0 {
		before = min(limit/4, defaultSignalBefore)
	}
	if before < time.Second || before >= limit || before > maxSignalBefore {
		return nil, setting.Errorf("<signal-before> is %v: it must be from 1s to 18h, and less than the time limit of %v", before, limit)
	}
	return append(options, fmt.Sprint("--signal=USR1@", int(before.Seconds())), "--requeue"), nil
}

// plain is true of text that needs no quotes, for bash or for sbatch.
func plain(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("%+,-./:=@_", r)
	})
}

// directive quotes by sbatch's rules, which are not the shell's: a backslash
// works within any quotes, and nothing continues a line.
func directive(option string) (string, error) {
	name, value, hasValue := strings.Cut(option, "=")
	if !strings.HasPrefix(name, "--") || !plain(name) || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("%q cannot be an option of sbatch: write --name or --name=value, on one line", option)
	}
	if hasValue && !plain(value) {
		option = name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	}
	return "#SBATCH " + option + "\n", nil
}

// ShellQuote keeps a word on one line, since sbatch refuses a script with CRLF
// in it and takes lines such as #PBS for directives.
func ShellQuote(word string) string {
	if plain(word) {
		return word
	}
	if utf8.ValidString(word) && !strings.ContainsFunc(word, unicode.IsControl) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var escaped strings.Builder
	for _, c := range []byte(word) {
		if plain(string(rune(c))) {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, `\x%02x`, c)
		}
	}
	return "$'" + escaped.String() + "'"
}

// Submit hands a script to sbatch, and returns what that prints on standard output.
func Submit(ctx context.Context, script string) (string, error) {
	cmd := exec.CommandContext(ctx, "sbatch")
	cmd.Stdin = strings.NewReader(script)
	answer, err := cmd.Output()
	if refusal, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("sbatch refused the job (%w): %s", err, strings.TrimSpace(string(refusal.Stderr)))
	}
	if err != nil {
		return "", setting.Errorf("cannot submit: %w; leave out <submit> to print the script", err)
	}
	return string(answer), nil
}
