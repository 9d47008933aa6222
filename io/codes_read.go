package io

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
)

// Digest identifies what codes rebuild their samples from: the atoms, and the mean of the features.
func (m *Model) Digest() string {
	hash := sha256.New()
	hash.Write(number.Bytes(m.D))
	hash.Write(number.Bytes(m.FeatureMean))
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// Decoder rebuilds samples from a file of codes. It is safe for concurrent use until Close.
type Decoder struct {
	Samples int64
	Float64 bool       // the codes are stored so
	Runs    []PatchRun // if the codes are of ordered patches

	codes *codesFile
	model *Model
	// The datasets stay open, since each has the cache of its chunks.
	start, index, value hdf5.Object
	means               []hdf5.Object
	open                []hdf5.Object
}

// Path is that of the codes.
func (d *Decoder) Path() string { return d.codes.path }

// NewDecoder refuses codes that were made in another dictionary.
func NewDecoder(path string, model *Model) (*Decoder, error) {
	if kind, _ := h5.Identify(path); kind == kindModel || kind == kindShard {
		return nil, fmt.Errorf("%s is a %s, not codes; encode writes those", path, kind)
	}
	c, err := openCodes(path)
	if err != nil {
		return nil, err
	}
	d := &Decoder{Samples: c.samples, Float64: c.values.Type.Size == 8, codes: c, model: model, open: []hdf5.Object{c.file}}
	d.Runs, err = readRuns(c.file)
	keep := func(name string) hdf5.Object {
		dataset, failed := c.file.Open(name)
		if err = cmp.Or(err, failed); failed == nil {
			d.open = append(d.open, dataset)
		}
		return dataset
	}
	d.start, d.index, d.value = keep("/X/indptr"), keep("/X/indices"), keep("/X/data")
	if c.hasMean {
		d.means = append(d.means, keep("/mean"))
	}
	if len(d.Runs) > 0 {
		d.means = append(d.means, keep(meanDataset))
	}
	switch made, _ := c.file.Attribute("dictionary"); {
	case err != nil:
		err = c.damaged(err)
	case c.atoms != int64(model.Atoms):
		err = fmt.Errorf("%s has codes in %d atoms, but --dict has %d; give the model that encode used", path, c.atoms, model.Atoms)
	case made.Text != "" && made.Text != model.Digest():
		err = fmt.Errorf("%s has codes in other atoms than those of --dict; give the model that encode used", path)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close frees the file.
func (d *Decoder) Close() {
	for _, object := range slices.Backward(d.open) {
		object.Close()
	}
}

// AddsMeans reports whether each sample gets a mean of its own back.
func (d *Decoder) AddsMeans() bool { return len(d.means) > 0 }

func readValues[T int32 | int64 | float64](dataset hdf5.Object, t number.Type, first, n int64) ([]T, error) {
	values := make([]T, n)
	if n == 0 {
		return values, nil
	}
	return values, dataset.Read([]int64{first}, []int64{n}, t, number.Bytes(values))
}

// Rebuild fills rows with whole samples from first: each is its code times the atoms, plus every mean that was taken from it.
// blank tells of each whether it is a patch that had no data at all.
func (d *Decoder) Rebuild(first int64, rows []float64) (blank []bool, err error) {
	dim := d.model.Dim
	n := int64(len(rows) / dim)
	start, err := readValues[int64](d.start, number.Int64, first, n+1)
	if err == nil && (!slices.IsSorted(start) || start[0] < 0 || start[n] > d.codes.nonZeros) {
		err = errors.New("/X/indptr is out of order")
	}
	if err != nil {
		return nil, d.codes.damaged(err)
	}
	index, err := readValues[int32](d.index, number.Int32, start[0], start[n]-start[0])
	value, valueErr := readValues[float64](d.value, number.Float64, start[0], start[n]-start[0])
	if slices.ContainsFunc(index, func(k int32) bool { return k < 0 || int(k) >= d.model.Atoms }) {
		err = errors.New("/X/indices names an atom that there is not")
	}
	mean, blank := make([]float64, n), make([]bool, n)
	for _, dataset := range d.means {
		more, failed := readValues[float64](dataset, number.Float64, first, n)
		err = cmp.Or(err, failed)
		for i, m := range more {
			if math.IsNaN(m) {
				blank[i] = true
			} else {
				mean[i] += m
			}
		}
	}
	if err = cmp.Or(err, valueErr); err != nil {
		return nil, d.codes.damaged(err)
	}
	d.model.Rebuild(rows, start, index, value, mean)
	return blank, nil
}

// Rebuild fills rows with len(start)-1 samples. Sample i has the entries of index and value from start[i] up to
// start[i+1], counted from start[0], and mean[i] unless that is nil.
func (m *Model) Rebuild(rows []float64, start []int64, index []int32, value, mean []float64) {
	for i := range len(start) - 1 {
		row := rows[i*m.Dim:][:m.Dim]
		clear(row[copy(row, m.FeatureMean):])
		if mean != nil {
			floats.AddConst(mean[i], row)
		}
		for entry := start[i] - start[0]; entry < start[i+1]-start[0]; entry++ {
			floats.AddScaled(row, value[entry], m.D[int(index[entry])*m.Dim:][:m.Dim])
		}
	}
}
