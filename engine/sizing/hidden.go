// Package sizing finds how many atoms, and how many of them in a code, samples bear out.
//
// A larger model always fits better, even samples that it has not seen, since their codes are fitted to them.
// But it does not predict better. So models are judged by cells that were hidden while the codes were found.
package sizing

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/splitmix"
)

const (
	// One cell in folds is hidden at a time. More would leave too few to find the right atoms by.
	folds = 8
	// Few samples are coded several times, each with other cells hidden, until there are enoughCodes or all have been.
	enoughCodes = 1 << 13
	// pieceValues bounds the copy of the samples.
	pieceValues = 1 << 22
)

// A Model is atoms, and how samples are coded in them, as engine.NewModelEncoder takes these.
type Model struct {
	D           engine.Matrix
	Coding      engine.Coding
	FeatureMean []float64
	Normalize   bool
}

// A Score is how a model does on some samples, in their own units.
type Score struct {
	// RMSE and NonZeros, the mean for a code, are of the whole samples.
	RMSE, NonZeros float64
	// Squares has each sample's sum of squared errors in its hidden cells, and Energies the same for a code without any atom.
	Squares, Energies []float64
	Cells             int64 // that were hidden, in all samples
	// Misfits has each sample's sum of squared errors with no cell hidden.
	Misfits []float64
}

// HiddenRMSE is the root mean square error of predicting a hidden cell.
func (s Score) HiddenRMSE() float64 { return math.Sqrt(sum(s.Squares) / float64(s.Cells)) }

// PlainRMSE is that of predicting it without any atom: as zero, or as the means that the model removes.
func (s Score) PlainRMSE() float64 { return math.Sqrt(sum(s.Energies) / float64(s.Cells)) }

// sum adds in order. The rounding of floats.Sum depends on where a slice lies.
func sum(v []float64) (total float64) {
	for _, x := range v {
		total += x
	}
	return total
}

// Judge scores a model on samples that it was not trained on. Which cells are hidden depends only on
// the samples' number and dim, so all models are asked the same. The threads do not change the result.
func Judge(ctx context.Context, m Model, held engine.Source, threads int) (s Score, err error) {
	if held.Dim() < 2 {
		return s, errors.New("a sample of dim 1 has no cell to predict a hidden one from")
	}
	// The model's own coding refuses or skips samples with missing cells, before hidden ones look like those.
	var counts []bool
	var misfits []float64
	encoder, err := engine.NewModelEncoder(m.D, m.Coding, m.FeatureMean, m.Normalize, threads)
	if err != nil {
		return s, err
	}
	fit, err := encoder.Encode(ctx, held, func(codes *engine.Codes) error {
		for i, cells := range codes.Cells {
			misfit := 0.0
			if cells > 0 {
				misfit = codes.Error[i] * codes.Error[i]
			}
			counts, misfits = append(counts, cells > 0), append(misfits, misfit)
		}
		return nil
	})
	if err != nil {
		return s, err
	}
	s = Score{RMSE: math.Sqrt(fit.SquaredError / float64(fit.Cells)), NonZeros: float64(fit.NonZeros) / float64(fit.Samples), Misfits: misfits}
	s.Squares, s.Energies = make([]float64, len(counts)), make([]float64, len(counts))
	m.Coding.Missing = "mask"
	if encoder, err = engine.NewModelEncoder(m.D, m.Coding, m.FeatureMean, m.Normalize, threads); err != nil {
		return s, err
	}
	dim, rows := held.Dim(), max(len(counts), 1)
	hidden := max(1, (dim+folds/2)/folds)
	q := quiz{Model: m, encoder: encoder, hidden: hidden, turns: min(dim/hidden, (enoughCodes+rows-1)/rows), score: &s}
	for first, step := 0, max(1, pieceValues/dim/q.turns); first < len(counts) && err == nil; first += step {
		n := min(step, len(counts)-first)
		err = q.ask(ctx, first, held.Rows64(int64(first), n, make([]float64, n*dim)), counts[first:][:n])
	}
	if err = errors.Join(err, held.Err()); err == nil && s.Cells == 0 {
		err = errors.New("the held-out samples have no cell to predict: all are missing, or left out for their missing cells")
	}
	return s, err
}

// A quiz hides so many cells of each sample in each of some turns.
type quiz struct {
	Model
	encoder       *engine.Encoder
	hidden, turns int
	score         *Score
}

// ask adds to the score those of the samples Y that count. They begin at the row first.
func (q quiz) ask(ctx context.Context, first int, Y []float64, counts []bool) error {
	type question struct {
		sample int
		cells  []int
	}
	questions := make([]question, 0, q.turns*len(counts))
	masked := engine.Matrix{Cols: q.D.Cols, Data: make([]float64, 0, q.turns*len(Y))}
	for i, y := range slices.Collect(slices.Chunk(Y, masked.Cols)) {
		if !counts[i] {
			continue
		}
		order := rand.New(rand.NewPCG(splitmix.At(uint64(0), int64(first+i)), 0)).Perm(len(y))
		for cells := range slices.Chunk(order[:q.turns*q.hidden], q.hidden) {
			questions, masked.Data, masked.Rows = append(questions, question{i, cells}), append(masked.Data, y...), masked.Rows+1
			for _, j := range cells {
				masked.Row(masked.Rows - 1)[j] = math.NaN()
			}
		}
	}
	_, err := q.encoder.Encode(ctx, masked, func(codes *engine.Codes) error {
		for row, asked := range questions[:len(codes.Cells)] {
			for _, j := range asked.cells {
				if y := Y[asked.sample*masked.Cols+j]; !math.IsNaN(y) {
					plain, coded := q.misses(y, j, codes, row)
					q.score.Squares[first+asked.sample] += coded * coded
					q.score.Energies[first+asked.sample] += plain * plain
					q.score.Cells++
				}
			}
		}
		questions = questions[len(codes.Cells):]
		return nil
	})
	return err
}

// misses is what is left of y, the value of cell j, after the means alone, and after a row's code too.
func (q quiz) misses(y float64, j int, codes *engine.Codes, row int) (plain, coded float64) {
	if q.FeatureMean != nil {
		y -= q.FeatureMean[j]
	}
	if len(codes.Mean) > 0 {
		y -= codes.Mean[row]
	}
	coded = y
	for at := codes.Start[row]; at < codes.Start[row+1]; at++ {
		coded -= codes.Value[at] * q.D.Row(int(codes.Index[at]))[j]
	}
	return y, coded
}
