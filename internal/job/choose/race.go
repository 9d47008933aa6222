package choose

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/sizing"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// fewTrials are about as many as are finished in any case, so a first look would only add to the work.
const fewTrials = 6

// run is one rank's run of a Job.
type run struct {
	*Job
	*job.Rank
	ledger  store.Ledger
	trials  *job.Trials
	results map[int]result // by task
	progress
}

// A task is one training of a point: the first look, or the whole. The whole begins anew, so any rank can do it,
// and its model is the one that train gives.
type task struct {
	point int
	whole bool
}

func (t task) number() int {
	if t.whole {
		return 2*t.point + 2
	}
	return 2*t.point + 1
}

// A result is what a task found.
type result struct {
	sizing.Score
	StopReason string
	Iterations int
	Coded      int64
}

func (r result) finished() bool { return r.StopReason != job.Dropped }

func (j *Job) looksFirst() bool { return !j.FinishAll && len(j.points) > fewTrials }

// race looks at every point, and then finishes those near the choice until that stays. It is collective.
func (r *run) race(ctx context.Context) (sizing.Grid, error) {
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	grid := make(sizing.Grid, len(r.points))
	points, whole := slices.Collect(parallel.Range(0, len(grid), 1)), !r.looksFirst()
	for ; len(points) > 0; points, whole = grid.Unfinished(), true {
		if err := r.round(ctx, points, whole); err != nil {
			return nil, err
		}
		for _, i := range points {
			found := r.results[task{i, whole}.number()]
			grid[i] = sizing.Trial{Row: r.points[i].row, Column: r.points[i].column, Atoms: r.points[i].atoms, Score: found.Tempered(), Finished: found.finished()}
		}
	}
	return grid, nil
}

// open reads the data, and what earlier runs have done. It is collective.
func (r *run) open(ctx context.Context) (err error) {
	if err := r.openFolder(); err != nil {
		return err
	}
	if r.trials, err = r.Training.OpenTrials(ctx, r.Rank, r.root != ""); err != nil || r.root == "" {
		return err
	}
	var earlier struct {
		Stamp   string
		Results map[int]result
	}
	if r.Task.Rank == 0 {
		r.stamp = store.Hash(r.trials.Stamp, setting.Identity(r.Job, setting.Result))
		earlier.Stamp = r.stamp
		if earlier.Results, err = r.recall(); err != nil {
			return err
		}
	}
	err = job.BroadcastJSON(r.Group, 0, &earlier)
	r.stamp = earlier.Stamp
	maps.Copy(r.results, earlier.Results)
	return err
}

// round shares out the tasks that are not done yet, and gives all ranks their results. It is collective.
func (r *run) round(ctx context.Context, points []int, whole bool) error {
	var left []task
	for _, i := range points {
		if _, done := r.results[task{i, whole}.number()]; !done {
			left = append(left, task{i, whole})
		}
	}
	shares, mine := r.deal(left), map[int]result{}
	advance := r.Stage(map[bool]string{false: "first look", true: "finishing"}[whole], int64(len(shares[r.Task.Rank])))
	for _, t := range shares[r.Task.Rank] {
		found, err := r.do(ctx, t)
		if err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%v: %w", r.points[t.point], err))
		}
		mine[t.number()], r.advanced = found, true
		advance(1)
	}
	for rank, share := range shares {
		if theirs := mine; len(share) > 0 {
			if err := job.BroadcastJSON(r.Group, rank, &theirs); err != nil {
				return err
			}
			maps.Copy(r.results, theirs)
		}
	}
	return nil
}

// deal gives the longest task that is left to the rank that has the least to do.
func (r *run) deal(tasks []task) [][]task {
	shares, loads := make([][]task, r.Task.Size), make([]float64, r.Task.Size)
	for _, t := range slices.Backward(tasks) {
		rank := floats.MinIdx(loads)
		shares[rank], loads[rank] = append(shares[rank], t), loads[rank]+float64(r.points[t.point].atoms)
	}
	return shares
}

// do trains and judges a model, and keeps both.
func (r *run) do(ctx context.Context, t task) (found result, err error) {
	trial := job.Trial{Folder: r.folder(), Number: t.number()}
	if trial.Settings, err = r.settingsOf(r.points[t.point]).ResolveFor(r.trials.Held.Dim()); err != nil {
		return found, err
	}
	if !t.whole {
		trial.Share = sizing.FirstLook
	}
	model, err := r.trials.Train(ctx, trial)
	if err != nil {
		return found, err
	}
	found.StopReason, found.Iterations = model.StopReason, len(model.History.Samples)
	if found.Iterations > 0 {
		found.Coded = model.History.Samples[found.Iterations-1]
	}
	judged := sizing.Model{D: job.DictionaryOf(model), Coding: trial.Settings.Coding, FeatureMean: model.FeatureMean, Normalize: r.Training.Normalize}
	if found.Score, err = sizing.Judge(ctx, judged, r.trials.Held, r.Threads); err != nil {
		return found, err
	}
	if model.Final.HoldoutRMSE = []float64{found.RMSE}; r.Out != "" {
		out, err := r.ledger.At(r.points[t.point].fileName(), modelNote{r.stamp, t.whole})
		if err != nil {
			return found, err
		}
		r.withdrawTable()
		if err := ckio.WriteModel(out, model); err != nil {
			return found, job.Failure(err)
		}
	}
	return found, r.keep(t, found)
}
