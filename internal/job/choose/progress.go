package choose

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/checkpoint"
	"example.com/cksvd/io/store"
)

// progress is what a run leaves for the next: a piece for each task that is done, and checkpoints of those under way.
type progress struct {
	// root is within the checkpoint's folder, or else the output's ledger, and empty without either.
	// It has a folder for each stamp, so work on other data or settings is neither used nor lost.
	root, stamp       string
	resumed, advanced bool
}

// A modelNote says which task a model in the output came from.
type modelNote struct {
	Stamp string `json:"stamp"`
	Whole bool   `json:"whole"`
}

func (p *progress) folder() string {
	if p.root == "" {
		return ""
	}
	return filepath.Join(p.root, p.stamp)
}

func (r *run) pieces() store.Pieces { return r.Guard.Pieces(r.folder(), "trial", "") }

func spanOf(t task) store.Span {
	return store.Span{First: int64(t.number()), End: int64(t.number()) + 1}
}

// openFolder waits for no other rank, so even the earliest pause knows whether the run was resumed.
func (r *run) openFolder() error {
	if dir := r.Training.Checkpoint; dir != "" {
		if _, err := checkpoint.Open(r.Guard, dir, r.Task.Rank); err != nil { // which keeps other jobs out
			return setting.Errorf("<checkpoint>: %w", err)
		}
		r.root = filepath.Join(dir, "select")
	} else if r.Out != "" {
		r.root = r.ledger.Pieces(tableName, "").Dir
	}
	if r.root == "" || r.Task.Rank != 0 {
		return nil
	}
	_, err := os.Stat(r.root)
	r.resumed = err == nil
	return job.Failure(os.MkdirAll(r.root, 0o777))
}

// keep records a task as done.
func (r *run) keep(t task, found result) error {
	if r.root == "" {
		return nil
	}
	span := spanOf(t)
	piece, err := r.pieces().Add(&span, nil)
	if err != nil {
		return err
	}
	return job.Failure(piece.Write(func(w io.Writer) error { return json.NewEncoder(w).Encode(found) }))
}

// recall gives the results of earlier runs, as far as they are sound and their models are still in the output.
func (r *run) recall() (map[int]result, error) {
	if _, err := os.Stat(r.folder()); err != nil {
		if others, _ := os.ReadDir(r.root); len(others) > 0 {
			r.Warnf("the unfinished work in %s is of other samples or settings, so this run begins anew", r.root)
		}
		return nil, nil
	}
	r.pieces().Sweep()
	spans, err := r.pieces().List()
	results := map[int]result{}
	for _, span := range spans {
		t := task{int(span.First-1) / 2, span.First%2 == 0}
		var found result
		if span.First < 1 || t.point >= len(r.points) || !r.hasModel(t) {
			continue
		}
		if err := r.readPiece(span, &found); err != nil {
			r.Warnf("%v; doing that trial again", err)
			continue
		}
		results[t.number()] = found
	}
	for i := range r.points { // a first look that is done again overwrites the finished model
		if _, looked := results[task{i, false}.number()]; !looked && r.looksFirst() {
			delete(results, task{i, true}.number())
		}
	}
	r.Infof("resuming: an earlier run did %s", words.Counted(len(results), "training"))
	return results, err
}

func (r *run) readPiece(span store.Span, found *result) error {
	if err := r.pieces().Note(span, nil); err != nil {
		return err
	}
	text, err := os.ReadFile(r.pieces().Path(span))
	if err == nil {
		err = json.Unmarshal(text, found)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w)", r.pieces().Path(span), err)
	}
	return nil
}

// hasModel reports that the output, if there is one, has a task's model or a later one.
func (r *run) hasModel(t task) bool {
	if r.Out == "" {
		return true
	}
	var note modelNote
	name := r.points[t.point].fileName()
	current, _ := r.ledger.Check(name) // Prepare has reported any error
	return current && r.ledger.Note(name, &note) == nil && note.Stamp == r.stamp && (note.Whole || !t.whole)
}

// withdrawTable removes an earlier run's table and plot, which this run replaces in the end, before the first of their
// models is replaced. So a pause leaves no table beside models that it does not describe.
func (r *run) withdrawTable() {
	for _, name := range []string{tableName, plotName} {
		if ours, _ := r.ledger.Check(name); ours {
			os.Remove(r.ledger.Path(name)) // another rank may have been first
		}
	}
}

// pause words the outcome of a signal. It is collective.
func (r *run) pause() error {
	agreed := make([]float64, 2)
	if r.resumed {
		agreed[0] = 1
	}
	if r.advanced || r.trials != nil && r.trials.Advanced {
		agreed[1] = 1
	}
	switch err := r.Group.Max(agreed); {
	case err != nil:
		return err
	case r.root == "":
		r.Stopped = setting.Errorf("%w; with <out> or <checkpoint> the work so far would have been kept", r.Stopped)
	case agreed[0] > agreed[1]:
		r.Stopped = job.Failure(fmt.Errorf("%w before this resumed run finished any iteration, so running it again "+
			"would repeat this for ever; the work so far is intact: give the job more time", r.Stopped))
	default:
		r.Stopped = fmt.Errorf("%w: %w with the work so far in %s; run the same command to resume", r.Stopped, job.ErrPaused, r.root)
	}
	return nil
}

// clearAway removes this run's progress, as far as it can.
func (r *run) clearAway() {
	if r.root != "" {
		os.RemoveAll(r.folder())
		os.Remove(r.root)
	}
}
