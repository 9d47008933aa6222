// Package restore is the job behind denoise and inpaint: any number of images, stacks and volumes, on any number of ranks.
//
// Every file is cut into tiles that depend on its shape alone, and the tiles that are left to do are dealt to the
// ranks. A finished tile is kept in a hidden folder until one rank joins the file's tiles into its output. So
// outputs appear whole and do not depend on the ranks, and the same job goes on where a stopped one ended.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"time"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/slurm"
)

// Job is a job.Job. Its fields are the commands' flags.
type Job struct {
	Inputs   []string
	Out      string
	Settings denoise.Settings // but for Dictionary and Threads
	Dict     string
	// ShareDict learns one dictionary for all pages and files.
	ShareDict bool
	// Mask and Reference are each one file, or a folder with a file of the same name for each input.
	Mask, Reference  string
	White            float64
	Dataset, Scratch string
	Others           []string // more files that no output may replace
	Log              *slog.Logger
	Started          time.Time // from when Summary.Seconds counts

	// Summary is set on rank 0 by a job that reaches its end.
	Summary Summary

	toFolder bool
	listing  listing // on rank 0
}

// Prepare implements job.Job.
func (j *Job) Prepare(setup *job.Setup) (map[string]any, error) {
	task := setup.Task
	switch {
	case j.Out == "":
		return nil, errors.New("--out is empty")
	case job.HasRank(j.Out) || task.Launcher == slurm.Peers:
		return nil, errors.New("ranks share their tiles through one --out, without {rank} or --peers; separate sites each run alone")
	case !(j.White >= 0 && j.White <= math.MaxFloat64):
		return nil, fmt.Errorf("--white must be finite and above 0, but is %g", j.White)
	case j.ShareDict && j.Dict != "":
		return nil, errors.New("--share-dict learns a dictionary, and --dict gives one; leave out one of them")
	}
	if err := cmp.Or(j.loadDictionary(), j.Settings.Check()); err != nil {
		return nil, err
	}
	if j.toFolder = j.ToFolder(); task.Rank == 0 {
		if err := j.list(); err != nil {
			return nil, err
		}
	}
	if j.toFolder {
		if err := os.MkdirAll(j.Out, 0o777); err != nil {
			return nil, fmt.Errorf("cannot make the folder --out: %w", err)
		}
	}
	return j.identity(), nil
}

// identity is every setting that shapes an output.
func (j *Job) identity() map[string]any {
	s, optional := j.Settings, func(v *float64) any {
		if v == nil {
			return "not set"
		}
		return *v
	}
	return map[string]any{
		"the command": map[bool]string{false: "denoise", true: "inpaint"}[s.Inpaint],
		"--noise":     s.Noise, "--sigma": optional(s.Sigma), "--gain": s.Gain, "--offset": optional(s.Offset),
		"--size": s.Patch, "--plain": s.Plain, "--seed": s.Seed, "--dict": hash(s.Dictionary.Data),
		"--share-dict": j.ShareDict, "--white": j.White, "--dataset": j.Dataset, "--mask": j.Mask, "--reference": j.Reference,
	}
}

// run is one rank's part in a Job.
type run struct {
	*Job
	*job.Rank
	files []*file
	state state
	// kept counts the tiles that earlier runs finished, and the others this rank's tiles and outputs.
	kept, restored, joined int64
}

// Work implements job.Job.
func (j *Job) Work(ctx context.Context, rank *job.Rank) error {
	j.Log = cmp.Or(j.Log, slog.New(slog.DiscardHandler))
	r := &run{Job: j, Rank: rank, state: newState(j.Out, j.toFolder)}
	if rank.Reports() {
		defer r.state.tidy()
	}
	if err := r.Settle(r.work(ctx)); err != nil {
		return err
	}
	if r.Stopped != nil {
		return r.pause()
	}
	if !r.Reports() {
		return nil
	}
	return r.summarise()
}

func (r *run) work(ctx context.Context) error {
	if err := r.shareListing(); err != nil {
		return err
	}
	if err := r.examine(ctx); err != nil {
		return err
	}
	mine := r.deal()
	r.announce()
	if err := r.restore(ctx, mine); err != nil {
		return err
	}
	// Once all ranks have come this far, the files that several of them shared have all their tiles.
	if err := r.agreeOnFailures(); err != nil {
		return err
	}
	for _, f := range r.files {
		if f.joiner == r.Task.Rank && !f.finished && !f.failed.Load() {
			if err := r.passOver(f, r.join(ctx, f)); err != nil {
				return err
			}
		}
	}
	return r.agreeOnFailures()
}

// passOver lets a folder's other files go on after an error that is this file's own.
func (r *run) passOver(f *file, err error) error {
	if _, paused := errors.AsType[interruption](err); err == nil || paused || !r.toFolder || job.Failed(err) {
		return err
	}
	if !f.failed.Swap(true) {
		r.warnf("passed over %v", err)
	}
	return nil
}

// An interruption is the end of the job's context.
type interruption struct{ error }

func (i interruption) Unwrap() error { return i.error }

func interrupted(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	return interruption{context.Cause(ctx)}
}

func (r *run) agreeOnFailures() error {
	failed := make([]int64, len(r.files))
	for i, f := range r.files {
		if f.failed.Load() {
			failed[i] = 1
		}
	}
	err := r.Group.SumIntegers(failed)
	for i, f := range r.files {
		f.failed.Store(failed[i] > 0)
	}
	return err
}

// pause says how a job that a signal stopped stands. It is collective.
func (r *run) pause() error {
	counts := []float64{float64(r.kept), float64(r.tiles()), float64(r.restored), float64(r.joined)}
	if err := cmp.Or(r.Group.Max(counts[:2]), r.Group.Sum(counts[2:])); err != nil {
		return err
	}
	switch kept, tiles, restored := int64(counts[0]), int64(counts[1]), int64(counts[2]); {
	case tiles == 1 && !r.toFolder: // there is nothing to keep
	case kept > 0 && restored == 0 && counts[3] == 0:
		r.Stopped = job.Failure(fmt.Errorf("%w before this resumed run finished anything, so running it again "+
			"could repeat this for ever; the work so far is intact: give the job more time", r.Stopped))
	default:
		r.Stopped = fmt.Errorf("%w: %w with %s done; run the same command to resume", r.Stopped, job.ErrPaused, words.Counted(kept+restored, "tile"))
	}
	return nil
}

func (r *run) infof(format string, args ...any) { r.Log.Info(fmt.Sprintf(format, args...)) }
func (r *run) warnf(format string, args ...any) { r.Log.Warn(fmt.Sprintf(format, args...)) }
