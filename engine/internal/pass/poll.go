package pass

import (
	"context"
	"math"
	"slices"
	"sync"

	"example.com/cksvd/blas/dense"
	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/internal/draw"
	"example.com/cksvd/engine/internal/exact"
)

const (
	// wholeValues is the size up to which a poll looks at the norm of every row, and so misses no large one.
	wholeValues = 1 << 28
	// Of a larger corpus it looks at a stretch of rows for every drawsPerStretch that it draws, in at
	// most mostStretches. These are as long as lookedValues allows, up to lookedPerDraw rows for a draw.
	drawsPerStretch, mostStretches, lookedValues, lookedPerDraw = 8, 1 << 15, 1 << 24, 8
	// The mean energy is taken from so many stretches of so many rows.
	pilotStretches, pilotRows = 256, 8
	// evenShare of the draws go to all rows alike. The rest go by energy, as most errors do.
	evenShare = 0.3
	// chanceQuantum makes chances whole numbers, which add up alike in any order.
	chanceQuantum = 0x1p-24
	// groups is how many parts of a poll are compared to find its standard error.
	groups = 64
)

// A poll is a batch that stands for the whole corpus. The corpus is cut into equal strata, a random stretch of each is
// looked at, and each row there is drawn with a chance that grows with its energy. It depends on no layout.
type poll struct {
	stretch, stratum int64        // their lengths, which are equal if every row is looked at
	ranges           []draw.Range // this rank's part of each stretch
	drawn            []drawnRow   // on this rank, ascending
	// By group, over all ranks: the rows looked at, the sum of their chances in quanta, and the rows drawn.
	looked, expected, count []int64
}

// A tally is one thread's part of a poll's sums.
type tally struct {
	looked, expected, count [groups + 1]int64
	_                       dense.Padding
}

type drawnRow struct {
	row    int64
	chance float64
	group  int // or groups, for a row that any poll would draw
}

func (p *Pass[T]) newPoll(key draw.Key, total, stretches, stretch int64) *poll {
	q := &poll{stretch: stretch, stratum: stretch * max(1, total/stretches/stretch)}
	for first, mine := int64(0), p.Mine(); first < total; first += q.stratum {
		from := first + stretch*int64(uint64(key.With(^first))%uint64(q.stratum/stretch))
		q.ranges = append(q.ranges, draw.Range{First: from, Len: stretch}.Within(mine))
	}
	return q
}

func (q *poll) whole() bool { return q.stratum == q.stretch }

// meanEnergy is about that of the samples before they are normalised. It is collective.
func (p *Pass[T]) meanEnergy(ctx context.Context, group *consensus.Group, key draw.Key, total int64) (float64, error) {
	var lock sync.Mutex
	sums := exact.NewSums(2)
	if err := p.scan(ctx, p.newPoll(key, total, pilotStretches, pilotRows).ranges, true, func(_, _ int, _ int64, squares []float64) {
		lock.Lock()
		defer lock.Unlock()
		for _, square := range squares {
			sums.AddEach([]float64{min(square, 1e300), 1})
		}
	}); err != nil {
		return 0, err
	}
	err := group.SumIntegers(sums)
	return sums.At(0).Value() / max(1, sums.At(1).Value()), err
}

// poll draws about size rows of the corpus's total, or all of them. It is collective.
func (p *Pass[T]) poll(ctx context.Context, group *consensus.Group, key draw.Key, total, size int64, meanEnergy float64) (*poll, error) {
	dim := int64(p.dim)
	stretches, stretch := total, draw.RunRows(p.dim)
	if total*dim > wholeValues && size < total {
		stretches = min(size/drawsPerStretch, mostStretches)
		stretch = size * min(max(lookedValues/(size*dim), 1), lookedPerDraw) / stretches
	}
	q := p.newPoll(key, total, stretches, stretch)
	rate := float64(size) / float64(total) * float64(q.stratum/q.stretch)
	even, byEnergy := evenShare*rate, min((1-evenShare)*rate/meanEnergy, math.MaxFloat64)
	if rate > 0.9 && q.whole() {
		even = 1
	}
	if !q.whole() { // they are read to draw, and again to code
		p.Keep(slices.Values(q.ranges))
	}

	tallies, drawn := make([]tally, len(p.coders)), make([][]drawnRow, len(q.ranges))
	if err := p.scan(ctx, q.ranges, true, func(thread, i int, at int64, squares []float64) {
		own := &tallies[thread]
		for j, square := range squares {
			d := drawnRow{q.ranges[i].First + at + int64(j), even + byEnergy*square, i % groups}
			hash := key.With(d.row)
			if q.whole() {
				d.group = int(hash % groups)
			}
			if !(d.chance < 1) {
				if d.chance = 1; q.whole() {
					d.group = groups
				}
			}
			own.looked[d.group]++
			if own.expected[d.group] += int64(d.chance / chanceQuantum); hash.Uniform() <= d.chance {
				drawn[i] = append(drawn[i], d)
				own.count[d.group]++
			}
		}
	}); err != nil {
		return nil, err
	}
	q.drawn = slices.Concat(drawn...)
	sums := make([]int64, 3*(groups+1))
	for _, own := range tallies {
		move(sums, slices.Concat(own.looked[:], own.expected[:], own.count[:]))
	}
	q.looked, q.expected, q.count = sums[:groups+1], sums[groups+1:2*(groups+1)], sums[2*(groups+1):]
	return q, group.SumIntegers(sums)
}

// batch weighs each row by the inverse of its chance, and undoes the luck of drawing more or fewer than expected.
func (q *poll) batch() Batch {
	return &pollBatch{q.drawn, chanceQuantum * float64(sum(q.expected[:groups])) / float64(max(1, sum(q.count[:groups])))}
}

type pollBatch struct {
	left       []drawnRow
	correction float64
}

func (b *pollBatch) Left() int64 { return int64(len(b.left)) }

func (b *pollBatch) Next(rows []int64, weights []float64) ([]int64, []float64) {
	for ; len(b.left) > 0 && len(rows) < cap(rows); b.left = b.left[1:] {
		weight := 1.0
		if d := b.left[0]; d.group < groups {
			weight = math.Round(b.correction/d.chance/draw.WeightQuantum) * draw.WeightQuantum
		}
		rows, weights = append(rows, b.left[0].row), append(weights, weight)
	}
	return rows, weights
}

func sum[N int64 | float64](terms []N) (total N) {
	for _, term := range terms {
		total += term
	}
	return total
}
