package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/store"
	"example.com/cksvd/slurm"
	"example.com/cksvd/slurm/mesh"
)

// failurePatience is how long a rank may take to clear up once the run has failed.
const failurePatience = 4 * time.Second

var processStart = time.Now()

// jobSpec is what a command that runs on several ranks adds to its rankFlags.
type jobSpec struct {
	threads    threadsFlag
	seed       uint64 // for a random topology
	rendezvous string // the default of --rendezvous
	output     string // the one file that the job writes, if so; no other job may write it meanwhile
	profile    string // --cpuprofile
	summary    any    // if set, the rank that reports prints it as JSON after a success
	text       bool   // prints the summary by its String method instead, if it has one
	ownAdvice  bool   // the job itself advises on CPUs and the BLAS
}

// soleJob is a job that has this process to itself.
type soleJob struct {
	job.Job
	jobSpec
	ranks int       // as --ranks asks
	rank  *job.Rank // once the ranks have met
}

// run runs a job as one of its ranks, or as the parent of --ranks.
func (f rankFlags) run(ctx context.Context, work job.Job, spec jobSpec) error {
	others := job.Others{Inputs: f.files(), Output: spec.profile}
	if task, onlyCheck := ctx.Value(queuedTask{}).(slurm.Task); onlyCheck {
		return checkQueued(job.Setup{Task: task, Topology: f.Topology, Seed: spec.seed, Others: others}, work)
	}
	task, err := f.task()
	if err != nil {
		return err
	}
	if task.Launcher != slurm.Peers {
		console.follower.Store(int64(task.Rank))
	}
	job.Commit = buildCommit()
	var bars stageProgress
	p := &soleJob{Job: work, jobSpec: spec, ranks: int(f.Ranks)}
	setup := job.Setup{
		Task: task, Topology: f.Topology, Seed: spec.seed, Threads: spec.threads.Threads, Others: others, Started: processStart,
		Listener: job.Listener{Info: func(line string) { slog.Info(line) }, Warn: func(w error) { slog.Warn(w.Error()) }, Stage: bars.begin, Iteration: bars.iteration},
		Network: slurm.Options{
			Rendezvous: cmp.Or(f.Rendezvous, spec.rendezvous), Interface: f.Interface,
			Output:  cmp.Or(spec.output, filepath.Join(spec.rendezvous, strings.Join(os.Args[1:], " "))),
			Timeout: f.PeerTimeout, StartTimeout: f.StartTimeout,
		},
	}
	if task.Launcher == slurm.None && f.Ranks > 1 {
		setup.Task.Size = p.ranks
		if err := setup.Check(work); err != nil {
			return err
		}
		return launch(ctx, p.ranks)
	}
	setup.Around = p.around
	err = job.Run(ctx, setup, work)
	switch bars.finish(); {
	case p.rank != nil && !p.rank.Reports() && err != nil && errors.Is(err, p.rank.Stopped):
		return exitError{code: exitCode(err)}
	case err != nil || spec.summary == nil || !p.rank.Reports():
		return err
	}
	if !spec.text {
		return printJSON(spec.summary)
	}
	if text, ok := spec.summary.(fmt.Stringer); ok {
		printf("%s", text)
	}
	return nil
}

// onRanks is the command for a job J that runs on several ranks. Its first flags are the job's settings.
type onRanks[J any] struct {
	Job J `embed:""`
	rankFlags
	threadsFlag
	profileFlag
	jsonFlag
}

func (c *onRanks[J]) Run(ctx context.Context, parsed *kong.Context) error {
	work := any(&c.Job).(job.Command)
	give(work, parsed)
	o := work.Outline()
	return c.run(ctx, work, jobSpec{
		threads: c.threadsFlag, seed: o.Seed, rendezvous: cmp.Or(o.Rendezvous, filepath.Dir(job.OutputOf(o.Output, 0))),
		output: o.Output, profile: c.CPUProfile, summary: o.Result, text: !c.JSON,
	})
}

func (p *soleJob) around(ctx context.Context, r *job.Rank) error {
	p.rank = r
	// Spare processors serve heartbeats, background writers and threads in CBLAS. Where there
	// is none of these, Go's scheduler would only keep waking a thread for them in vain.
	spare := 2
	if t, trains := p.Job.(*job.Training); trains && r.Task.Size == 1 && !t.StoresResiduals() {
		spare = 0
	}
	runtime.GOMAXPROCS(r.Threads + spare)
	context.AfterFunc(ctx, func() { abandonAfterFailure(ctx) })
	p.advise(r)
	release, err := holdOutput(job.OutputOf(p.output, r.Task.Rank))
	if err != nil {
		return err
	}
	defer release()
	path := job.OutputOf(p.profile, r.Task.Rank)
	if path == "" {
		return p.Job.Work(ctx, r)
	}
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return err
	}
	err = p.Job.Work(ctx, r)
	pprof.StopCPUProfile()
	return cmp.Or(err, new(store.Guard).At(path).Write(func(w io.Writer) error {
		_, err := profile.WriteTo(w)
		return err
	}))
}

// abandonAfterFailure ends a rank that another's failure finds in a step it
// cannot interrupt, such as one huge product or a read from a hung disk.
func abandonAfterFailure(work context.Context) {
	if failure, ok := errors.AsType[*mesh.Failure](context.Cause(work)); ok {
		time.Sleep(failurePatience)
		exit(work, failure)
	}
}
