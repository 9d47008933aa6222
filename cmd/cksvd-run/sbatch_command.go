package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/slurm"
)

// checkedTasks is how many tasks of a job array are checked before it is queued.
const checkedTasks = 64

var errNoRanks = errors.New("after --, sbatch needs a command that runs on ranks, such as train, encode or patches")

// queuedCommand is the command line of a batch job.
type queuedCommand struct {
	args          []string
	tasks         []int  // of a job array
	ownCheckpoint string // the folder that we added, where the user gave none
	out           string
	checkpoints   bool
}

// newQueuedCommand checks a command line now, and not after hours in the queue,
// and gives it a checkpoint. The files need not exist yet.
func newQueuedCommand(args []string, batch slurm.Batch) (q queuedCommand, err error) {
	if args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return q, errNoRanks
	}
	q.args = args
	if q.tasks, err = batch.ArrayTasks(); err != nil {
		return q, err
	}
	parsed, err := q.parse(0)
	if err != nil {
		return q, err
	}
	for _, name := range []string{"peers", "ranks"} {
		if flag := flagOf(parsed, name); flag == nil {
			return q, errNoRanks
		} else if !flag.Target.IsZero() {
			return q, fmt.Errorf("leave --%s out of the job's command: Slurm starts the ranks, as --nodes and --ntasks-per-node ask", name)
		}
	}
	if err := q.checkTasksDiffer(); err != nil {
		return q, err
	}
	q.out, q.checkpoints = q.typed("out"), flagOf(parsed, "checkpoint") != nil
	if q.checkpoints && q.out != "" && q.typed("checkpoint") == "" {
		q.ownCheckpoint = filepath.Clean(job.OutputOf(q.out, 0)) + ".checkpoint"
		if strings.HasPrefix(q.ownCheckpoint, "-") {
			q.ownCheckpoint = "./" + q.ownCheckpoint
		}
		end := slices.Index(append(slices.Clip(args), "--"), "--") // flags end at a further --
		q.args = slices.Concat(args[:end], []string{"--checkpoint", q.ownCheckpoint}, args[end:])
	}
	return q, nil
}

// resumes is true of a command that pauses on a signal. denoise and inpaint do so unasked.
func (q queuedCommand) resumes() bool {
	return q.checkpoints || q.args[0] == "denoise" || q.args[0] == "inpaint"
}

// fill gives text as the i-th task of a job array has it.
func (q queuedCommand) fill(text string, i int) string {
	if q.tasks == nil {
		return text
	}
	return strings.ReplaceAll(text, slurm.ArrayField, strconv.Itoa(q.tasks[i]))
}

func (q queuedCommand) parse(i int) (*kong.Context, error) {
	args := make([]string, len(q.args))
	for j, arg := range q.args {
		args[j] = q.fill(arg, i)
	}
	parsed, err := parserOf(grammarFor(args[0])).Parse(args)
	if err != nil {
		return nil, fmt.Errorf("in the job's command: %w", err)
	}
	return parsed, nil
}

func flagOf(parsed *kong.Context, name string) *kong.Flag {
	for _, flag := range parsed.Flags() {
		if flag.Name == name {
			return flag
		}
	}
	return nil
}

// typed returns a flag's value as the user wrote it, with its fields unfilled.
func (q queuedCommand) typed(name string) (value string) {
	for i, arg := range q.args {
		if arg == "--" {
			break
		} else if arg == "--"+name && i+1 < len(q.args) {
			value = q.args[i+1]
		} else if rest, found := strings.CutPrefix(arg, "--"+name+"="); found {
			value = rest
		}
	}
	return value
}

func (q queuedCommand) checkTasksDiffer() error {
	if q.tasks == nil && strings.Contains(strings.Join(q.args, " "), slurm.ArrayField) {
		warnf("%s stays as it is, since there is no --array", slurm.ArrayField)
	}
	for _, name := range []string{"out", "checkpoint", "picture", "cpuprofile"} {
		if path := q.typed(name); len(q.tasks) > 1 && path != "" && !strings.Contains(path, slurm.ArrayField) {
			return fmt.Errorf("all %d jobs of the array would write to --%s %s: put %s in that path, for each job's number; no shell variable is filled in",
				len(q.tasks), name, path, slurm.ArrayField)
		}
	}
	return nil
}

// queuedTask is the key of a context in which a job is not run, but only checked as that slurm.Task.
type queuedTask struct{}

// check makes the checks with which rank 0 will start.
func (q queuedCommand) check(ctx context.Context, ranks int) error {
	ctx = context.WithValue(ctx, queuedTask{}, slurm.Task{Launcher: slurm.Srun, Size: ranks, LocalRanks: 1})
	for i := range min(max(len(q.tasks), 1), checkedTasks) {
		if folder := q.fill(q.ownCheckpoint, i); hasFinished(folder, job.OutputOf(q.fill(q.out, i), 0)) {
			return fmt.Errorf("%s is the checkpoint of a job that has finished; remove it to start anew, or give it as --checkpoint to go on", folder)
		}
		parsed, err := q.parse(i)
		if err != nil {
			return err
		}
		parsed.BindTo(ctx, (*context.Context)(nil))
		if err := parsed.Run(); err != nil {
			return err
		}
	}
	return nil
}

// hasFinished is true if a job wrote out after its last checkpoint.
func hasFinished(folder, out string) bool {
	written, err := os.Stat(out)
	entries, _ := os.ReadDir(folder) // there is none before the first job
	return err == nil && len(entries) > 0 && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		saved, err := entry.Info()
		return err != nil || saved.ModTime().After(written.ModTime())
	})
}

func checkQueued(setup job.Setup, work job.Job) error {
	if err := setup.Check(work); err != nil {
		return err
	}
	if resumable, ok := work.(interface{ CheckResume() error }); ok {
		return resumable.CheckResume()
	}
	return nil
}
