package restore

import (
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/store"
)

// A tileNote is kept with a finished tile, which is its values as little-endian floats.
type tileNote struct {
	Findings findings `json:"findings"`
	Checksum uint32   `json:"crc32"`
}

// An outputNote says what an output was made from, and what was found on the way.
type outputNote struct {
	Stamp    string   `json:"stamp"`
	Findings findings `json:"findings"`
	Widened  bool     `json:"widened,omitempty"` // to float32, unasked
	PSNR     *float64 `json:"psnr"`              // nil if it is infinite or not asked for
}

func (r *run) tilesOf(f *file) store.Pieces { return r.ledger.Pieces(string(f.Name), f.stamp) }

// keepTile stores floats of a width in bytes.
func (r *run) keepTile(f *file, i int, found findings, values []float64, width int) error {
	note := tileNote{Findings: found}
	piece, err := r.tilesOf(f).Add(&store.Span{First: int64(i), End: int64(i) + 1}, &note)
	if err != nil {
		return err
	}
	return job.Failure(piece.From(f.source).Write(func(w io.Writer) error {
		narrow := make([]float32, 1<<13)
		for run := range slices.Chunk(values, len(narrow)) {
			raw := wire.View[byte](run)
			if width == 4 {
				raw = wire.View[byte](cast.Slice(narrow, run))
			}
			note.Checksum = crc32.Update(note.Checksum, crc32.IEEETable, raw)
			_, _ = w.Write(raw) // Write reports the first error
		}
		return nil
	}))
}

// readTile fills values.
func readTile(tiles store.Pieces, tile store.Span, values []float64, width int) error {
	var note tileNote
	if err := tiles.Note(tile, &note); err != nil {
		return err
	}
	content, err := os.ReadFile(tiles.Path(tile))
	if err != nil || len(content) != width*len(values) || crc32.ChecksumIEEE(content) != note.Checksum {
		return fmt.Errorf("the finished tile %s is damaged", tiles.Path(tile))
	}
	if width == 4 {
		cast.Slice(values, wire.View[float32](content))
	} else {
		copy(wire.View[byte](values), content)
	}
	return nil
}
