package io

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"math"
	"strconv"

	"example.com/cksvd/io/internal/filter"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/internal/stream"
	"example.com/cksvd/io/store"
)

// CodesOptions describes a codes file to write.
type CodesOptions struct {
	Atoms       int
	Float64     bool            // store values as float64 and not float32
	Mean        bool            // each sample has a mean
	Samples     int64           // that the file will have, if known; without it, means are stored as float64
	Skips       bool            // samples with a missing cell were left out
	Inputs      []string        // the shards, which no job that reads the codes may replace
	Compression string          // "none" or empty, "gzip" or "zstd"
	Threads     int             // for compression
	Config      json.RawMessage // the coder's settings, as a JSON object
	Dictionary  string          // the model's Digest, so that decode can refuse another
}

// Outcome is what a file records of the whole run that wrote it.
type Outcome struct {
	rmse *float64
	part Part
}

// Conclude, before Commit, gives the run's error, and the file's place among those of the run.
func (o *Outcome) Conclude(rmse float64, part Part) { o.rmse, o.part = &rmse, part }

func (o *Outcome) record(root hdf5.Object, version int64, options CodesOptions, rows int64) (err error) {
	if o.rmse != nil { // Its last bits depend on the ranks, and the file must not.
		err = root.SetAttributes(hdf5.Named{Name: "rmse", Value: strconv.FormatFloat(*o.rmse, 'g', 4, 64)})
	}
	return cmp.Or(err, o.part.write(root, rows), stamp(root, kindCodes, version),
		root.SetAttributes(hdf5.Named{Name: "config", Value: cmp.Or(string(options.Config), "{}")}, hdf5.Named{Name: "dictionary", Value: options.Dictionary}))
}

// CodesWriter writes sparse codes as a CSR matrix, in bounded memory. It is for one goroutine at a time.
type CodesWriter struct {
	Outcome

	options               CodesOptions
	file                  *stream.File
	data, indices, indptr *stream.Column
	errors                *stream.Column
	usage                 []int64 // by atom
	mean                  *meanColumn
	meanSum               uint32
	samples, nonZeros     int64
	places                *placeColumns // of ordered patches
}

// CreateCodes starts a codes file, which appears on Commit.
func CreateCodes(out store.Output, options CodesOptions) (*CodesWriter, error) {
	if _, err := filter.Pipeline(options.Compression, 1); err != nil {
		return nil, err
	}
	file, err := stream.Create(out, options.Threads)
	if err != nil {
		return nil, err
	}
	if err := file.Note(cmp.Or(file.Root().CreateGroup("X"), writeInputs(file.Root(), out, options.Inputs))); err != nil {
		file.Abort()
		return nil, err
	}
	column := func(path string, t number.Type) *stream.Column {
		c, _ := file.Column(path, t, options.Compression)
		return c
	}
	w := &CodesWriter{options: options, file: file}
	w.data, w.indices, w.indptr = column("X/data", floatType(options.Float64)), column("X/indices", number.Int32), column("X/indptr", number.Int64)
	w.errors, w.usage = column("error", floatType(options.Float64)), make([]int64, options.Atoms)
	if options.Mean {
		if w.mean, err = newMeanColumn(file, out.Path(), options); err != nil {
			file.Abort()
			return nil, err
		}
	}
	w.indptr.Append(number.Bytes([]int64{0}))
	return w, nil
}

// Append adds len(start)-1 samples. Sample i has the entries from start[i] up to start[i+1] of
// index and value, mean[i] if the file has means, and a residual of the norm errors[i]. If errors is nil, those are unknown.
func (w *CodesWriter) Append(start []int64, index []int32, value, mean, errors []float64) error {
	if len(start) < 2 {
		return nil
	}
	begin, end := start[0], start[len(start)-1]
	w.appendIndices(index[begin:end])
	w.appendErrors(errors, int64(len(start)-1))
	stream.AppendReals(w.data, value[begin:end])
	if w.mean != nil {
		w.appendMeans(mean[:len(start)-1])
	}
	w.appendEnds(start[1:], w.nonZeros-begin)
	w.nonZeros += end - begin
	return w.file.Note(nil)
}

func (w *CodesWriter) appendIndices(index []int32) {
	w.indices.Append(number.Bytes(index))
	for _, atom := range index {
		if uint(atom) < uint(len(w.usage)) { // a reader refuses any other
			w.usage[atom]++
		}
	}
}

func (w *CodesWriter) appendErrors(errors []float64, samples int64) {
	stream.AppendReals(w.errors, errors)
	for range samples - int64(len(errors)) {
		stream.AppendReals(w.errors, []float64{math.NaN()})
	}
}

func (w *CodesWriter) appendMeans(means []float64) {
	w.meanSum = crc32.Update(w.meanSum, castagnoli, number.Bytes(means))
	_ = w.file.Note(w.mean.append(means))
}

// Rows counts the samples so far.
func (w *CodesWriter) Rows() int64 { return w.samples }

// Contents gives that, and what stands for their codes.
func (w *CodesWriter) Contents() (rows int64, checksum uint32) {
	return w.samples, w.data.Checksum() + w.indices.Checksum() + w.indptr.Checksum() + w.meanSum
}

// appendEnds adds the places, plus shift, at which some samples end.
func (w *CodesWriter) appendEnds(ends []int64, shift int64) {
	w.samples += int64(len(ends))
	for len(ends) > 0 {
		room := number.View[int64](w.indptr.Room(len(ends)))
		for i := range room {
			room[i] = ends[i] + shift
		}
		ends = ends[len(room):]
	}
}

// Commit finishes the file and puts it in place.
func (w *CodesWriter) Commit() error {
	if err := cmp.Or(w.file.Note(w.describe()), w.places.finish(w.file, w.samples)); err != nil {
		w.Abort()
		return err
	}
	return w.file.Commit()
}

func (w *CodesWriter) describe() error {
	root := w.file.Root()
	group, err := root.Open("X")
	if err != nil {
		return err
	}
	return cmp.Or(
		w.mean.finish(w.file, w.options.Compression, *cmp.Or(w.rmse, new(float64))),
		w.record(root, w.places.version(), w.options, w.samples),
		root.Write("usage", number.Int64, []int64{int64(len(w.usage))}, number.Bytes(w.usage)),
		group.SetAttributes(
			hdf5.Named{Name: "shape", Value: []int64{w.samples, int64(w.options.Atoms)}},
			hdf5.Named{Name: "encoding-type", Value: "csr_matrix"}, // as AnnData marks it
			hdf5.Named{Name: "encoding-version", Value: "0.1.0"},
		),
		group.Close(),
	)
}

// Abort discards the file. It does nothing after Commit, so it can be deferred.
func (w *CodesWriter) Abort() {
	w.mean.close()
	w.file.Abort()
}
