package io

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"math/bits"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array"
)

// share is the part of one shard that a rank reads.
type share struct {
	path     string
	first, n int64
}

// census is what rank 0 has learned by opening the files. With it, the others open only their own.
type census struct {
	IsResult map[string]bool
	Parts    map[string]Part
	Rows     map[string]int64
}

// division finds one rank's share of a corpus.
type division struct {
	Options
	Team
	census
	paths    []string
	matrices map[string]*array.Matrix
	sample   *array.Matrix // the first shard with samples, or else the first
	kind     SampleKind    // which all others must match
	said     map[string]bool
}

// divide returns this rank's shares, none of them empty.
func (d *division) divide(ctx context.Context, l *Listing) ([]share, error) {
	if d.Own && d.Rank == 0 && l.patterns != nil {
		if err := CheckParts(l.patterns, d.Ranks, d.Warn); err != nil {
			return nil, err
		}
	}
	if d.Own {
		d.Rank, d.Ranks = 0, 1
	}
	d.Ranks = max(1, d.Ranks)
	d.census = census{map[string]bool{}, map[string]Part{}, map[string]int64{}}
	d.matrices, d.said = map[string]*array.Matrix{}, map[string]bool{}
	if d.Broadcast == nil || d.Ranks == 1 {
		return d.count(ctx, l)
	}
	if d.Rank > 0 {
		message, err := d.Broadcast(nil)
		if err != nil {
			return nil, err
		}
		if err := gob.NewDecoder(bytes.NewReader(message)).Decode(&d.census); err != nil {
			return nil, err
		}
		return d.count(ctx, l)
	}
	shares, err := d.count(ctx, l)
	var message bytes.Buffer
	if err == nil {
		err = gob.NewEncoder(&message).Encode(d.census)
	}
	if err == nil {
		_, err = d.Broadcast(message.Bytes())
	}
	return shares, err
}

func (d *division) count(ctx context.Context, l *Listing) (shares []share, err error) {
	d.paths, err = l.without(func(path string) bool {
		if _, known := d.IsResult[path]; !known && ctx.Err() == nil {
			d.IsResult[path] = isResult(path)
		}
		return d.IsResult[path]
	})
	if err == nil {
		err = d.arrange(ctx, l)
	}
	if err != nil {
		return nil, err
	}
	byFile := len(d.paths) == d.Ranks && d.Ranks > 1
	var total int64
	for i, path := range d.paths {
		mine := !byFile || i == d.Rank
		if !mine && total > 0 { // so that no rank need describe a thousand files
			continue
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		rows, known := d.Rows[path]
		if !known || i == 0 || total == 0 && rows > 0 {
			m, err := d.matrix(path, d.Rank == 0 || byFile && mine && total > 0)
			if err != nil {
				return nil, err
			}
			rows = m.Rows
		}
		if total += rows; mine {
			shares = append(shares, share{path, 0, rows})
		}
	}
	switch {
	case total == 0 && !d.Own && len(d.paths) == 1:
		return nil, fmt.Errorf("%s: no samples: it is %s", d.sample.Name(), array.FormatShape(d.sample.Shape))
	case total == 0 && !d.Own:
		return nil, fmt.Errorf("no samples: %s and the other %d shards are empty", d.paths[0], len(d.paths)-1)
	case byFile:
		return cut(shares, 0, total), nil
	}
	if doubt := doubtOrientation(total, d.sample, d.Options); doubt != nil && d.Rank == 0 {
		d.Warn(doubt)
	}
	return cut(shares, portion(total, int64(d.Rank), int64(d.Ranks)), portion(total, int64(d.Rank+1), int64(d.Ranks))), nil
}

// arrange puts the paths in order. Rank 0 looks for missing parts, if the user chose the paths for all ranks.
func (d *division) arrange(ctx context.Context, l *Listing) error {
	var warn func(error)
	if d.Rank == 0 && !d.Own && l.patterns != nil {
		warn = d.Warn
	}
	arranged, err := l.arrange(d.paths, func(path string) Part {
		if _, known := d.Parts[path]; !known && ctx.Err() == nil {
			d.Parts[path] = PartOf(path)
		}
		return d.Parts[path]
	}, warn)
	for i, path := range arranged {
		if path != d.paths[i] && d.Rank == 0 {
			d.Warn(fmt.Errorf("shards are read in the order in which they were written, not as given: %s comes before %s", path, d.paths[i]))
			break
		}
	}
	d.paths = arranged
	return err
}

// matrix describes a shard once, and checks it against those before it. A doubt that many shards
// raise is spoken of once, and only by the rank that answers for the shard.
func (d *division) matrix(path string, speak bool) (*array.Matrix, error) {
	if m := d.matrices[path]; m != nil {
		return m, nil
	}
	m, err := findMatrix(path, d.Options, len(d.paths) > 1 || d.Own)
	if err != nil {
		return nil, err
	}
	if rows, known := d.Rows[path]; known && rows != m.Rows {
		return nil, fmt.Errorf("%s has %d samples here, but %d on rank 0; if each rank has files of its own, put {rank} in their names", path, m.Rows, rows)
	}
	d.matrices[path], d.Rows[path] = m, m.Rows
	warn := func(topic string, warning error) {
		if warning != nil && speak && !d.said[topic] {
			d.Warn(warning)
		}
		d.said[topic] = d.said[topic] || warning != nil
	}
	for _, doubt := range m.Doubts {
		warn(doubt.Error(), fmt.Errorf("%s: %w", m.Name(), doubt))
	}
	kind := kindOf(m)
	switch {
	case d.sample == nil || d.sample.Rows == 0 && m.Rows > 0:
		d.sample, d.kind = m, kind
	case m.Rows == 0:
	case m.Dim() != d.sample.Dim():
		return nil, dimsDiffer(d.sample, m)
	case (len(m.Shape) == 1) != (len(d.sample.Shape) == 1) && !d.LastAxis:
		return nil, setting.Errorf("%s is %s but %s is %s; leave out a vector of labels, or add <last-axis> if it is a sample",
			d.sample.Path, array.FormatShape(d.sample.Shape), path, array.FormatShape(m.Shape))
	default:
		warning, err := d.kind.Agrees(kind, d.Centered)
		if err != nil {
			return nil, err
		}
		if warn("preprocessing", warning); kind.Recorded && !d.kind.Recorded {
			d.kind = kind
		}
	}
	return m, nil
}

// portion is ⌊total·i/n⌋ without overflow.
func portion(total, i, n int64) int64 {
	high, low := bits.Mul64(uint64(total), uint64(i))
	quotient, _ := bits.Div64(high, low, uint64(n))
	return int64(quotient)
}

// cut narrows whole shards to the corpus rows from begin up to end, and drops those that are left empty.
func cut(shares []share, begin, end int64) (kept []share) {
	for _, s := range shares {
		first := min(max(begin, 0), s.n)
		if n := min(max(end, 0), s.n) - first; n > 0 {
			kept = append(kept, share{s.path, first, n})
		}
		begin, end = begin-s.n, end-s.n
	}
	return kept
}
