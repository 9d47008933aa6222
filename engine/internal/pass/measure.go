package pass

import (
	"context"
	"math"
	"slices"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/exact"
)

// A Measure is how a dictionary fits a corpus, as coding all of it would show.
type Measure struct {
	// RMSE is per cell of the samples as given, and NaN if they have none. Normalized is that of the samples as coded.
	RMSE, Normalized float64
	// StandardError is that of RMSE, as a share of it. It is 0 if every sample was coded.
	StandardError float64
	NonZeros      float64   // of the average sample
	Usage         []float64 // by atom, the share of the samples that use it
	Samples       int64     // that were coded
}

const (
	// WantedError is the StandardError at which a measure is all but sure to lie within 1%.
	WantedError = 0.003
	// leastPoll is the fewest samples that a measure rests on, since fewer say too little of their own error.
	leastPoll = 1 << 14
	// mostPoll bounds the measure of a corpus that is too large to code whole.
	mostPoll = 1 << 20
	// thresholdError is about how well, as a share, a poll knows the threshold of a budget.
	thresholdError = 0.02
)

// A Budget is a mean sparsity to meet, or zero, with a guess at the threshold that meets it.
type Budget struct{ Mean, Threshold float64 }

// Measure codes at least size samples of the ranks' data, and more until their standard error is WantedError. It is
// collective, gives the same bits on any layout, and leaves the pass with its own samples and settings.
func (p Pass[T]) Measure(ctx context.Context, data dense.Source, group *consensus.Group, key draw.Key, size int64, budget Budget) (m Measure, err error) {
	p.settings.Errors, p.settings.Rough = true, false
	total, err := p.Join(data, group)
	if err != nil {
		return m, err
	}
	energy, err := p.meanEnergy(ctx, group, key.With(0), total)
	if err != nil {
		return m, err
	}
	most := total
	if size = max(size, leastPoll); total*int64(p.dim) > wholeValues {
		most = min(total, max(size, mostPoll))
	}
	if size > total/3 { // a second round would cost more than that
		size = total
	}
	for round := int64(1); ; round++ {
		q, err := p.poll(ctx, group, key.With(round), total, size, energy)
		if err != nil {
			return m, err
		}
		if m, err = p.measure(ctx, group, q, budget, energy); err != nil || m.StandardError <= WantedError || size >= most {
			return m, err
		}
		size = int64(min(float64(most), 1.3*float64(size)*math.Pow(min(m.StandardError, 1)/WantedError, 2)))
	}
}

func (p *Pass[T]) measure(ctx context.Context, group *consensus.Group, q *poll, budget Budget, meanEnergy float64) (m Measure, err error) {
	looked := float64(sum(q.looked))
	if budget.Mean > 0 {
		if err := p.meet(ctx, group, q, budget, looked); err != nil {
			return m, err
		}
	}
	// All sums are weighted, and the counts are in quanta of weight. The last error is of all groups, as coded.
	atoms, n := len(p.Dictionary.Atoms())/p.dim, groups+1
	sums := make([]int64, (n+1)*exact.Digits+3*n+atoms)
	errors, counts := exact.Sums(sums), sums[(n+1)*exact.Digits:]
	weights, nonZeros, unfitted, uses := counts[:n], counts[n:2*n], counts[2*n:3*n], counts[3*n:]
	drawn := q.drawn
	if err := p.Run(ctx, q.batch(), Consumer[T]{Parts: 1, Take: func(_ int, piece *Piece[T]) error {
		for i, weight := range piece.Weights {
			g, quanta, square := drawn[i].group, int64(weight/draw.WeightQuantum), weight*piece.Codes.Error[i]
			if errors.At(n).Add(square); p.steps.Normalize {
				square *= piece.Removed[i].Norm * piece.Removed[i].Norm
			}
			errors.At(g).Add(square)
			index, _ := piece.Code(i)
			weights[g], nonZeros[g] = weights[g]+quanta, nonZeros[g]+quanta*int64(len(index))
			for _, k := range index {
				uses[k] += quanta
			}
		}
		for j, i := range piece.Codes.Incomplete {
			unfitted[drawn[i].group] += int64(piece.Weights[i]/draw.WeightQuantum) * int64(piece.Codes.Unfitted[j])
		}
		drawn = drawn[len(piece.Rows):]
		return nil
	}}); err != nil {
		return m, err
	}
	if err := group.SumIntegers(sums); err != nil {
		return m, err
	}

	squares, weight := make([]float64, n), float64(sum(weights))
	for g := range squares {
		squares[g] = errors.At(g).Value()
	}
	total, present := sum(squares), float64(p.dim)-float64(sum(unfitted))/weight
	m = Measure{
		RMSE: math.Sqrt(total / looked / present), Normalized: math.Sqrt(errors.At(n).Value() / looked / present),
		NonZeros: float64(sum(nonZeros)) / weight, Samples: sum(q.count),
	}
	for _, quanta := range uses {
		m.Usage = append(m.Usage, float64(quanta)/weight)
	}
	if total == 0 {
		return m, nil
	}
	// A group moves the result by its errors, by the cells that it lacks, and by the atoms that it takes from a budget.
	price := p.settings.MinGain * draw.WeightQuantum / total
	if p.steps.Normalize {
		price *= meanEnergy
	}
	for g := range squares {
		share := float64(weights[g]) / weight
		lacking, taken := float64(unfitted[g])-share*float64(sum(unfitted)), float64(nonZeros[g])-share*float64(sum(nonZeros))
		squares[g] = squares[g]/total + lacking/weight/present + price*taken
	}
	m.StandardError = q.standardError(squares[:groups]) / 2 // a root has half the relative error
	if budget.Mean > 0 && p.steps.Normalize && m.Samples < int64(looked) {
		// The largest samples share the threshold of the others, and their errors jump with it.
		m.StandardError += thresholdError * squares[groups]
	}
	return m, nil
}

// meet sets the threshold at which the poll, which stands for so many rows, has the budget's mean sparsity.
func (p *Pass[T]) meet(ctx context.Context, group *consensus.Group, q *poll, budget Budget, rows float64) error {
	peaks, err := p.Peaks(ctx, q.ranges, group)
	if err != nil || slices.Max(peaks) == 0 {
		return err
	}
	peak := slices.Max(peaks)
	threshold, err := p.AgreeOnThreshold(ctx, group, q.batch, budget.Mean*rows, peak, min(budget.Threshold/peak, 1))
	p.SetThreshold(threshold * peak)
	return err
}

// standardError is that of a total over the poll, given each group's part of it.
func (q *poll) standardError(parts []float64) float64 {
	total, count := sum(parts), float64(sum(q.count[:groups]))
	if count == 0 {
		return 0
	}
	var squares float64
	for g, part := range parts {
		// A group's part should follow the rows that it drew. If not all were looked at, those that were may be unusual too.
		due := float64(q.count[g]) / count
		if !q.whole() {
			due += float64(q.looked[g])/float64(sum(q.looked)) - float64(q.expected[g])/float64(sum(q.expected))
		}
		squares += (part - due*total) * (part - due*total)
	}
	if q.whole() { // what is drawn is known
		squares *= 1 - count/float64(sum(q.looked[:groups]))
	}
	return math.Sqrt(squares * groups / (groups - 1))
}
