package io

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/store"
)

// maxDim is the longest sample that is read.
const maxDim = 1 << 16

// Options says how to read a corpus, and which part of it.
type Options struct {
	Dataset   string // empty: /Y, or the only plausible matrix
	Transpose bool   // samples are columns, or the last axis of a stack
	LastAxis  bool   // every vector along the last axis is a sample; with Transpose, along the first
	Scratch   string // the folder for what cannot be read in place; empty: the temporary folder
	Threads   int    // for decoding
	// MayKeep is the memory for what Keep is told of. It is 0 if the rows are read in order, and not drawn from anywhere.
	MayKeep int64

	Guard *store.Guard // if set, it watches every file that is opened

	// KeepMissing gives NaN for the cells that a file marks as missing, which are otherwise refused.
	KeepMissing bool
	// Centered says that the caller removes each sample's mean, so shards need not agree in that.
	Centered bool

	// Rank takes file Rank if there are as many files as Ranks, and otherwise an equal share of the rows.
	Rank, Ranks int
	// Own says that the files are this rank's alone, as List reports. It takes all their rows, which may be none.
	Own bool
}

// Team is how a rank that opens a corpus speaks to the others and to the user.
type Team struct {
	// Broadcast gives every rank the bytes of rank 0. Without it, the ranks are separate sites, and each opens every shard.
	Broadcast func([]byte) ([]byte, error)
	// Warn defaults to slog.Warn.
	Warn func(error)
}

// missingRemedy is for the commands that have that setting.
var missingRemedy = setting.Errorf("add <missing=mask> to fit the cells that are there, or <missing=skip> to leave those samples out")

// OpenCorpus opens one rank's rows of the concatenated shards. It reads in place what it can and unpacks
// the rest, and refuses cells that are marked as missing. It does not look for NaN or Inf.
func OpenCorpus(ctx context.Context, paths []string, options Options) (*Corpus, error) {
	if len(paths) == 0 {
		return nil, errNoShards
	}
	l := &Listing{Own: options.Own, arguments: []argument{{paths: paths, named: true}}}
	return l.Open(ctx, options, Team{})
}

// Open is OpenCorpus for the listing's shards. With a Broadcast, all ranks must call it.
func (l *Listing) Open(ctx context.Context, options Options, team Team) (*Corpus, error) {
	if options.Own = l.Own; team.Warn == nil {
		team.Warn = func(warning error) { slog.Warn(warning.Error()) }
	}
	if options.Rank == 0 || l.Own {
		for _, warning := range l.Warnings {
			team.Warn(errors.New(warning))
		}
	}
	if l.Own && team.Broadcast != nil {
		if err := l.checkLeftOut(options.Rank, max(options.Ranks, 1)); err != nil {
			return nil, err
		}
	}
	d := &division{Options: options, Team: team}
	shares, err := d.divide(ctx, l)
	if err != nil {
		return nil, err
	}
	var pieces []array.Piece
	for _, s := range shares {
		m, err := d.matrix(s.path, false)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, m.Pieces(s.first, s.n)...)
	}
	c := &Corpus{dim: int(d.sample.Dim()), paths: d.paths, kind: d.kind, cache: array.NewCache(options.Threads, options.MayKeep)}
	if err = c.load(ctx, pieces, options); err == nil {
		err = c.findMissing(ctx, options.KeepMissing)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// findMissing reads the parts that can have missing cells, which later would pass for numbers.
// Parts that have none stay as fast to read as any. Chunks are not all decoded for that: in a large corpus of them
// such cells are NaN, which the engine refuses where it meets one.
func (c *Corpus) findMissing(ctx context.Context, keep bool) error {
	const mostDecoded = 1 << 24
	for _, part := range c.parts {
		if !part.Matrix.Meaning.MayLack() {
			continue
		} else if c.decodes && c.Len()*int64(c.dim) > mostDecoded {
			part.Mask()
			continue
		}
		var tally array.Tally
		if err := tally.Add(ctx, part); err != nil {
			return err
		}
		if err := tally.MissingError(missingRemedy); err != nil && !keep {
			return err
		} else if err != nil {
			part.Mask()
		}
	}
	return nil
}

// findMatrix takes a vector for one sample only among other shards: alone, it is more likely a signal or labels.
func findMatrix(path string, options Options, amongOthers bool) (*array.Matrix, error) {
	if err := options.Guard.Watch(path); err != nil {
		return nil, err
	}
	a, err := input.Open(path, options.Dataset)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(options.Guard.Watch(a.Files...), checkVersion(path, a.Version)); err != nil {
		return nil, err
	}
	var m *array.Matrix
	switch vector := len(a.Shape) == 1 && a.Cells() > 0; {
	case len(a.Shape) == 0:
		return nil, fmt.Errorf("%s is not a matrix but a single value; save the samples as samples x dim", a.Name())
	case vector && !options.LastAxis && !amongOthers:
		return nil, setting.Errorf("%s is not a matrix but a vector of %d; add <last-axis> if it is one sample, or cut a signal into windows with patches <size> N,", a.Name(), a.Cells())
	case vector || options.LastAxis && len(a.Shape) > 1:
		m = a.Vectors(options.Transpose)
	default:
		m = a.Matrix(options.Transpose)
	}
	switch {
	case m.Rows > 0 && m.Dim() == 0:
		return nil, fmt.Errorf("%s is %s, so its samples have no values; %w", a.Name(), array.FormatShape(a.Shape), axisHint(a, options))
	case m.Rows > 0 && m.Dim() > maxDim:
		return nil, fmt.Errorf("%s is %s, so dim is %d, over the limit of %d; %w", a.Name(), array.FormatShape(a.Shape), m.Dim(), maxDim, axisHint(a, options))
	}
	return m, nil
}

// doubtOrientation has a hint for a corpus that looks transposed.
func doubtOrientation(samples int64, m *array.Matrix, options Options) error {
	if samples < 2 || samples >= m.Dim() || len(m.Shape) == 1 {
		return nil
	}
	return fmt.Errorf("%s: only %d samples of dim %d; %w", m.Name(), samples, m.Dim(), axisHint(m.Array, options))
}

func axisHint(a *array.Array, options Options) error {
	hint := "if samples are columns, add <transpose>"
	if options.Transpose {
		hint = "if samples are rows, leave out <transpose>"
	}
	if len(a.Shape) > 2 && !options.LastAxis {
		hint += "; for one sample a pixel, as in a spectral cube, add <last-axis>"
	}
	if hasPlanes(a) {
		hint += "; to cut patches from it, add <size> to train, or <stride> to encode and score"
	}
	return setting.Errorf(hint)
}

func hasPlanes(a *array.Array) bool {
	return strings.Contains(a.Axes, "Y") && strings.Contains(a.Axes, "X")
}

func dimsDiffer(a, b *array.Matrix) error {
	remedy := "all shards need the same"
	if a.Rows == b.Rows || a.Dim() == b.Rows || a.Rows == b.Dim() {
		remedy += ", and the same orientation (<transpose> takes samples as columns)"
	}
	return setting.Errorf("shards differ in dim: %s has %d but %s has %d; "+remedy, a.Path, a.Dim(), b.Path, b.Dim())
}

// load opens the pieces. All that is unpacked goes into one scratch file.
func (c *Corpus) load(ctx context.Context, pieces []array.Piece, options Options) (err error) {
	const alignment = 64
	offsets := make([]int64, len(pieces)+1)
	for i, piece := range pieces {
		if offsets[i+1] = offsets[i]; !c.cache.Suits(piece) {
			offsets[i+1] += (piece.ScratchBytes() + alignment - 1) / alignment * alignment
		}
	}
	if c.scratch, err = disk.NewScratch(options.Scratch, offsets[len(pieces)]); err != nil {
		return err
	}
	for i, piece := range pieces {
		var part *array.Rows
		if c.cache.Suits(piece) {
			part, c.decodes = c.cache.Open(piece), true
		} else if part, err = piece.Open(ctx, array.Target{
			Bytes:   c.scratch.Bytes[offsets[i]:offsets[i+1]],
			Put:     func(run []byte, offset int64) error { return c.scratch.Put(run, offsets[i]+offset) },
			Scratch: options.Scratch,
		}, options.Threads); err != nil {
			return err
		}
		c.ends = append(c.ends, c.Len()+part.Len)
		c.parts = append(c.parts, part)
	}
	return nil
}
