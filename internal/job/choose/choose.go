// Package choose is the job select, which trains a grid of sizes and picks one.
package choose

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/store"
)

const tableName, plotName = "trials.csv", "trials.png"

// Job is a job.Command.
type Job struct {
	Atoms     []int     `required:"" above:"0" placeholder:"K" help:"The numbers of atoms to try."`
	Sparsity  []int     `above:"0" placeholder:"T0" help:"The sparsities to try with each."`
	Lambda    []float64 `above:"0" placeholder:"TAU" help:"In place of <sparsity>: the lasso's penalties to try."`
	Out       string    `scope:"run" placeholder:"DIR" help:"Keep every model here, with the table trials.csv and the plot trials.png."`
	FinishAll bool      `help:"Train every trial to its end. By default those far from the choice are dropped after an eighth of their work."`

	Training job.Training `embed:"" prefix:"embedded:" without:"atoms,sparsity,lambda,out,picture,consensus,consensus-iters,share-samples,same-data"`

	Summary Summary `kong:"-"`

	points     []point // row by row
	usualCoder bool    // it follows the number of atoms
}

// A point is one size.
type point struct {
	row, column, atoms, sparsity int
	lambda                       float64
}

func (p point) String() string {
	switch atoms := words.Counted(p.atoms, "atom"); {
	case p.lambda != 0:
		return fmt.Sprintf("%s at lambda %g", atoms, p.lambda)
	case p.sparsity != 0:
		return fmt.Sprintf("%s at sparsity %d", atoms, p.sparsity)
	default:
		return atoms
	}
}

func (p point) fileName() string {
	return strings.NewReplacer(" at ", "-", " ", "-").Replace(p.String()) + ".h5"
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline {
	o := job.Outline{Seed: j.Training.Settings.Seed, Result: &j.Summary}
	if j.Out != "" {
		o.Output = filepath.Join(j.Out, tableName)
	}
	return o
}

// Give is as in setting.Given.
func (j *Job) Give(flag string) { j.Training.Give(flag) }

// CheckResume finds a checkpoint of another kind of job.
func (j *Job) CheckResume() error { return j.Training.CheckResume() }

// Prepare lays out the grid, and checks the training of its largest point, and the folder.
func (j *Job) Prepare(s *job.Setup) (map[string]any, error) {
	if err := j.layOut(); err != nil {
		return nil, err
	}
	t := &j.Training
	if job.HasRank(j.Out) || job.HasRank(t.Checkpoint) {
		return nil, setting.Errorf("all ranks share <out> and <checkpoint>, so leave {rank} out of them")
	}
	j.usualCoder = t.Settings.Coder == ""
	t.Settings = j.settingsOf(j.points[len(j.points)-1])
	every := t.CheckpointEvery
	if j.Out != "" { // which serves as a checkpoint too
		t.CheckpointEvery = 0
	}
	shared, err := t.PrepareTrials(s)
	if t.CheckpointEvery = cmp.Or(every, t.CheckpointEvery); err != nil {
		return nil, err
	}
	shared["the command"], shared["--checkpoint"], j.usualCoder = "select", t.Checkpoint, j.usualCoder && t.Init == nil
	if t.Settings.Coder == "lasso" && len(j.Sparsity) > 0 {
		return nil, setting.Errorf("the coder lasso takes no <sparsity>; give <lambda>")
	}
	if t.Init != nil && t.Init.Atoms > j.Atoms[0] {
		return nil, setting.Errorf("<atoms> has %d, but <init> has %d; a model can grow, but not shrink", j.Atoms[0], t.Init.Atoms)
	}
	names := []string{tableName, plotName}
	for _, p := range j.points {
		if _, err := j.settingsOf(p).Resolve(); err != nil {
			return nil, err
		}
		names = append(names, p.fileName())
	}
	switch {
	case j.Out == "":
		return shared, nil
	case s.Task.Rank != 0:
		return shared, s.Guard.Ledger(j.Out).Reserve(names...)
	}
	return shared, cmp.Or(j.checkForOtherGrid(s.Guard.Ledger(j.Out), names), s.Guard.Ledger(j.Out).Claim(names...))
}

// checkForOtherGrid refuses a folder with models of an earlier run that this one would not replace.
// They would pass for trials of the new table, though their samples or settings may be others.
func (j *Job) checkForOtherGrid(ledger store.Ledger, names []string) error {
	entries, _ := os.ReadDir(j.Out) // there may be no such folder yet
	var others []string
	for _, entry := range entries {
		var note modelNote
		if name := entry.Name(); !slices.Contains(names, name) && ledger.Note(name, &note) == nil && note.Stamp != "" && filepath.Ext(name) == ".h5" {
			others = append(others, ledger.Path(name))
		}
	}
	if others == nil {
		return nil
	}
	return setting.Errorf("%s has %s of another grid, such as %s, which the new table would not list; give another <out>, or move them away",
		j.Out, words.Counted(len(others), "model"), others[0])
}

// layOut puts the lists in order, from the smallest model up, and leaves out codes that are longer than their dictionary.
func (j *Job) layOut() error {
	j.Atoms, j.Sparsity, j.Lambda = ordered(j.Atoms), ordered(j.Sparsity), ordered(j.Lambda)
	slices.Reverse(j.Lambda)
	switch {
	case len(j.Atoms) == 0:
		return setting.Errorf("<atoms> needs at least one number")
	case len(j.Sparsity) > 0 && len(j.Lambda) > 0:
		return setting.Errorf("give <sparsity> or <lambda>, not both")
	case len(j.Sparsity) > 0 && j.Sparsity[0] > j.Atoms[0]:
		return setting.Errorf("every <sparsity> is more than the %s of the smallest model", words.Counted(j.Atoms[0], "atom"))
	case len(j.Sparsity) > 0 && slices.Max(j.Sparsity) > slices.Max(j.Atoms):
		return setting.Errorf("<sparsity> %d is more than the %s of the largest model", slices.Max(j.Sparsity), words.Counted(slices.Max(j.Atoms), "atom"))
	}
	j.points = nil
	for row, atoms := range j.Atoms {
		for column := range max(len(j.Sparsity), len(j.Lambda), 1) {
			p := point{row: row, column: column, atoms: atoms}
			if len(j.Sparsity) > 0 {
				p.sparsity = j.Sparsity[column]
			} else if len(j.Lambda) > 0 {
				p.lambda = j.Lambda[column]
			}
			if p.sparsity <= atoms {
				j.points = append(j.points, p)
			}
		}
	}
	return nil
}

func ordered[N cmp.Ordered](list []N) []N { return slices.Compact(slices.Sorted(slices.Values(list))) }

func (j *Job) settingsOf(p point) engine.Settings {
	s := j.Training.Settings
	s.Atoms, s.Sparsity, s.Lambda = p.atoms, cmp.Or(p.sparsity, s.Sparsity), cmp.Or(p.lambda, s.Lambda)
	if j.usualCoder {
		s.Coder = ""
	}
	return s
}

// Work runs the trials, and reports on them.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	run := &run{Job: j, Rank: r, ledger: r.Guard.Ledger(j.Out), results: map[int]result{}}
	grid, err := run.race(ctx)
	if err := r.Settle(err); err != nil {
		return err
	}
	if r.Stopped != nil {
		return run.pause()
	}
	if err := r.Confirm(); err != nil || !r.Reports() {
		return err
	}
	j.Summary = run.summarise(grid)
	r.WarnOnce(j.Summary.doubts...)
	if j.Out != "" {
		if err := j.Summary.write(run.ledger); err != nil {
			return job.Failure(err)
		}
		r.Infof("wrote %s, %s and %s to %s", words.Counted(len(grid), "model"), tableName, plotName, j.Out)
	}
	run.clearAway()
	return nil
}
