package cost

import (
	"math"

	"example.com/cksvd/engine/graph"
)

// Work is the seconds that the parts of an iteration take on one core.
type Work struct {
	Sample float64 // to draw and code one, and add up its part of the update
	Gram   float64 // or, for a coder that holds none, the search for twins
	Atoms  float64 // the rest, which every rank repeats
}

const (
	// The links are taken to be a cluster's, of 10 Gbit/s.
	roundSeconds, byteSeconds = 50e-6, 8 / 10e9
	// serialShare is what a rank's threads cannot share of its work.
	serialShare = 0.01
	// Starting and awaiting the threads, a dozen times an iteration, takes this long for each doubling of them.
	wakeSeconds = 100e-6
	// threadRows is the fewest samples that are worth a thread.
	threadRows = 24
	// mostRanks is the size of the largest graph.
	mostRanks = 1 << 14
)

// Count estimates the work from the job's sizes alone, at the speed of a recent x86 core.
func (j Job) Count() Work {
	atoms, dim, nonZeros := float64(j.Atoms), float64(j.Dim), j.NonZeros()
	const nanosecond, reviews = 1e-9, 0.5 // the latter in an iteration
	if j.Coder == "shortlist" {
		screens := 3.0 // of a sample
		if j.Atoms >= 1<<14 {
			screens = 2
		}
		screen := atoms * (0.1 + 0.007*dim)
		w := Work{Sample: nanosecond * (5000 + screens*screen + nonZeros*(3*dim+nonZeros*(20+0.03*dim))), Atoms: nanosecond * (50_000 + 15*atoms*dim)}
		if j.Replace == "on" {
			w.Gram = nanosecond * reviews * atoms * (screen + 2*atoms)
		}
		return w
	}
	if j.Sweeps(j.Atoms) {
		const sweeps = 5
		sweep := atoms * (1 + 0.03*dim)
		w := Work{Sample: nanosecond * (10_000 + sweeps*sweep + nonZeros*dim*(4+0.08*nonZeros)), Atoms: nanosecond * (50_000 + 12*atoms*dim)}
		if j.Replace == "on" {
			w.Gram = nanosecond * reviews * atoms * sweep
		}
		return w
	}
	return Work{
		Sample: nanosecond * (400 + 0.025*atoms*dim + atoms*nonZeros*(0.3+0.02*nonZeros) + dim*nonZeros),
		Gram:   nanosecond * atoms * atoms * (0.5 + 0.0125*dim),
		Atoms:  nanosecond * (50_000 + atoms*atoms*0.5 + 12*atoms*dim),
	}
}

// Seconds is the time of an iteration with such a batch, where each thread of each rank of g has a core.
func (j Job) Seconds(w Work, batch int64, g *graph.Graph, threads int) float64 {
	ranks := float64(g.Size())
	if !j.holdsGram() || j.sharesGram(g.Size(), threads) {
		w.Gram /= ranks
	}
	rows, fixed := float64(batch)/ranks, w.Gram+w.Atoms
	coding := math.Ceil(rows / min(float64(threads), math.Ceil(rows/threadRows)))
	shared, whole := coding*w.Sample+fixed/float64(threads), rows*w.Sample+fixed
	shared += wakeSeconds * math.Log2(float64(threads))
	rounds, bytes := j.Traffic(g, threads)
	return (1-serialShare)*shared + serialShare*whole + rounds*roundSeconds + bytes*byteSeconds
}

// Efficiency is the share of their time for which the cores do what one core alone would have to.
func (j Job) Efficiency(w Work, g *graph.Graph, threads int) float64 {
	first, last := j.Batches()
	batch := (first + last + 1) / 2
	return (float64(batch)*w.Sample + w.Gram + w.Atoms) / j.Seconds(w, batch, g, threads) / float64(g.Size()*threads)
}

// UsableCores is the most cores, in ranks of up to so many threads, that keep an Efficiency of a half.
// It tries threads and then ranks by powers of two, on the auto graph.
func (j Job) UsableCores(w Work, threads int) int {
	usable := 1
	for ranks, each := 1, 1; ranks <= mostRanks; {
		g, err := graph.New("auto", ranks, 0)
		if err != nil || j.Efficiency(w, g, each) < 0.5 {
			break
		}
		if usable = ranks * each; each < threads {
			each = min(2*each, threads)
		} else {
			ranks *= 2
		}
	}
	return usable
}
