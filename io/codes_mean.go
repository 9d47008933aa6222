package io

import (
	"math"
	"path/filepath"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/internal/stream"
)

// isNegligible reports whether rounding errors up to some size leave the error of a fit as it is, to 1%, however few the cells.
func isNegligible(rounding, rmse float64) bool { return rounding <= rmse/100 }

// meanColumn writes /mean. Beside float32 codes the means wait in a scratch file, since
// only the error of the whole fit tells whether float32 will do for them too.
type meanColumn struct {
	column   *stream.Column
	waiting  *disk.Scratch
	bytes    int64
	rounding float64 // the most that float32 would change a mean
	wide     bool    // float64 is asked for, whatever the rounding
}

func newMeanColumn(file *stream.File, path string, options CodesOptions) (m *meanColumn, err error) {
	if m = new(meanColumn); options.Float64 || options.Samples == 0 {
		m.column, err = file.Column("mean", number.Float64, options.Compression)
	} else {
		m.waiting, err = disk.NewScratch(filepath.Dir(path), 8*options.Samples)
	}
	return m, err
}

func (m *meanColumn) append(means []float64) error {
	if m.waiting == nil {
		m.column.Append(number.Bytes(means))
		return nil
	}
	for _, mean := range means {
		if rounding := math.Abs(mean - float64(float32(mean))); rounding > m.rounding {
			m.rounding = rounding
		}
	}
	m.bytes += 8 * int64(len(means))
	return m.waiting.Put(number.Bytes(means), m.bytes-8*int64(len(means)))
}

// MeansNeedFloat64 reports that rounding this file's means would add to the error of the run.
func (w *CodesWriter) MeansNeedFloat64(rmse float64) bool {
	return w.mean != nil && !isNegligible(w.mean.rounding, rmse)
}

// WidenMeans keeps them in float64 all the same, as a part must if another part of its run needs that.
func (w *CodesWriter) WidenMeans() {
	if w.mean != nil {
		w.mean.wide = true
	}
}

// finish does nothing on nil, nor does close.
func (m *meanColumn) finish(file *stream.File, compression string, rmse float64) (err error) {
	if m == nil || m.waiting == nil {
		return nil
	}
	defer m.close()
	if m.column, err = file.Column("mean", floatType(m.wide || !isNegligible(m.rounding, rmse)), compression); err == nil {
		stream.AppendReals(m.column, number.View[float64](m.waiting.Bytes[:m.bytes]))
	}
	return err
}

func (m *meanColumn) close() {
	if m != nil && m.waiting != nil {
		m.waiting.Close()
		m.waiting = nil
	}
}
