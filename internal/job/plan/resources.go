package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/cost"
	"example.com/cksvd/engine/graph"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
)

// Resources is what a default run asks of machines like this one.
type Resources struct {
	Threads               int     `json:"threads"` // of each rank
	FirstBatch            int64   `json:"first_batch"`
	Batch                 int64   `json:"batch"` // once it has grown
	FirstIterationSeconds float64 `json:"first_iteration_seconds"`
	IterationSeconds      float64 `json:"iteration_seconds"`
	Efficiency            float64 `json:"efficiency"`
	UsableCores           int     `json:"usable_cores"`
	Memory                int64   `json:"memory_bytes"` // of each rank
	CheckpointingMemory   int64   `json:"memory_bytes_with_checkpoint"`

	ranks int
}

// planResources returns nil for more atoms than can be trained, of which the theory can still speak.
func (j *Job) planResources(ctx context.Context, r *job.Rank, network *graph.Graph) (*Resources, error) {
	settings, err := engine.Settings{Atoms: j.Atoms, Coding: engine.Coding{Sparsity: int(math.Ceil(j.Sparsity))}}.ResolveFor(j.Dim)
	if err := cmp.Or(err, settings.CheckDim(j.Dim)); err != nil {
		r.Warnf("train would refuse this: %v", err)
		return nil, nil
	}
	run := cost.Job{Settings: settings, Dim: j.Dim, Samples: j.Samples}
	work, err := calibrate(ctx, run)
	if err != nil {
		return nil, err
	}
	p := &Resources{Threads: r.Threads, ranks: network.Size()}
	if p.ranks > 1 && j.threads == 0 {
		p.Threads = 1
	}
	p.FirstBatch, p.Batch = run.Batches()
	p.FirstIterationSeconds = run.Seconds(work, p.FirstBatch, network, p.Threads)
	p.IterationSeconds = run.Seconds(work, p.Batch, network, p.Threads)
	p.Efficiency, p.UsableCores = run.Efficiency(work, network, p.Threads), run.UsableCores(work, p.Threads)
	p.Memory, p.CheckpointingMemory = run.Memory(p.ranks, p.Threads, false), run.Memory(p.ranks, p.Threads, true)
	return p, nil
}

func (p *Resources) print(page *words.Page) {
	page.Printf("\nA default run on %s of %s, predicted from a short trial on this machine\n",
		words.Counted(p.ranks, "rank"), words.Counted(p.Threads, "thread"))
	if p.Batch == p.FirstBatch {
		page.Printf("  An iteration of %d samples takes %s.\n", p.Batch, briefTime(p.IterationSeconds))
	} else {
		page.Printf("  An iteration takes %s at first and %s later, as its batch grows from %d to %d samples.\n",
			briefTime(p.FirstIterationSeconds), briefTime(p.IterationSeconds), p.FirstBatch, p.Batch)
	}
	page.Printf("  The job can use about %s, in ranks of %s. With more, over half of their time is lost.\n",
		words.Counted(p.UsableCores, "core"), words.Counted(min(p.Threads, p.UsableCores), "thread"))
	page.Printf("  A rank needs %s of memory, or %s with %s, besides its mapped shards.\n",
		words.Bytes(p.Memory), words.Bytes(p.CheckpointingMemory), setting.Name{Setting: "checkpoint"})
}

func briefTime(seconds float64) string {
	switch {
	case seconds < 0.0995:
		return fmt.Sprintf("%.2g ms", 1e3*seconds)
	case seconds < 10:
		return fmt.Sprintf("%.2g s", seconds)
	}
	return words.Time(time.Duration(seconds * float64(time.Second)))
}
