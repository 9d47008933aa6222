package job

import (
	"fmt"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
)

// A snapshot holds what a pause needs: the state for a checkpoint, or else the dictionary.
type snapshot struct {
	taken      bool
	iteration  int
	state      engine.State
	dictionary engine.Matrix
}

// trainerServesPause reports that no snapshot need be taken ahead: a pause asks only
// for rank 0's dictionary, and the preset keeps that whole through a Step that is cut short.
func (t *training) trainerServesPause() bool {
	return t.checkpoints == nil && t.Settings.Preset == "fast" && !HasRank(t.Out)
}

// snapshot returns that of the history's last iteration. If there is none yet, the trainer is still there.
//
// A pause may find some ranks one iteration ahead, but no more, because each ends in an exchange
// among all. So two are kept, unless the ranks compare clocks first, which proves that all are level.
func (t *training) snapshot() *snapshot {
	n, s := t.history.iterations(), &t.recent[0]
	if t.Task.Size > 1 && !t.comparesClocks() {
		s = &t.recent[n%2]
	}
	switch {
	case s.taken && s.iteration == n:
	case t.checkpoints != nil:
		s.state = t.trainer.StateInto(s.state)
	default:
		s.dictionary = t.trainer.DictionaryInto(s.dictionary)
	}
	s.taken, s.iteration = true, n
	return s
}

// conclude ends the run alike on all ranks, after learn has returned err.
func (t *training) conclude(err error) error {
	if err := t.Settle(err); err != nil {
		return err
	}
	if t.Stopped == nil {
		return t.finish()
	}
	resumed := t.checkpoints != nil && t.checkpoints.found > 0
	completed := t.history.iterations()
	if t.trainer == nil {
		completed = -1
	}
	agreed := []float64{-float64(completed), truth(resumed), truth(t.Task.Rank == 0) * float64(completed)}
	if err := t.Group.Max(agreed); err != nil {
		return err
	}
	if completed = int(-agreed[0]); completed >= 0 && t.trainerServesPause() {
		completed = int(agreed[2])
	}
	return t.pause(completed, agreed[1] > 0)
}

// pause keeps the work of so many iterations, which are -1 when some ranks were still setting up.
func (t *training) pause(completed int, resumed bool) error {
	t.history.rollBack(min(max(completed, 0), t.history.iterations()))
	stop := t.Stopped
	switch {
	case t.checkpoints == nil && completed < 0:
		t.Stopped = fmt.Errorf("%w before there was a dictionary to keep", stop)
	case t.checkpoints == nil:
		path, err := t.writePartialModel()
		if err != nil {
			return err
		}
		if t.Task.Rank != 0 && !HasRank(path) {
			path += " at rank 0"
		}
		t.Stopped = setting.Errorf("%w after %s; the dictionary so far is in %s, which <init> takes",
			stop, words.Counted(completed, "iteration"), path)
	case resumed && completed <= t.history.resumedAt:
		t.Stopped = failure{fmt.Errorf("%w before this resumed run finished any iteration, so running it again "+
			"would repeat this for ever; the checkpoint is intact: give the job more time or more ranks", stop)}
	default:
		if err := t.saveCheckpoint(); err != nil {
			return err
		}
		t.Stopped = fmt.Errorf("%w: %w after %s with a checkpoint in %s; run the same command to resume",
			stop, ErrPaused, words.Counted(t.history.iterations(), "iteration"), t.checkpoints.dir)
	}
	return nil
}
