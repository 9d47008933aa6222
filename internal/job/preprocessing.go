package job

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
)

// glanceAt reads every step-th of 128 runs of samples that are spread evenly over the corpus, and so the same on any
// number of ranks. It counts the samples, those that are zero, and those with a mean. It is collective.
func (c *corpus) glanceAt(r *Rank, step int64) (sums []float64, err error) {
	const runs, runValues, leastRun = 128, 2048, 4
	runRows, buffer := int64(max(leastRun, runValues/max(1, c.Dim()))), make([]float64, c.Dim())
	border := func(run int64) int64 { return c.Total/runs*run + c.Total%runs*run/runs }
	var seen, zero, withMean float64
	for run := step - 1; run < runs; run += step {
		end := min(border(run+1), border(run)+runRows, c.First+c.Len())
		for row := max(border(run), c.First); row < end; row++ {
			y := c.Rows64(row-c.First, 1, buffer)
			seen, zero, withMean = seen+1, zero+truth(!slices.ContainsFunc(y, func(v float64) bool { return v != 0 })), withMean+truth(hasMean(y))
		}
	}
	if c.files != nil && c.files.Err() != nil {
		return nil, c.files.Err()
	}
	sums = []float64{seen, zero, withMean}
	return sums, r.Group.Sum(sums)
}

// glance warns of samples that may never have been written. It is collective.
func (c *corpus) glance(r *Rank) error {
	// Each run costs a whole chunk, so a stream of a few hundred would be decoded twice. There a few runs say whether to look closer.
	const fewChunks, manyChunks = 1 << 24, 1 << 29 // in values
	step := int64(1)
	if c.decodes && c.values() > fewChunks && c.values() < manyChunks {
		step = 4
	}
	sums, err := c.glanceAt(r, step)
	lookCloser := func(needed bool) {
		if err == nil && needed && step > 1 {
			step = 1
			sums, err = c.glanceAt(r, 1)
		}
	}
	if lookCloser(err == nil && sums[1] > 0 && !c.sample.Recorded); err != nil {
		return err
	}
	c.hasMeans = func() (bool, error) {
		lookCloser(sums[2] == 0)
		return err == nil && sums[2] > 0, err
	}
	// Flat patches are zero too, and cksvd leaves no row of them unwritten.
	if doubt := ckio.DoubtZeros(sums[1] / sums[0]); doubt != "" && c.files != nil && !c.sample.Recorded && r.Reports() {
		if sums[0] < float64(c.Total) {
			doubt = "about " + doubt
		}
		r.Warnf("%s", doubt)
	}
	return nil
}

// hasMean is false of a vector whose mean was removed, in any precision.
func hasMean(y []float64) bool {
	if floats.HasNaN(y) {
		y = slices.DeleteFunc(slices.Clone(y), math.IsNaN)
	}
	return math.Abs(floats.Sum(y)) > 0.01*math.Sqrt(float64(len(y)))*floats.Norm(y, 2)
}

// matchModel refuses samples that are unlike those that a model was trained on, or sets center if
// that makes them alike. chosen says that the user has set it.
func (r *Rank) matchModel(c *corpus, model *ckio.Model, name string, center *bool, chosen bool) error {
	trained := ckio.SampleKind{File: name, Dim: model.Dim, Patch: model.Patch, Recorded: model.Patch.Shape != nil}
	if err := c.checkFits(model, name); err != nil || !trained.Recorded {
		return err
	}
	if _, err := trained.Agrees(c.sample, true); err != nil || *center {
		return err
	}
	switch {
	case model.Patch.MeanRemoved && !c.sample.Patch.MeanRemoved:
		if !c.sample.Recorded {
			if hasMeans, err := c.hasMeans(); !hasMeans {
				return err
			}
		}
		finding := fmt.Sprintf("%s was trained on patches without their means, but the samples of %s keep theirs", name, c.sample.File)
		if *center = !chosen; *center {
			r.Infof("%s: removing them, as <center> does", finding)
		} else {
			r.WarnOnce(setting.Errorf("%s; leave out <no-center>, or the means will count as error", finding))
		}
	case !model.Patch.MeanRemoved && c.sample.Patch.MeanRemoved && !chosen && slices.ContainsFunc(slices.Collect(slices.Chunk(model.D, model.Dim)), hasMean):
		return setting.Errorf("the patches of %s had their means removed, but %s was trained on patches that keep theirs; "+
			"cut them with <keep-mean>, or add <no-center> to take them as they are", c.sample.File, name)
	}
	return nil
}
