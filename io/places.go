package io

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"

	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/internal/stream"
)

// Shards of ordered patches, and their codes, say where each sample is from.
const (
	imageDataset = "/patch/image" // its index in the names, or -1
	placeDataset = "/patch/place" // its first pixel
	meanDataset  = "/patch/mean"  // what was subtracted from it
	namesDataset = "/patch/names"
	runsDataset  = "/patch/runs"
)

// PlaceWidth counts the numbers of a patch's place: frame, channel, depth, row and column.
const PlaceWidth = 5

// PatchRun is some successive patches of one image, in successive rows of a file.
type PatchRun struct {
	Name   []byte          `json:"name"`   // the image's, which need not be text
	Layout json.RawMessage `json:"layout"` // how the image was stored and cut
	First  int64           `json:"first"`  // among the image's patches
	Count  int64           `json:"count"`
	Row    int64           `json:"row"`
	// Version is the least format version of a file with this Layout, if that is above 1.
	Version int64 `json:"version,omitempty"`
}

// placeColumns writes the datasets above. Rows that it is not told of belong to no image.
type placeColumns struct {
	image, place, mean *stream.Column
	rows               int64
	runs               []PatchRun
	names              []string
	ids                map[[2]string]int32
}

func newPlaceColumns(file *stream.File, compression string) *placeColumns {
	p := &placeColumns{ids: map[[2]string]int32{}}
	p.image, _ = file.Column(imageDataset, number.Int32, compression) // the file's creator has checked the compression
	p.place, _ = file.Column(placeDataset, number.Int64, compression, PlaceWidth)
	p.mean, _ = file.Column(meanDataset, number.Float64, compression)
	return p
}

// add appends a run with its places and means, as they are stored.
func (p *placeColumns) add(run PatchRun, places, means []byte) {
	p.skipTo(run.Row)
	key := [2]string{string(run.Name), string(run.Layout)}
	id, known := p.ids[key]
	if !known {
		id, p.ids[key], p.names = int32(len(p.names)), int32(len(p.names)), append(p.names, key[0])
	}
	if last := len(p.runs) - 1; last >= 0 && p.runs[last].continuesIn(run) {
		p.runs[last].Count += run.Count
	} else {
		p.runs = append(p.runs, run)
	}
	p.appendImage(id, run.Count)
	p.place.Append(places)
	p.mean.Append(means)
}

func (r PatchRun) continuesIn(next PatchRun) bool {
	return r.Row+r.Count == next.Row && r.First+r.Count == next.First && string(r.Name) == string(next.Name) && string(r.Layout) == string(next.Layout)
}

func (p *placeColumns) appendImage(id int32, n int64) {
	for p.rows += n; n > 0; {
		room := number.View[int32](p.image.Room(int(n)))
		for i := range room {
			room[i] = id
		}
		n -= int64(len(room))
	}
}

func (p *placeColumns) skipTo(row int64) {
	var zeros [8 * PlaceWidth]byte
	for p.rows < row {
		p.appendImage(-1, 1)
		p.place.Append(zeros[:])
		p.mean.Append(zeros[:8])
	}
}

// version is the least format version of a file with these runs. It is 1 on nil.
func (p *placeColumns) version() int64 {
	version := int64(1)
	for i := 0; p != nil && i < len(p.runs); i++ {
		version = max(version, p.runs[i].Version)
	}
	return version
}

// finish completes a file of so many rows. It does nothing on nil.
func (p *placeColumns) finish(file *stream.File, rows int64) error {
	if p == nil {
		return nil
	}
	p.skipTo(rows)
	runs := make([]string, len(p.runs))
	for i, run := range p.runs {
		text, err := json.Marshal(run)
		if err != nil {
			return err
		}
		runs[i] = string(text)
	}
	return file.Note(cmp.Or(file.Root().WriteStrings(namesDataset, p.names), file.Root().WriteStrings(runsDataset, runs)))
}

// WritePlaces records where the rows of a run were cut: for each, PlaceWidth numbers and the mean that it lost.
// Runs must come in the order of their rows.
func (w *ShardWriter) WritePlaces(run PatchRun, places []int64, means []float64) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	if w.places == nil {
		w.places = newPlaceColumns(w.file, w.options.Compression)
	}
	w.places.add(run, number.Bytes(places), number.Bytes(means))
	return w.file.Note(nil)
}

// readRuns gives nothing for a file without places.
func readRuns(file hdf5.Object) ([]PatchRun, error) {
	if !file.Has("patch") || !file.Has(runsDataset) {
		return nil, nil
	}
	dataset, err := file.Open(runsDataset)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	texts, err := dataset.Strings()
	runs, end := make([]PatchRun, len(texts)), int64(0)
	for i, text := range texts {
		run := &runs[i]
		if json.Unmarshal([]byte(text), run) != nil || run.First < 0 || run.Count < 1 || run.Row < end || max(run.First, run.Count, run.Row) > 1<<56 {
			return nil, errors.New(runsDataset + " is damaged")
		}
		end = run.Row + run.Count
	}
	return runs, err
}

// readBox fills into from a dataset's rows from first, each of the given width, or of none for a vector.
func readBox(file hdf5.Object, name string, t number.Type, first, n int64, into []byte, width ...int64) error {
	dataset, err := file.Open(name)
	if err != nil {
		return err
	}
	defer dataset.Close()
	return dataset.Read([]int64{first, 0}[:1+len(width)], append([]int64{n}, width...), t, into)
}

// copyPlaces gives the rows of the codes from at the places of n rows of a file from first, if it has any.
// It reads by blocks of rows, not by runs, since a chunk holds the places of thousands of small images.
// Rows that were skipped, if that is set, are recorded as patches without data.
func (w *CodesWriter) copyPlaces(ctx context.Context, path string, known *knownRuns, first, n, at int64, skipped func(at int64) bool) error {
	const blockRows = 1 << 16
	file, err := h5.OpenFile(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer file.Close()
	runs, err := known.of(file, path)
	if runs == nil && err == nil {
		return nil
	}
	places, means := make([]byte, 8*PlaceWidth*min(n, blockRows)), make([]byte, 8*min(n, blockRows))
	for row := first; row < first+n && err == nil; row += blockRows {
		count := min(first+n-row, blockRows)
		err = cmp.Or(context.Cause(ctx),
			readBox(file, placeDataset, number.Int64, row, count, places, PlaceWidth),
			readBox(file, meanDataset, number.Float64, row, count, means))
		for i := int64(0); skipped != nil && i < count; i++ {
			if skipped(at + row - first + i) {
				number.View[float64](means)[i] = math.NaN()
			}
		}
		for _, run := range runs[sort.Search(len(runs), func(i int) bool { return runs[i].Row+runs[i].Count > row }):] {
			begin, end := max(run.Row-row, 0), min(run.Row+run.Count-row, count) // within the block
			if begin >= count {
				break
			}
			run.First, run.Count, run.Row = run.First+row+begin-run.Row, end-begin, at+row+begin-first
			w.AppendRun(run, number.View[int64](places)[PlaceWidth*begin:PlaceWidth*end], number.View[float64](means)[begin:end])
		}
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: cannot read where its patches are from: %w", path, err)
	}
	return cmp.Or(err, w.file.Note(nil))
}

// AppendRun is as a shard's WritePlaces.
func (w *CodesWriter) AppendRun(run PatchRun, places []int64, means []float64) {
	if w.places == nil {
		w.places = newPlaceColumns(w.file, w.options.Compression)
	}
	w.places.add(run, number.Bytes(places), number.Bytes(means))
}

// knownRuns are those of the file that was read last, since a shard may be coded in many segments.
type knownRuns struct {
	sync.Mutex
	path string
	runs []PatchRun
	err  error
}

func (k *knownRuns) of(file hdf5.Object, path string) ([]PatchRun, error) {
	k.Lock()
	defer k.Unlock()
	if k.path != path {
		k.path = path
		k.runs, k.err = readRuns(file)
	}
	return k.runs, k.err
}

// AppendPlaces records where the samples are from, if their shards say so. All that have been appended must be
// the corpus's rows from first on. A nil corpus has no shards.
func (w *CodesWriter) AppendPlaces(ctx context.Context, c *Corpus, first int64) error {
	if c == nil {
		return nil
	}
	var at int64
	var skipped func(at int64) bool
	if buffer := make([]float64, c.Dim()); w.options.Skips {
		skipped = func(at int64) bool { return slices.ContainsFunc(c.Rows64(first+at, 1, buffer), math.IsNaN) }
	}
	for s := range c.spans(first, w.samples) {
		if m := s.part.Matrix; m.Version > 0 && m.Patch != "" && m.Dataset == "/Y" && m.Rows == m.Shape[0] {
			if err := w.copyPlaces(ctx, m.Path, &c.runs, s.part.First+s.first, s.n, at, skipped); err != nil {
				return err
			}
		}
		at += s.n
	}
	return nil
}
