package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/store"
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
	resumes       bool   // it pauses on a signal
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
	command, err := q.parse(0)
	if err != nil {
		return q, err
	}
	if command.Peers != "" || command.Ranks != 0 {
		name := map[bool]string{true: "peers", false: "ranks"}[command.Peers != ""]
		return q, fmt.Errorf("leave --%s out of the job's command: Slurm starts the ranks, as --nodes and --ntasks-per-node ask", name)
	}
	if err := q.checkTasksDiffer(); err != nil {
		return q, err
	}
	_, checkpoints := command.Job.(checkpointer)
	q.resumes = checkpoints || command.Job.Outline().Resumes
	if checkpoints && q.typed("checkpoint") == "" {
		q.ownCheckpoint = filepath.Clean(job.OutputOf(cmp.Or(q.typed("out"), q.nameOfJob()), 0)) + ".checkpoint"
		if strings.HasPrefix(q.ownCheckpoint, "-") {
			q.ownCheckpoint = "./" + q.ownCheckpoint
		}
		end := slices.Index(append(slices.Clip(args), "--"), "--") // flags end at a further --
		q.args = slices.Concat(args[:end], []string{"--checkpoint", q.ownCheckpoint}, args[end:])
	}
	return q, nil
}

// nameOfJob stands in for an --out, and differs for any other command line or task.
func (q queuedCommand) nameOfJob() string {
	name := q.args[0] + "-" + store.Hash(q.args)
	if q.tasks != nil {
		name += "-" + slurm.ArrayField
	}
	return name
}

// A checkpointer is a job that takes --checkpoint.
type checkpointer interface{ CheckResume() error }

// fill gives text as the i-th task of a job array has it.
func (q queuedCommand) fill(text string, i int) string {
	if q.tasks == nil {
		return text
	}
	return strings.ReplaceAll(text, slurm.ArrayField, strconv.Itoa(q.tasks[i]))
}

func (q queuedCommand) parse(i int) (*onRanks, error) {
	args := make([]string, len(q.args))
	for j, arg := range q.args {
		args[j] = q.fill(arg, i)
	}
	parsed, err := parse(args)
	if err != nil {
		return nil, fmt.Errorf("in the job's command: %w", err)
	}
	if command, ok := parsed.Selected().Target.Addr().Interface().(*onRanks); ok {
		return command, nil
	}
	return nil, errNoRanks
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
		slog.Warn(slurm.ArrayField + " stays as it is, since there is no --array")
	}
	for _, name := range []string{"out", "checkpoint", "picture", "cpuprofile"} {
		if path := q.typed(name); len(q.tasks) > 1 && path != "" && !strings.Contains(path, slurm.ArrayField) {
			return fmt.Errorf("all %d jobs of the array would write to --%s %s: put %s in that path, for each job's number; no shell variable is filled in",
				len(q.tasks), name, path, slurm.ArrayField)
		}
	}
	return nil
}

// check makes the checks with which rank 0 will start.
func (q queuedCommand) check(ranks int) error {
	for i := range min(max(len(q.tasks), 1), checkedTasks) {
		command, err := q.parse(i)
		if err != nil {
			return err
		}
		if folder := q.fill(q.ownCheckpoint, i); hasFinished(folder, job.OutputOf(command.Job.Outline().Output, 0)) {
			return fmt.Errorf("%s is the checkpoint of a job that has finished; remove it to start anew, or give it as --checkpoint to go on", folder)
		}
		setup := command.setup(slurm.Task{Launcher: slurm.Srun, Size: ranks, LocalRanks: 1})
		err = setup.Check(command.Job)
		if resumable, ok := command.Job.(checkpointer); ok && err == nil {
			err = resumable.CheckResume()
		}
		if err != nil {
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
