package io

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/io/array/h5"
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
	*codesFile
	Runs  []PatchRun // if the codes are of ordered patches
	model *Model
	means []string // the datasets of what was taken from each sample
}

// NewDecoder refuses codes that were made in another dictionary.
func NewDecoder(path string, model *Model) (*Decoder, error) {
	if kind, _ := h5.Identify(path); kind == kindModel || kind == kindShard {
		return nil, fmt.Errorf("%s is a %s, not codes; encode writes those", path, kind)
	} else if kind == kindFeatures {
		return nil, setting.Errorf("%s holds pooled features, not codes; encode writes those without <pool>", path)
	}
	c, err := openCodes(path)
	if err != nil {
		return nil, err
	}
	d := &Decoder{codesFile: c, model: model}
	if c.hasMean {
		d.means = []string{"/mean"}
	}
	if d.Runs, err = readRuns(c.file); len(d.Runs) > 0 && err == nil {
		d.means, err = append(d.means, meanDataset), c.open(meanDataset, c.Samples)
	}
	switch made, _ := c.file.Attribute("dictionary"); {
	case err != nil:
		err = c.damaged(err)
	case c.atoms != int64(model.Atoms):
		err = setting.Errorf("%s has codes in %d atoms, but <dict> has %d; give the model that encode used", path, c.atoms, model.Atoms)
	case made.Text != "" && made.Text != model.Digest():
		err = setting.Errorf("%s has codes in other atoms than those of <dict>; give the model that encode used", path)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// NeedsFloat64 is true of codes that are stored so, and of those whose means are so
// large that rounding the samples to float32 would add to the error of their fit.
func (d *Decoder) NeedsFloat64(ctx context.Context) (bool, error) {
	c := d.codesFile
	if c.values.Type.Size == 8 {
		return true, nil
	}
	most := 0.0
	for _, name := range d.means {
		largest, err := c.largest(ctx, name, c.Samples)
		if most = max(most, largest); err != nil {
			return false, err
		}
	}
	// A sum of each kind's largest would depend on how the codes are cut into parts.
	added := floats.Norm(d.model.FeatureMean, math.Inf(1)) + most*float64(len(d.means))
	recorded, _ := c.file.Attribute("rmse")
	rmse, err := strconv.ParseFloat(recorded.Text, 64)
	if err != nil { // an earlier release wrote them, so expect a close fit
		const closeFit, glance = 1e-4, 1 << 16
		rmse, err = c.largest(ctx, "/X/data", min(c.nonZeros, glance))
		rmse *= closeFit
	}
	return !isNegligible(added*0x1p-24, rmse), err
}

// largest is the greatest magnitude among the first n values of a vector, NaN aside.
func (c *codesFile) largest(ctx context.Context, name string, n int64) (most float64, err error) {
	err = c.scan(ctx, name, number.Float64, 0, n, func(block []byte) error {
		for _, v := range number.View[float64](block) {
			if math.Abs(v) > most {
				most = math.Abs(v)
			}
		}
		return nil
	})
	return most, err
}

// Rebuild fills rows with whole samples from first: each is its code times the atoms, plus every mean that was taken from it.
// blank tells of each whether it is a patch that had no data at all, or was skipped. Those are NaN.
func (d *Decoder) Rebuild(first int64, rows []float64) (blank []bool, err error) {
	dim := d.model.Dim
	n := int64(len(rows) / dim)
	start, err := readValues[int64](d.codesFile, "/X/indptr", number.Int64, first, n+1)
	if err == nil && (!slices.IsSorted(start) || start[0] < 0 || start[n] > d.nonZeros) {
		err = errors.New("/X/indptr is out of order")
	}
	if err != nil {
		return nil, d.damaged(err)
	}
	index, err := readValues[int32](d.codesFile, "/X/indices", number.Int32, start[0], start[n]-start[0])
	value, valueErr := readValues[float64](d.codesFile, "/X/data", number.Float64, start[0], start[n]-start[0])
	if slices.ContainsFunc(index, func(k int32) bool { return k < 0 || int(k) >= d.model.Atoms }) {
		err = errors.New("/X/indices names an atom that there is not")
	}
	mean, blank := make([]float64, n), make([]bool, n)
	for _, name := range d.means {
		more, failed := readValues[float64](d.codesFile, name, number.Float64, first, n)
		err = cmp.Or(err, failed)
		for i, m := range more {
			mean[i] += m
			blank[i] = math.IsNaN(mean[i])
		}
	}
	if err = cmp.Or(err, valueErr); err != nil {
		return nil, d.damaged(err)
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
