package job

import (
	"math"
	"slices"
	"time"

	"example.com/cksvd/blas/cast"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus"
)

// A column of the history has a number for each iteration.
type column int

const (
	rmseColumn column = iota
	holdoutColumn
	samplesColumn
	secondsColumn
	roundsColumn
	bytesColumn
	nonZerosColumn // older checkpoints lack the columns from here on
	objectiveColumn
	columns
)

var columnNames = [columns]string{
	"history/rmse", "history/holdout_rmse", "history/samples", "history/seconds", "history/rounds", "history/bytes_sent",
	"history/non_zeros", "history/objective",
}

// history records the iterations of a run, those before a resume included.
type history struct {
	columns [columns][]float64
	// before holds the last row of earlier runs, from which the cumulative columns go on.
	before    [columns]float64
	resumedAt int
	started   time.Time
}

func (h *history) iterations() int { return len(h.columns[rmseColumn]) }

func (h *history) last(c column) float64 {
	if h.iterations() == 0 {
		return 0
	}
	return h.columns[c][h.iterations()-1]
}

// elapsed is the time that counts towards --max-time.
func (h *history) elapsed() float64 {
	return h.before[secondsColumn] + time.Since(h.started).Seconds()
}

func (h *history) record(step engine.Iteration, group *consensus.Group) {
	row := [columns]float64{
		rmseColumn:      step.RMSE,
		nonZerosColumn:  step.NonZeros,
		objectiveColumn: step.Objective,
		holdoutColumn:   math.NaN(),
		samplesColumn:   h.last(samplesColumn) + float64(step.Samples),
		secondsColumn:   h.elapsed(),
		roundsColumn:    h.before[roundsColumn] + float64(group.Rounds()),
		bytesColumn:     h.before[bytesColumn] + float64(group.BytesSent()),
	}
	for c, value := range row {
		h.columns[c] = append(h.columns[c], value)
	}
}

// rollBack forgets all but the first n iterations.
func (h *history) rollBack(n int) {
	for c := range columns {
		h.columns[c] = h.columns[c][:n]
	}
}

// store adds the history to a checkpoint's arrays.
func (h *history) store(arrays map[string][]float64) {
	for c, name := range columnNames {
		arrays[name] = h.columns[c]
	}
}

// restore takes the history of n iterations out of a checkpoint's arrays, and reports whether it was whole.
func (h *history) restore(arrays map[string][]float64, n int) bool {
	for c, name := range columnNames {
		if h.columns[c] = arrays[name]; h.columns[c] == nil && column(c) >= nonZerosColumn {
			h.columns[c] = slices.Repeat([]float64{math.NaN()}, n)
		}
		if len(h.columns[c]) != n {
			return false
		}
		delete(arrays, name)
	}
	for c := range columns {
		h.before[c] = h.last(c)
	}
	h.resumedAt = n
	return true
}

func wholeNumbers(values []float64) []int64 { return cast.Slice(make([]int64, len(values)), values) }
