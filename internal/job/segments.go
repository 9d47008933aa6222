package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"time"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/store"
)

// errSegmentDue ends a segment.
var errSegmentDue = errors.New("a segment is due")

// segments is one rank's part in writing codes. Those that cannot go straight into the output, since another rank
// writes that or they must outlive a pause, go to pieces: whole codes files, each for a run of the corpus's rows.
type segments struct {
	*Encoding
	*Rank
	saved   *checkpoints // nil without any
	data    *corpus
	pieces  store.Pieces
	earlier []store.Span // found at the start, in order
	joined  []store.Span // into this rank's output
	fit     engine.Fit   // of the segments that begin in this rank's rows
	residue uint32       // of the same
	version uint32       // of all ranks' inputs, if segments need digests
	coded   int64        // rows that this run has added
}

// A segmentNote is kept with a segment.
type segmentNote struct {
	Fit engine.Fit `json:"fit"`
	rowHashes
	Version uint32 `json:"version,omitempty"` // of the inputs, if there is a Digest
	Errors  bool   `json:"errors,omitempty"`  // it has those of its samples, which earlier releases did not keep
	Broken  []int  `json:"broken,omitempty"`  // the images that could not be read so far
}

func segmentsIn(guard *store.Guard, dir string, pooled bool) store.Pieces {
	if pooled {
		return guard.Pieces(dir, "pooled", ".gz")
	}
	return guard.Pieces(dir, "codes", ".h5")
}

// write is Work with an Out.
func (e *Encoding) write(ctx context.Context, r *Rank) (err error) {
	s := &segments{Encoding: e, Rank: r}
	if e.Checkpoint != "" {
		if s.saved, err = r.openCheckpoints(e.Checkpoint, HasRank(e.Out)); err != nil {
			return err
		}
	}
	if s.saved == nil {
		r.releases = append(r.releases, s.maps.end)
	}
	switch err := r.Settle(s.run(ctx)); {
	case err != nil || r.Stopped != nil && s.saved == nil:
		return err
	case r.Stopped != nil:
		return s.pause()
	case s.saved != nil: // the checkpoint is as large as the output
		s.pieces.Remove(s.joined...)
		s.maps.end()
		_ = s.saved.store.Clear() // the codes are safe
	}
	return e.summarise(r, s.data, s.fit)
}

// run is the part that a signal may interrupt anywhere. It is collective.
func (s *segments) run(ctx context.Context) (err error) {
	if s.data, err = s.openData(ctx, s.Rank); err != nil {
		return err
	}
	if s.saved != nil {
		err = s.resume(ctx)
	} else {
		err = s.shareFolders()
	}
	if err != nil {
		return err
	}
	sweep, err := s.beginSweep(ctx, s.data, s.encoder)
	if err != nil {
		return err
	}
	defer sweep.end()
	sweep.digests = s.version != 0
	path, left := OutputOf(s.Out, s.Task.Rank), store.Span{End: s.data.Total}
	if HasRank(s.Out) {
		left = s.data.span()
	}
	if path == "" || s.saved != nil {
		if err := s.fillGaps(ctx, sweep); err != nil {
			return err
		}
	}
	if path == "" {
		_, err := s.confirm(ctx)
		return err
	}
	output, err := s.create(s.Guard.At(path), left)
	if err != nil {
		return err
	}
	defer output.Abort()
	if s.saved == nil {
		if s.fit, err = s.code(ctx, sweep, s.data.Len(), output); err != nil {
			return err
		}
		left.First, s.residue = left.First+s.data.Len(), sweep.seen.Residue
	}
	all, err := s.confirm(ctx)
	if err != nil {
		return err
	}
	if err := s.join(ctx, left, output); err != nil {
		return err
	}
	var part ckio.Part
	if rows, checksum := output.Contents(); HasRank(s.Out) {
		if part, err = s.Part(checksum, rows); err != nil {
			return err
		}
		if err := s.agreeOnMeans(output, rmse(all)); err != nil {
			return err
		}
	}
	output.Conclude(rmse(all), part)
	return output.Commit()
}

// confirm waits until all ranks have coded their samples and drawn their maps, and gives the fit of them all.
func (s *segments) confirm(ctx context.Context) (engine.Fit, error) {
	all, err := s.confirmSweep(ctx, s.data, s.fit, s.residue)
	if err != nil || s.maps == nil {
		return all, err
	}
	if err := s.maps.draw(ctx, s.data); err != nil {
		return all, err
	}
	return all, s.countImages(s.data) // one may have gone meanwhile
}

// shareFolders makes hidden ones for what the ranks hand each other. It is collective.
func (s *segments) shareFolders() (err error) {
	if s.maps != nil {
		_, err = s.maps.begin(s.Rank, nil)
	}
	if err != nil || s.Task.Size == 1 || HasRank(s.Out) {
		return err
	}
	id := []float64{float64(rand.Uint32())} // not from the seed: two jobs in one folder must draw different names
	if err := s.Group.Max(id); err != nil {
		return err
	}
	work, err := s.Guard.Work(s.Out, uint32(id[0]), true)
	s.pieces = segmentsIn(s.Guard, work.Dir, s.Pool != "")
	return err
}

func (s *segments) codesOptions(rows store.Span) ckio.CodesOptions {
	d, options := s.dictionary, s.segmentOptions()
	options.Config, _ = json.Marshal(d.inheritance) // its numbers are finite
	options.Compression, options.Dictionary, options.Samples = s.Compression, d.model.Digest(), rows.End-rows.First
	options.Inputs = s.inputs()
	return options
}

// segmentOptions hold once the data is open, which alone can tell whether means are removed.
func (s *segments) segmentOptions() ckio.CodesOptions {
	d := s.dictionary
	return ckio.CodesOptions{Atoms: d.model.Atoms, Float64: d.Precision == "f64", Mean: d.Center, Skips: d.Missing == "skip", Threads: s.Threads}
}

// fillGaps adds segments for this rank's rows that have none.
func (s *segments) fillGaps(ctx context.Context, sweep *sweep) error {
	mine := s.data.span()
	for _, next := range append(s.earlier, store.Span{First: mine.End, End: mine.End}) {
		for end := min(next.First, mine.End) - mine.First; sweep.done < end; {
			if err := s.add(ctx, sweep, end); err != nil {
				return err
			}
		}
		if skipped := min(next.End, mine.End) - mine.First - sweep.done; skipped > 0 {
			sweep.skip(skipped)
		}
	}
	return nil
}

func (s *segments) add(ctx context.Context, sweep *sweep, end int64) error {
	span, note := store.Span{First: s.data.First + sweep.done}, segmentNote{Version: s.version, Errors: true}
	piece, err := s.pieces.Add(&span, &note)
	if err != nil {
		return err
	}
	writer, err := s.createSegment(piece)
	if err != nil {
		return failure{err}
	}
	defer writer.Abort()
	note.Fit, err = s.code(ctx, sweep, end, writer)
	note.rowHashes, sweep.seen = sweep.seen, rowHashes{}
	if span.End = s.data.First + sweep.done; err != nil || span.End == span.First {
		return cmp.Or(err, context.Cause(ctx))
	}
	if s.data.images != nil {
		note.Broken = s.data.images.Broken()
	}
	if err := writer.Commit(); err != nil {
		return err
	}
	s.coded, s.fit, s.residue = s.coded+span.End-span.First, addFits(s.fit, note.Fit), s.residue+note.Residue
	return context.Cause(ctx)
}

// code fills a file with the codes up to the row end. For a checkpoint it stops sooner,
// and without an error, after CheckpointEvery or at a pause.
func (s *segments) code(ctx context.Context, sweep *sweep, end int64, writer segment) (engine.Fit, error) {
	first, due := sweep.done, time.Now().Add(s.CheckpointEvery)
	errs, err := s.maps.add(s.data.First + first)
	if err != nil {
		return engine.Fit{}, err
	}
	defer errs.abort()
	fit, err := sweep.codeUpTo(ctx, end, func(codes *engine.Codes, pieces []images.Piece) error {
		errs.take(codes, s.data.First+sweep.done)
		if err := writer.take(codes, pieces); err != nil || s.saved == nil || time.Now().Before(due) {
			return err
		}
		return errSegmentDue
	})
	if s.saved != nil && (errors.Is(err, errSegmentDue) || ctx.Err() != nil) {
		err = nil
	}
	if err != nil {
		return fit, err
	}
	if s.saved != nil {
		ctx = context.WithoutCancel(ctx)
	}
	if codes, ok := writer.(codesFile); ok {
		err = codes.AppendPlaces(ctx, s.data.files, first)
	}
	return fit, cmp.Or(s.data.Err(), err, errs.commit(s.data.First+sweep.done))
}

func (s *segments) join(ctx context.Context, rows store.Span, output output) error {
	if rows.First == rows.End {
		return nil
	}
	return s.pieces.Join(ctx, rows, func(g store.Span) error {
		s.joined = append(s.joined, g)
		if s.saved == nil {
			defer s.pieces.Remove(g) // at once, so that the disk need not hold the codes twice
		}
		return output.AppendFile(ctx, s.pieces.Path(g))
	})
}
