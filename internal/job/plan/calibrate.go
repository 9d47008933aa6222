package plan

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/cost"
)

// The largest trial. The work of a larger job is scaled up from it, by Count.
const mostAtoms, mostValues, mostNonZeros = 4096, 1 << 21, 32

// calibrate measures the work of the default rule on this machine, in two seconds or so at most.
// It trains on noise, on one thread, with a small batch and with a larger one.
func calibrate(ctx context.Context, j cost.Job) (cost.Work, error) {
	trial := cost.Job{Settings: j.Settings}
	trial.Atoms = min(j.Atoms, mostAtoms)
	trial.Dim = min(j.Dim, mostValues/trial.Atoms)
	trial.MeanSparsity, trial.Sparsity = 0, min(int(math.Ceil(j.NonZeros())), mostNonZeros, trial.Dim, trial.Atoms)
	trial.Replace, trial.Init = "off", "random"
	counted := trial.Count()

	// The samples must cost enough to stand out from the rest.
	const few, leastSeconds = 32, 0.01
	many := few + int64(max(leastSeconds, (counted.Gram+counted.Atoms)/2)/counted.Sample)
	noise, rng := make([]float64, 2*many*int64(trial.Dim)), rand.New(rand.NewPCG(1, 1))
	for i := range noise {
		noise[i] = rng.NormFloat64()
	}
	data := engine.Matrix{Rows: int(2 * many), Cols: trial.Dim, Data: noise}
	quick, err := iterationSeconds(ctx, trial, data, few)
	if err != nil {
		return cost.Work{}, err
	}
	slow, err := iterationSeconds(ctx, trial, data, many)
	if err != nil {
		return cost.Work{}, err
	}
	// Neither part is next to nothing, whatever a disturbed clock says.
	sample := max(slow-quick, slow/8) / float64(many-few)
	fixed := max(quick-few*sample, quick/8) / (counted.Gram + counted.Atoms)
	w := j.Count()
	return cost.Work{Sample: w.Sample * sample / counted.Sample, Gram: w.Gram * fixed, Atoms: w.Atoms * fixed}, nil
}

// iterationSeconds is the least of a few, since the first has pages to fault in.
func iterationSeconds(ctx context.Context, j cost.Job, data engine.Matrix, batch int64) (float64, error) {
	const enough = 250 * time.Millisecond
	j.Batch = batch
	trainer, err := engine.NewTrainer(ctx, data, j.Settings, engine.Site{Threads: 1})
	least, begun := time.Duration(math.MaxInt64), processorTime()
	for n := 0; err == nil && (n < 2 || n < 5 && processorTime()-begun < enough); n++ {
		start := processorTime()
		_, err = trainer.Step(ctx)
		least = min(least, processorTime()-start)
	}
	return least.Seconds(), err
}

// processorTime is not lengthened by a login node's other users, as the time of day would be.
func processorTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // it fails only for a bad pointer
	return time.Duration(now.Nano())
}
