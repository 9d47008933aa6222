package raster

import (
	"fmt"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/io/store"
)

// IsShared reports whether the ranks of a Team can write an output side by side.
func IsShared(path string) bool { return store.IsFolderName(path) }

// Wants is false of a box that other ranks of the Team write.
func (w *Writer) Wants(b geometry.Box) bool {
	if w.chunks == nil {
		return true
	}
	region, _ := w.region(b)
	return w.chunks.Wants(region)
}

// Finish makes sure that all of this rank's pixels were given, and waits for the Team. Only its rank 0 need then Commit.
func (w *Writer) Finish() error {
	if w.finished {
		return nil
	}
	w.finished = true
	if w.chunks == nil {
		if want := int64(w.to.Frames) * int64(w.to.Size.Cells()); w.tally.pixels != want {
			return fmt.Errorf("%s has %d pixels, but was given %d", w.path, want, w.tally.pixels)
		}
		return nil
	}
	if err := w.chunks.Close(); err != nil {
		return fmt.Errorf("%s: %w", w.path, err)
	} else if w.Team == nil {
		return nil
	}
	sums := []int64{w.tally.pixels, w.tally.transparent, w.tally.clipped, w.tally.missing}
	err := w.Team.SumIntegers(sums)
	w.tally = tally{sums[0], sums[1], sums[2], sums[3]}
	return err
}
