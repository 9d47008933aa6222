package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/io/checkpoint"
	"example.com/cksvd/io/store"
)

// resume checks that the checkpoint is this job's, and finds its segments. It is collective.
func (s *segments) resume(ctx context.Context) error {
	data, mine := s.data, s.data.span()
	s.pieces = segmentsIn(s.Guard, s.saved.dir, s.Pool != "")
	if data.images != nil {
		s.identity["the data"] = fmt.Sprintf("%d patches of dim %d", data.Total, data.Dim())
	} else if err := s.identifyData(ctx, s.identity, data); err != nil {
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
	marks, err := s.markImages(ctx, saved)
	if err == nil && s.maps != nil {
		marks[mapsID], err = s.maps.begin(s.Rank, marks[mapsID])
	}
	if err != nil {
		return err
	}
	s.pieces.Sweep()
	found, err := s.pieces.List()
	if err != nil {
		return err
	}
	var kept []store.Span
	var old int64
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
		if !s.maps.has(g) {
			s.Warnf("<error-maps> lacks the errors of %s; coding its samples again", s.pieces.Path(g))
			s.pieces.Remove(g)
			continue
		}
		if data.images != nil {
			data.images.Recall(note.Broken)
		}
		if !note.Errors {
			old += note.Fit.Samples
		}
		s.fit, s.residue, kept = addFits(s.fit, note.Fit), s.residue+note.Residue, append(kept, g)
	}
	if old > 0 {
		s.Warnf("an earlier release coded %s of the checkpoint, so /error is NaN for those", words.Counted(old, "sample"))
	}
	if err := cmp.Or(s.maps.keep(mine, kept), s.Barrier()); err != nil {
		return err
	}
	if s.earlier, err = s.pieces.List(); err != nil {
		return err
	}
	if err := s.checkCodedRows(ctx); err != nil {
		return err
	}
	if err := s.saved.save(&checkpoint.Checkpoint{Identity: s.identity, Arrays: marks}); err != nil {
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

// A checkpoint has these of its images, as in a store.Mark, and of its maps.
const imagesVersion, imagesContent, mapsID = "images_version", "images_content", "maps_id"

// markImages refuses others than those of a checkpoint, which may be nil. It reads them unless they are the very same files. It is collective.
func (s *segments) markImages(ctx context.Context, saved *checkpoint.Checkpoint) (map[string][]float64, error) {
	c := s.data.images
	if c == nil {
		return nil, nil //nolint:nilnil // shards have no marks
	}
	mark := func(hash uint32) ([]float64, error) {
		sum, err := s.sumHashes(hash * uint32(truth(c.Group.Rank() == 0)))
		return []float64{float64(sum)}, err
	}
	version, err := mark(c.Version)
	if err != nil {
		return nil, err
	} else if saved != nil && slices.Equal(saved.Arrays[imagesVersion], version) {
		return saved.Arrays, nil
	}
	hash, err := c.Content(ctx)
	if err != nil {
		return nil, err
	}
	content, err := mark(hash)
	if err != nil || saved == nil {
		return map[string][]float64{imagesVersion: version, imagesContent: content}, err
	}
	if saved.Arrays[imagesVersion] = version; !slices.Equal(saved.Arrays[imagesContent], content) {
		err = s.saved.refusal("the data was changed: the images have other names or contents")
	}
	return saved.Arrays, err
}

// checkCodedRows is for a corpus too large to be read for its identity. Each segment then has the digest of its rows,
// taken as they were coded. They are read again only if the files are not the very same as then. It is collective.
func (s *segments) checkCodedRows(ctx context.Context) error {
	if s.data.values() <= mostDigested || s.data.images != nil {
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
	sums := []float64{float64(s.coded), truth(s.saved.found > 0), 0}
	if s.maps != nil {
		sums[2] = float64(s.maps.written.Load())
	}
	if err := s.Group.Sum(sums); err != nil {
		return err
	}
	if sums[0]+sums[2] == 0 && sums[1] > 0 {
		s.Stopped = failure{fmt.Errorf("%w before this resumed run added any codes, so running it again "+
			"would repeat this for ever; the checkpoint is intact: give the job more time or more ranks", s.Stopped)}
	} else {
		s.Stopped = fmt.Errorf("%w: %w after %s with a checkpoint in %s; run the same command to resume",
			s.Stopped, ErrPaused, words.Counted(int64(sums[0]), "more sample"), s.saved.dir)
	}
	return nil
}
