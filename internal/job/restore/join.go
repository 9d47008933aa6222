package restore

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store"
)

// join writes a file's output from its tiles. In a folder the output takes its name
// last, after its record, so that an output that is there is never done again.
func (r *run) join(ctx context.Context, f *file) error {
	in, err := r.open(f.entry)
	if err != nil {
		return err
	}
	defer in.close()
	out, path := string(f.Out), string(f.Out)
	if r.toFolder {
		path = filepath.Join(r.state.tilesOf(f.entry), filepath.Base(out))
	}
	writer, err := raster.Create(new(store.Guard).At(path), in.Info, raster.Output{
		White: r.White, Alpha: in.Raster, Filled: in.inpaint && in.mask == nil,
		Warn: func(loss string) { r.Warnf("%s", strings.ReplaceAll(loss, path, out)) },
	})
	if err != nil {
		return err
	}
	defer writer.Abort()
	made := record{Stamp: f.Stamp}
	if made.Findings, err = r.copyTiles(ctx, f, in, writer); err != nil {
		return err
	}
	if err := r.judge(in, made.Findings); err != nil {
		return errors.Join(err, r.state.dropTiles(f.entry))
	}
	if err := writer.Commit(); err != nil {
		return err
	}
	if white := writer.White(); white > 0 {
		r.Infof("%s has %g as white; <white> sets another level", out, white)
	}
	if in.reference != nil {
		if made.PSNR, err = r.psnr(in, path, writer.White()); err != nil {
			return err
		}
	}
	if r.toFolder {
		if made.Checksum, err = checksum(path); err != nil {
			return job.Failure(err)
		}
	}
	if err := r.state.keepRecord(f.entry, made); err != nil {
		return err
	}
	if r.toFolder {
		if err := moveInto(out, path); err != nil {
			return err
		}
	}
	f.finished = true
	atomic.AddInt64(&r.joined, 1)
	return r.state.dropTiles(f.entry)
}

func (r *run) copyTiles(ctx context.Context, f *file, in *input, writer *raster.Writer) (all findings, err error) {
	refresh(r.state.tilesOf(f.entry))
	var values []float64
	for i := range in.tileCount() {
		if err := interrupted(ctx); err != nil {
			return all, err
		}
		box := in.tile(i)
		values = slices.Grow(values[:0], box.Size.Cells()*in.Channels)[:box.Size.Cells()*in.Channels]
		found, err := r.state.readTile(f.entry, i, values, in.floatWidth())
		if err != nil {
			return all, err
		}
		if err := writer.Write(box, values); err != nil {
			return all, err
		}
		all.add(found)
	}
	return all, nil
}

func moveInto(out, from string) error {
	if err := os.MkdirAll(filepath.Dir(out), 0o777); err != nil {
		return err
	}
	if old, err := os.Stat(out); err == nil {
		_ = os.Chmod(from, old.Mode().Perm()) // a private result stays private, where modes exist
	}
	return os.Rename(from, out)
}
