package job

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/geometry"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/store"
)

// Pooling turns the codes of each image into one row of features.
type Pooling struct {
	Pool string        `enum:"max,mean," default:"" placeholder:"max|mean" help:"Write no codes, but for each image the largest or the mean |coefficient| of each atom."`
	Grid geometry.Size `placeholder:"ROWS,COLUMNS" help:"Pool in each of so many equal cells of the image. Default: one."`
}

// mostFeatures bounds a row.
const mostFeatures = 1 << 24

// pooled is the codes of an image's patches from First up to End, by cell and atom.
type pooled struct {
	Name                string
	First, End, Patches int64
	Counts              []int64 // of the patches with data, in each cell
	// Values are maxima or sums. Rests are what rounding took from the sums, so that these do not depend on where ranks part.
	Values, Rests []float64
}

// A pooler gathers pooled codes image by image, and hands them to put.
type pooler struct {
	Pooling
	atoms   int
	current pooled
	cells   []int
	put     func(*pooled) error
}

// reach makes the current image that of some patches, which are about to be added.
func (p *pooler) reach(name string, first, end, patches int64) (err error) {
	c := &p.current
	if c.Name != name || c.End != first {
		err = p.flush()
		c.Name, c.First, c.Patches = name, first, patches
	}
	if c.End = end; c.Counts == nil {
		c.Counts, c.Values = make([]int64, p.Grid.Cells()), make([]float64, p.Grid.Cells()*p.atoms)
		c.Rests = make([]float64, len(c.Values)*int(truth(p.Pool == "mean")))
	}
	return err
}

func (p *pooler) flush() (err error) {
	c := &p.current
	if c.End > c.First {
		err = p.put(c)
	}
	c.First, c.End = 0, 0
	clear(c.Counts)
	clear(c.Values)
	clear(c.Rests)
	return err
}

func (c *pooled) add(at int, v float64) {
	old := c.Values[at]
	if len(c.Rests) == 0 {
		c.Values[at] = max(old, v)
		return
	}
	c.Values[at] = old + v
	c.Rests[at] += min(old, v) - (c.Values[at] - max(old, v))
}

func (p *pooler) take(codes *engine.Codes, pieces []images.Piece) error {
	sample := 0
	for _, piece := range pieces {
		name, patches := piece.Image()
		if err := p.reach(name, piece.First, piece.First+int64(len(piece.Means)), patches); err != nil {
			return err
		}
		p.cells = piece.Cells(p.cells[:0], p.Grid)
		for _, cell := range p.cells {
			if codes.Cells[sample] > 0 {
				p.current.Counts[cell]++
			}
			for entry := codes.Start[sample]; entry < codes.Start[sample+1]; entry++ {
				p.current.add(cell*p.atoms+int(codes.Index[entry]), math.Abs(codes.Value[entry]))
			}
			sample++
		}
	}
	return nil
}

// AppendFile goes on with a poolSegment.
func (p *pooler) AppendFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	checked, err := gzip.NewReader(file)
	for records := gob.NewDecoder(checked); err == nil && ctx.Err() == nil; {
		var next pooled
		if err = records.Decode(&next); err != nil {
			break
		}
		if err := p.reach(next.Name, next.First, next.End, next.Patches); err != nil {
			return err
		}
		if err = p.current.merge(&next); err != nil {
			break
		}
	}
	if err == nil || errors.Is(err, io.EOF) {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%s is damaged (%w)", path, err)
}

func (c *pooled) merge(next *pooled) error {
	if len(next.Counts) != len(c.Counts) || len(next.Values) != len(c.Values) || len(next.Rests) != len(c.Rests) {
		return errors.New("it has rows of another length")
	}
	for cell, count := range next.Counts {
		c.Counts[cell] += count
	}
	for at, v := range next.Values {
		c.add(at, v)
	}
	for at, rest := range next.Rests {
		c.Rests[at] += rest
	}
	return nil
}

// A poolSegment keeps images as they were pooled, since the first and the last may go on in other segments.
type poolSegment struct {
	pooler
	*store.File
	buffered *bufio.Writer
	checked  *gzip.Writer
}

func (o Pooling) createSegment(out store.Output, atoms int) (segment, error) {
	file, err := out.Create()
	if err != nil {
		return nil, err
	}
	s := &poolSegment{File: file, buffered: bufio.NewWriter(file)}
	s.checked, _ = gzip.NewWriterLevel(s.buffered, gzip.NoCompression) // that is a level
	records := gob.NewEncoder(s.checked)
	s.pooler = pooler{Pooling: o, atoms: atoms, put: func(p *pooled) error { return records.Encode(p) }}
	return s, nil
}

func (s *poolSegment) Commit() error {
	if err := cmp.Or(s.flush(), s.checked.Close(), s.buffered.Flush()); err != nil {
		return err
	}
	return s.File.Commit()
}

// features is the output. An image that lacks some patches is broken, and has no row.
type features struct {
	pooler
	*ckio.FeaturesWriter
}

func (o Pooling) create(out store.Output, options ckio.CodesOptions) (output, error) {
	writer, err := ckio.CreateFeatures(out, options, o.Pool, o.Grid)
	return &features{pooler{Pooling: o, atoms: options.Atoms, put: func(p *pooled) error {
		if p.End-p.First < p.Patches {
			return nil
		}
		for at, rest := range p.Rests {
			p.Values[at] = (p.Values[at] + rest) / float64(max(p.Counts[at/options.Atoms], 1))
		}
		return writer.Append(p.Name, p.Values)
	}}, writer}, err
}

// Contents ends the last image.
func (f *features) Contents() (rows int64, checksum uint32) {
	_ = f.flush() // Commit has the file's error
	return f.FeaturesWriter.Contents()
}
