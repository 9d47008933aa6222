package array

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/number"
)

// Tally sums up the values of one matrix.
type Tally struct {
	Usable             int64
	Sum, Least, Most   float64 // of the usable values, unpacked
	StoredSum          float64 // of all finite values, as they lie in the file
	Missing, NonFinite int64
	ZeroSamples        int64

	matrix                           *Matrix
	firstMissing, firstNaN, firstInf string
}

// Add reads rows once and counts them in.
func (t *Tally) Add(ctx context.Context, r *Rows) error {
	const runBytes = 4 << 20
	t.matrix = r.Matrix
	stored := make([]float64, r.dim)
	run := max(1, runBytes/r.rowBytes)
	for first := int64(0); first < r.Len && r.Err() == nil; first += run {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if r.mapping != nil {
			r.Prefetch(first, min(2*run, r.Len-first))
		} else if r.bands != nil {
			r.Populate(first, min(run, r.Len-first))
		}
		sum, storedSum := t.Sum, t.StoredSum // partial sums keep rounding small over billions of values
		t.Sum, t.StoredSum = 0, 0
		for row, rows := range r.Stored(first, min(run, r.Len-first)) {
			for raw := range slices.Chunk(rows, int(r.rowBytes)) {
				number.Convert(stored, raw, r.held)
				t.addSample(r.First+row, stored)
				row++
			}
		}
		t.Sum, t.StoredSum = t.Sum+sum, t.StoredSum+storedSum
	}
	return r.Err()
}

func (t *Tally) addSample(row int64, stored []float64) {
	m := &t.matrix.Meaning
	mayLack := m.MayLack()
	blank := mayLack && !slices.ContainsFunc(stored, func(v float64) bool { return v != m.Blank })
	if !slices.ContainsFunc(stored, func(v float64) bool { return v != 0 }) {
		t.ZeroSamples++
	}
	var sum, storedSum float64
	for feature, s := range stored {
		if s-s == 0 {
			storedSum += m.asSigned(s)
		}
		switch v := s*m.Scale + m.Offset; {
		case blank || mayLack && m.lacks(s):
			if t.Missing++; t.Missing == 1 {
				t.firstMissing = place(row, feature)
			}
		case v-v != 0:
			if t.NonFinite++; v == v && t.firstInf == "" {
				t.firstInf = place(row, feature)
			} else if v != v && t.firstNaN == "" {
				t.firstNaN = place(row, feature)
			}
		default:
			sum += v
			if t.Usable++; v < t.Least || t.Usable == 1 {
				t.Least = v
			}
			if v > t.Most || t.Usable == 1 {
				t.Most = v
			}
		}
	}
	t.Sum, t.StoredSum = t.Sum+sum, t.StoredSum+storedSum
}

func place(row int64, feature int) string {
	return fmt.Sprintf("sample %d, feature %d (from 0)", row, feature)
}

// InfError names the first infinite value, if there was one.
func (t *Tally) InfError() error {
	if t.firstInf == "" {
		return nil
	}
	return fmt.Errorf("%s: Inf at %s; replace such values or leave those samples out", t.matrix.Name(), t.firstInf)
}

// NaNError names the first NaN, if there was one.
func (t *Tally) NaNError(remedy error) error {
	if t.firstNaN == "" {
		return nil
	}
	return fmt.Errorf("%s: NaN at %s; %w", t.matrix.Name(), t.firstNaN, remedy)
}

// MissingError names the first cell that is marked as missing, if there was one.
func (t *Tally) MissingError(remedy error) error {
	if t.Missing == 0 {
		return nil
	}
	return fmt.Errorf("%s: %d cells are missing (by %s), the first at %s; %w",
		t.matrix.Name(), t.Missing, strings.Join(t.matrix.Meaning.Declarations, ", "), t.firstMissing, remedy)
}

// Survey tallies a whole matrix. What must be unpacked passes through a window of scratch space.
func (m *Matrix) Survey(ctx context.Context, scratchDir string, threads int) (*Tally, error) {
	const windowBytes = 64 << 20
	t, cache := new(Tally), NewCache(threads, 0)
	defer cache.Close()
	for _, piece := range m.Pieces(0, m.Rows) {
		if cache.Suits(piece) {
			rows := cache.Open(piece)
			err := t.Add(ctx, rows)
			if rows.Close(); err != nil {
				return nil, err
			}
			continue
		}
		side := piece.source.tileRows()
		window := max(1, windowBytes/m.RowBytes()/side) * side
		for first := int64(0); first < piece.n; first += window {
			for _, part := range piece.cut(first, first+window) {
				if err := t.addPiece(ctx, part, scratchDir, threads); err != nil {
					return nil, err
				}
			}
		}
	}
	return t, nil
}

func (t *Tally) addPiece(ctx context.Context, piece Piece, scratchDir string, threads int) error {
	scratch, err := disk.NewScratch(scratchDir, piece.ScratchBytes())
	if err != nil {
		return err
	}
	defer scratch.Close()
	rows, err := piece.Open(ctx, Target{Bytes: scratch.Bytes, Put: scratch.Put, Scratch: scratchDir}, threads)
	if err != nil {
		return err
	}
	defer rows.Close()
	return t.Add(ctx, rows)
}
