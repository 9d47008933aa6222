package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/checkpoint"
	"example.com/cksvd/io/store"
)

// resume checks that the checkpoint is this job's, and finds its segments. It is collective.
func (s *segments) resume(ctx context.Context) error {
	data, mine := s.data, s.data.span()
	s.pieces = segmentsIn(s.Guard, s.saved.dir)
	if err := s.identifyData(ctx, s.identity, data); err != nil {
		return err
	}
	if HasRank(s.Out) { // each rank joins its own segments
		s.identity["the number of ranks"] = fmt.Sprint(s.Task.Size)
		s.identity["this rank's share of the data"] = fmt.Sprintf("%s from row %d", words.Counted(data.Len(), "sample"), data.First)
	}
	saved, err := s.saved.choose(!HasRank(s.Out), s.identity)
	if err != nil {
		return err
	}
	if !HasRank(s.Out) && !s.saved.store.IsHeld() { // as rank 0 does by now
		return setting.Errorf("rank %d does not see rank 0's <checkpoint> folder %s; choose a shared one, or put {rank} in <out>", s.Task.Rank, s.saved.dir)
	}
	s.pieces.Sweep()
	found, err := s.pieces.List()
	if err != nil {
		return err
	}
	for _, g := range found {
		if g.First < mine.First || g.First >= mine.End {
			continue
		}
		var note segmentNote
		if err := s.pieces.Note(g, &note); err != nil || saved == nil {
			s.Warnf("checkpoint %v; coding its samples again", cmp.Or(err, errors.New(s.pieces.Path(g)+" is damaged (its settings are lost)")))
			s.pieces.Remove(g)
			continue
		}
		s.fit, s.residue = addFits(s.fit, note.Fit), s.residue+note.Residue
	}
	if err := s.Barrier(); err != nil {
		return err
	}
	if s.earlier, err = s.pieces.List(); err != nil {
		return err
	}
	if err := s.checkCodedRows(ctx); err != nil {
		return err
	}
	if err := s.saved.save(&checkpoint.Checkpoint{Identity: s.identity}); err != nil {
		return err
	}
	// No rank adds a segment before all have their lists.
	all, err := s.sumFits(s.fit)
	if err != nil {
		return err
	}
	if saved != nil {
		s.Infof("resuming with %d of %s coded, in %s", all.Samples, words.Counted(data.Total, "sample"), s.saved.dir)
	}
	return nil
}

// checkCodedRows is for a corpus too large to be read for its identity. Each segment then has the digest of its rows,
// taken as they were coded. They are read again only if the files are not the very same as then. It is collective.
func (s *segments) checkCodedRows(ctx context.Context) error {
	if s.data.values() <= mostDigested {
		return nil
	}
	version, err := s.sumHashes(s.Guard.Version())
	if err != nil {
		return err
	}
	s.version = max(version, 1)
	var doubtful []store.Span
	var noted uint32
	mine := s.data.span()
	for _, g := range s.earlier {
		var note segmentNote
		if g.End <= mine.First || g.First >= mine.End || s.pieces.Note(g, &note) != nil || note.Version == 0 || note.Version == s.version {
			continue
		}
		if doubtful = append(doubtful, g); g.First >= mine.First {
			noted += note.Digest
		}
	}
	found, err := s.digest(ctx, s.data, s.data.digestBytes, doubtful)
	if err == nil {
		noted, err = s.sumHashes(noted)
	}
	if err == nil && found != noted {
		return s.saved.refusal("the data was changed in rows that have been coded")
	}
	return err
}

// pause words the outcome of a signal. It is collective.
func (s *segments) pause() error {
	sums := []float64{float64(s.coded), truth(s.saved.found > 0)}
	if err := s.Group.Sum(sums); err != nil {
		return err
	}
	if sums[0] == 0 && sums[1] > 0 {
		s.Stopped = failure{fmt.Errorf("%w before this resumed run added any codes, so running it again "+
			"would repeat this for ever; the checkpoint is intact: give the job more time or more ranks", s.Stopped)}
	} else {
		s.Stopped = fmt.Errorf("%w: %w after %s with a checkpoint in %s; run the same command to resume",
			s.Stopped, ErrPaused, words.Counted(int64(sums[0]), "more sample"), s.saved.dir)
	}
	return nil
}
