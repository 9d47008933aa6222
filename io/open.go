package io

import (
	"context"
	"fmt"
	"log/slog"
	"math/bits"

	"example.com/cksvd/io/internal/array"
	"example.com/cksvd/io/internal/disk"
)

// maxDim is the longest sample that is read.
const maxDim = 1 << 16

// Options says how to read a corpus, and which part of it.
type Options struct {
	Dataset   string // empty: /Y, or the only plausible matrix
	Transpose bool   // samples are columns, or the last axis of a stack
	Scratch   string // the folder for what cannot be mapped; empty: the temporary folder
	Threads   int    // for unpacking

	// Rank takes file Rank if there are as many files as Ranks, and otherwise an equal share of the rows.
	Rank, Ranks int
	// Own says that the files are this rank's alone, as List reports. It takes all their rows, which may be none.
	Own bool
}

// share is the part of one shard that a rank reads.
type share struct {
	matrix   *array.Matrix
	first, n int64
}

// OpenCorpus opens one rank's rows of the concatenated shards. It maps what it can and unpacks
// the rest, and refuses cells that are marked as missing. It does not look for NaN or Inf.
func OpenCorpus(ctx context.Context, paths []string, options Options) (*Corpus, error) {
	if len(paths) == 0 {
		return nil, errNoShards
	}
	shares, sample, err := divide(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	c := &Corpus{dim: int(sample.Dim()), patch: patchOf(sample)}
	if err = c.load(ctx, shares, options); err == nil {
		err = c.refuseMissing(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// refuseMissing reads the parts that can have missing cells, which later would pass for numbers.
func (c *Corpus) refuseMissing(ctx context.Context) error {
	for _, part := range c.parts {
		if !part.Matrix.Meaning.MayLack() {
			continue
		}
		var tally array.Tally
		if err := tally.Add(ctx, part); err != nil {
			return err
		}
		if err := tally.MissingError(); err != nil {
			return err
		}
	}
	return nil
}

// divide returns this rank's shares, and the first shard with samples, which all others must match.
func divide(ctx context.Context, paths []string, options Options) (shares []share, sample *array.Matrix, err error) {
	rank, ranks := int64(options.Rank), int64(max(1, options.Ranks))
	if options.Own {
		rank, ranks = 0, 1
	}
	byFile := int64(len(paths)) == ranks && ranks > 1
	var total int64
	for i, path := range paths {
		mine := !byFile || int64(i) == rank
		if !mine && total > 0 { // so that a thousand ranks do not each open a thousand files
			continue
		}
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		}
		m, err := findMatrix(path, options)
		if err != nil {
			return nil, nil, err
		}
		if sample == nil || total == 0 && m.Rows > 0 {
			sample = m
		}
		if m.Rows > 0 && m.Dim() != sample.Dim() {
			return nil, nil, dimsDiffer(sample, m)
		}
		if total += m.Rows; mine {
			shares = append(shares, share{m, 0, m.Rows})
		}
	}
	switch {
	case total == 0 && !options.Own && len(paths) == 1:
		return nil, nil, fmt.Errorf("%s: no samples: it is %s", sample.Name(), array.FormatShape(sample.Shape))
	case total == 0 && !options.Own:
		return nil, nil, fmt.Errorf("no samples: %s and the other %d shards are empty", paths[0], len(paths)-1)
	case byFile:
		return shares, sample, nil
	}
	if doubt := doubtOrientation(total, sample.Dim(), options); doubt != "" && options.Rank == 0 {
		slog.Warn(sample.Name() + ": " + doubt)
	}
	return cut(shares, portion(total, rank, ranks), portion(total, rank+1, ranks)), sample, nil
}

// portion is ⌊total·i/n⌋ without overflow.
func portion(total, i, n int64) int64 {
	high, low := bits.Mul64(uint64(total), uint64(i))
	quotient, _ := bits.Div64(high, low, uint64(n))
	return int64(quotient)
}

// cut narrows whole shards to the corpus rows from begin up to end.
func cut(shares []share, begin, end int64) []share {
	for i, s := range shares {
		shares[i].first = min(max(begin, 0), s.n)
		shares[i].n = min(max(end, 0), s.n) - shares[i].first
		begin, end = begin-s.n, end-s.n
	}
	return shares
}

func findMatrix(path string, options Options) (*array.Matrix, error) {
	a, err := array.Find(path, options.Dataset)
	if err != nil {
		return nil, err
	}
	if err := checkVersion(path, a.Version); err != nil {
		return nil, err
	}
	if len(a.Shape) < 2 && a.Cells() > 0 {
		return nil, fmt.Errorf("%s is not a matrix (its shape is %s); save it as samples x dim", a.Name(), array.FormatShape(a.Shape))
	}
	m := a.Matrix(options.Transpose)
	switch {
	case m.Rows > 0 && m.Dim() == 0:
		return nil, fmt.Errorf("%s is %s, so its samples have no values; %s", a.Name(), array.FormatShape(a.Shape), transposeHint(options))
	case m.Rows > 0 && m.Dim() > maxDim:
		return nil, fmt.Errorf("%s is %s, so dim is %d, over the limit of %d; %s", a.Name(), array.FormatShape(a.Shape), m.Dim(), maxDim, transposeHint(options))
	}
	return m, nil
}

// doubtOrientation has a hint for a matrix that looks transposed.
func doubtOrientation(samples, dim int64, options Options) string {
	if samples < 2 || samples >= dim {
		return ""
	}
	return fmt.Sprintf("only %d samples of dim %d; %s", samples, dim, transposeHint(options))
}

func transposeHint(options Options) string {
	if options.Transpose {
		return "if samples are rows, leave out --transpose"
	}
	return "if samples are columns, add --transpose"
}

func dimsDiffer(a, b *array.Matrix) error {
	remedy := "all shards need the same"
	if a.Rows == b.Rows || a.Dim() == b.Rows || a.Rows == b.Dim() {
		remedy += ", and the same orientation (--transpose takes samples as columns)"
	}
	return fmt.Errorf("shards differ in dim: %s has %d but %s has %d; %s", a.Path, a.Dim(), b.Path, b.Dim(), remedy)
}

// load maps or unpacks the shares. All that is unpacked goes into one scratch file.
func (c *Corpus) load(ctx context.Context, shares []share, options Options) (err error) {
	const alignment = 64
	var pieces []array.Piece
	for _, s := range shares {
		pieces = append(pieces, s.matrix.Pieces(s.first, s.n)...)
	}
	offsets := make([]int64, len(pieces)+1)
	for i, piece := range pieces {
		offsets[i+1] = offsets[i] + (piece.ScratchBytes()+alignment-1)/alignment*alignment
	}
	if c.scratch, err = disk.NewScratch(options.Scratch, offsets[len(pieces)]); err != nil {
		return err
	}
	for i, piece := range pieces {
		part, err := piece.Open(ctx, array.Target{
			Bytes:   c.scratch.Bytes[offsets[i]:offsets[i+1]],
			Put:     func(run []byte, offset int64) error { return c.scratch.Put(run, offsets[i]+offset) },
			Scratch: options.Scratch,
		}, options.Threads)
		if err != nil {
			return err
		}
		c.ends = append(c.ends, c.Len()+part.Len)
		c.parts = append(c.parts, part)
	}
	return nil
}
