package restore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store"
)

// joinsTogether is true of a Zarr whose tiles several ranks made. All ranks then write its chunks, and rank 0 leads.
func (r *run) joinsTogether(f *file) bool { return f.shared && raster.IsShared(string(f.Name)) }

// join writes a file's output from its tiles. It is collective if the file joinsTogether.
func (r *run) join(ctx context.Context, f *file) error {
	// Until the ranks have written, no failure is the file's alone: the others would wait for this rank.
	together := r.joinsTogether(f)
	leads, early := !together || r.Task.Rank == 0, func(err error) error { return err }
	in, err := r.reopen(f)
	if err != nil {
		return err
	}
	defer in.close()
	name, made, o := string(f.Name), outputNote{}, r.output(in)
	if o.Warn = r.Warn; together {
		o.Team, early = r.Group, func(err error) error { return cmp.Or(context.Cause(ctx), job.Failure(err)) }
	}
	if made.Findings, err = r.sumFindings(ctx, f); err != nil {
		return early(err)
	}
	spoilt := r.resultType == "auto" && o.Rounds(in.Info, name) && made.Findings.spoiltByRounding(mostShift)
	if spoilt && raster.HoldsFloats(name) {
		o.Type, made.Widened = "float32", true
	}
	carry := spoilt && !made.Widened // what foreseeRounding let pass is not refused now
	if in.reference == nil {         // or else it is not done before it has its PSNR
		made.Stamp = f.stamp
	}
	out := r.Guard.At(r.ledger.Path(name))
	if leads {
		if out, err = r.ledger.At(name, &made); err != nil {
			return early(err)
		}
	}
	o.Source, o.Filled = in.Raster, in.inpaint && !in.staysTransparent()
	writer, err := raster.Create(out.From(f.source), in.Info, o)
	if err != nil {
		return early(err)
	}
	defer writer.Abort()
	if err := r.copyTiles(ctx, f, in, writer, carry); err != nil {
		return early(err)
	}
	if err := writer.Finish(); err != nil {
		return early(err)
	} else if !leads {
		return nil
	}
	if err := r.judge(in, made.Findings); err != nil {
		return errors.Join(err, r.ledger.DropPieces(name))
	}
	if err := writer.Commit(); err != nil {
		return err
	}
	if r.resultType == "same" && !in.Type.IsFloat() && made.Findings.spoiltByRounding(mostShift) {
		r.Warnf("rounding to %s spoils %s, whose picture is faint; <type> auto keeps its fractions", in.Type, out.Path())
	}
	if carry {
		r.Infof("%s is rounded so that its sum is kept, which leaves a fine grain; a .tif keeps the fractions of so faint a picture", out.Path())
	}
	if white := writer.White(); white > 0 {
		r.Infof("%s has %g as white; <white> sets another level", out.Path(), white)
	}
	if in.reference != nil {
		if made.PSNR, err = r.psnr(in, out.Path(), writer.White()); err != nil {
			return err
		}
		made.Stamp = f.stamp
		if err := f.source.Check(); err != nil {
			return err
		}
		if err := r.ledger.Amend(name, made); err != nil {
			return err
		}
	}
	f.finished = true
	atomic.AddInt64(&r.joined, 1)
	return r.ledger.DropPieces(name)
}

func (r *run) sumFindings(ctx context.Context, f *file) (all findings, err error) {
	tiles := r.tilesOf(f)
	err = tiles.Join(ctx, store.Span{End: int64(len(f.costs))}, func(tile store.Span) error {
		var note tileNote
		err := tiles.Note(tile, &note)
		if err == nil {
			all.add(note.Findings)
		}
		return err
	})
	return all, err
}

func (r *run) copyTiles(ctx context.Context, f *file, in *input, writer *raster.Writer, carry bool) error {
	var values []float64
	var unwritten error // is no fault of the tile
	tiles := r.tilesOf(f)
	err := tiles.Join(ctx, store.Span{End: int64(in.tileCount())}, func(tile store.Span) error {
		box := in.tile(int(tile.First))
		if !writer.Wants(box) {
			return nil
		}
		values = slices.Grow(values[:0], box.Size.Cells()*in.Channels)[:box.Size.Cells()*in.Channels]
		err := readTile(tiles, tile, values, in.floatWidth())
		if err == nil && unwritten == nil {
			if carry {
				roundCarrying(values, in.Channels)
			}
			unwritten = writer.Write(box, values)
		}
		return err
	})
	return cmp.Or(unwritten, err)
}
