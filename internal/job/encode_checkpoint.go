package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/checkpoint"
	"example.com/cksvd/io/store"
)

// workInSegments is Work with a checkpoint.
func (e *Encoding) workInSegments(ctx context.Context, r *Rank) (err error) {
	s := &segments{Encoding: e}
	if s.checkpoints, err = r.openCheckpoints(e.Checkpoint, HasRank(e.Out)); err != nil {
		return err
	}
	if err := r.Settle(s.run(ctx)); err != nil {
		return err
	}
	if r.Stopped != nil {
		return s.pause()
	}
	s.clear()
	return e.summarise(r, s.data, s.fit)
}

// run is the part that a signal may interrupt anywhere.
func (s *segments) run(ctx context.Context) (err error) {
	if s.data, err = s.openData(ctx, s.Rank); err != nil {
		return err
	}
	s.options = s.codesOptions(s.Threads) // only the data can tell whether means are removed
	if err := s.resume(); err != nil {
		return err
	}
	sweep, err := s.beginSweep(ctx, s.data, s.encoder)
	if err != nil {
		return err
	}
	defer sweep.end()
	first, rows := s.data.First, s.data.Len()
	for _, next := range append(s.earlier, segment{first + rows, first + rows}) {
		for gapEnd := min(next.first-first, rows); sweep.done < gapEnd; {
			if err := s.add(ctx, sweep, gapEnd); err != nil {
				return err
			}
		}
		if skipped := min(next.end-first, rows) - sweep.done; skipped > 0 {
			sweep.pass(skipped)
		}
	}
	return s.join(ctx)
}

// resume checks that the folder is this job's, and finds its segments. It is collective.
func (s *segments) resume() error {
	data := s.data
	if err := s.identifyData(s.identity, data.Part); err != nil {
		return err
	}
	if HasRank(s.Out) { // each rank joins its own segments
		s.identity["the number of ranks"] = fmt.Sprint(s.Task.Size)
		s.identity["this rank's share of the data"] = fmt.Sprintf("%s from row %d", words.Counted(data.Len(), "sample"), data.First)
	}
	saved, err := s.choose(!HasRank(s.Out), s.identity)
	if err != nil {
		return err
	}
	// Rank 0 has made its lock by now.
	if _, err := os.Stat(filepath.Join(s.dir, ".lock")); err != nil && !HasRank(s.Out) {
		return setting.Errorf("rank %d does not see rank 0's <checkpoint> folder %s; choose a shared one, or put {rank} in <out>", s.Task.Rank, s.dir)
	}
	found, err := s.list()
	if err != nil {
		return err
	}
	for _, g := range found {
		if g.first < data.First || g.first >= data.First+data.Len() {
			continue
		}
		more, err := s.fitOf(g)
		if err != nil || saved == nil {
			s.Warnf("checkpoint %s is damaged (%v); coding its samples again", s.path(g, ".h5"), cmp.Or(err, errors.New("its settings are lost")))
			s.remove(g)
			continue
		}
		s.fit = addFits(s.fit, more)
	}
	if err := s.Barrier(); err != nil {
		return err
	}
	if s.earlier, err = s.list(); err != nil {
		return err
	}
	if err := s.save(&checkpoint.Checkpoint{Identity: s.identity}); err != nil {
		return err
	}
	// No rank adds a segment before all have their lists.
	all, err := s.sumFits(s.fit)
	if err != nil {
		return err
	}
	if saved != nil {
		s.Infof("resuming with %d of %s coded, in %s", all.Samples, words.Counted(data.Total, "sample"), s.dir)
	}
	return nil
}

// add codes one segment. It ends at the row end, after CheckpointEvery, or at a pause.
func (s *segments) add(ctx context.Context, sweep *sweep, end int64) error {
	g := segment{first: sweep.data.First + sweep.done}
	unnamed := filepath.Join(s.dir, fmt.Sprintf("rank-%04d.h5", s.Task.Rank))
	writer, err := ckio.CreateCodes(new(store.Guard).At(unnamed), partOptions(s.options))
	if err != nil {
		return failure{err}
	}
	defer writer.Abort()
	due := time.Now().Add(s.CheckpointEvery)
	fit, stop := sweep.codeUpTo(ctx, end, func(codes *engine.Codes) error {
		if err := writer.Append(codes.Start, codes.Index, codes.Value, codes.Mean); err != nil || time.Now().Before(due) {
			return err
		}
		return errSegmentDue
	})
	if g.end = sweep.data.First + sweep.done; errors.Is(stop, errSegmentDue) {
		stop = nil
	}
	if g.end == g.first || stop != nil && ctx.Err() == nil {
		return stop
	}
	// A pause too keeps the segment.
	if err := writer.AppendPlaces(context.WithoutCancel(ctx), sweep.data.files, g.first-sweep.data.First); err != nil {
		return err
	}
	if err := cmp.Or(sweep.data.Err(), writer.Commit()); err != nil {
		return err
	}
	if err := s.record(unnamed, g, fit); err != nil {
		return failure{fmt.Errorf("cannot save the checkpoint: %w", err)}
	}
	s.coded, s.fit = s.coded+g.end-g.first, addFits(s.fit, fit)
	return stop
}

// join writes the output that falls to this rank. It is collective.
func (s *segments) join(ctx context.Context) error {
	data := s.data
	path := OutputOf(s.Out, s.Task.Rank)
	if err := s.Barrier(); err != nil || path == "" {
		return err
	}
	row, end := int64(0), data.Total
	if HasRank(s.Out) {
		row, end = data.First, data.First+data.Len()
	}
	found, err := s.list()
	if err != nil {
		return err
	}
	for _, g := range found {
		if g.first == row && row < end {
			s.joined, row = append(s.joined, g), g.end
		}
	}
	if row != end {
		return failure{fmt.Errorf("%s lacks the codes from sample %d on; all ranks must see that folder", s.dir, row)}
	}
	writer, err := ckio.CreateCodes(new(store.Guard).At(path), s.options)
	if err != nil {
		return err
	}
	defer writer.Abort()
	for _, g := range s.joined {
		if err := writer.AppendFile(ctx, s.path(g, ".h5")); ctx.Err() != nil || Failed(err) {
			return cmp.Or(context.Cause(ctx), err)
		} else if err != nil {
			s.remove(g)
			return failure{fmt.Errorf("%w: the same command codes only these samples anew", err)}
		}
	}
	return writer.Commit()
}

// pause words the outcome of a signal. It is collective.
func (s *segments) pause() error {
	sums := []float64{float64(s.coded), truth(s.found > 0)}
	if err := s.Group.Sum(sums); err != nil {
		return err
	}
	if sums[0] == 0 && sums[1] > 0 {
		s.Stopped = failure{fmt.Errorf("%w before this resumed run added any codes, so running it again "+
			"would repeat this for ever; the checkpoint is intact: give the job more time or more ranks", s.Stopped)}
	} else {
		s.Stopped = fmt.Errorf("%w: %w after %s with a checkpoint in %s; run the same command to resume",
			s.Stopped, ErrPaused, words.Counted(int64(sums[0]), "more sample"), s.dir)
	}
	return nil
}
