package main

import (
	"errors"
	"fmt"
	"time"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/slurm"
)

// rankFlags say how many ranks there are and how they reach each other.
type rankFlags struct {
	Ranks        int           `group:"Ranks" above:"0" placeholder:"N" help:"Start N rank processes on this machine. Under srun or mpirun the launcher decides."`
	Topology     string        `group:"Ranks" default:"auto" help:"auto, ring, line, star, complete, torus, random:P, or a file with one edge \"i j [weight]\" a line."`
	Rendezvous   string        `group:"Ranks" placeholder:"DIR" help:"A folder that all ranks see, to find each other. Default: that of --out."`
	Interface    string        `group:"Ranks" placeholder:"NAME" help:"The network interface to listen on, such as ib0."`
	Rank         *int          `group:"Ranks" placeholder:"I" help:"This site's rank, from 0, where sites share no file system."`
	Peers        string        `group:"Ranks" placeholder:"FILE" help:"Line i is the host:port of rank i."`
	SecretFile   string        `group:"Ranks" placeholder:"FILE" help:"The secret that all sites of --peers hold."`
	PeerTimeout  time.Duration `group:"Ranks" default:"60s" help:"How long a neighbour may be silent."`
	StartTimeout time.Duration `group:"Ranks" placeholder:"TIME" help:"How long a rank may take to start. Default: --peer-timeout."`
}

func (f rankFlags) task() (slurm.Task, error) {
	switch {
	case f.Rank == nil && f.Peers == "" && f.SecretFile == "":
		return slurm.Detect()
	case f.Rank == nil || f.Peers == "" || f.SecretFile == "":
		return slurm.Task{}, errors.New("a separate site needs all of --rank, --peers and --secret-file")
	}
	task, err := slurm.Site(*f.Rank, f.Peers, f.SecretFile)
	if err == nil && f.Ranks != 0 && f.Ranks != task.Size {
		err = fmt.Errorf("--ranks is %d, but %s lists %d sites; leave out --ranks", f.Ranks, f.Peers, task.Size)
	}
	return task, err
}

// advise warns where the ranks or their threads are not what the user seems to expect.
func (c *onRanks) advise(r *job.Rank) {
	if !r.Reports() {
		return
	}
	switch task := r.Task; {
	case task.Unused > 0:
		r.Warnf("Slurm allocated %d tasks, but this is one process: put srun before the command", task.Unused)
	case task.Rank == 0 && c.Ranks != 0 && c.Ranks != task.Size:
		r.Warnf("--ranks %d is ignored: %s started %s", c.Ranks, task.Launcher, words.Counted(task.Size, "rank"))
	}
	if c.Job.Outline().Advises {
		return
	}
	for _, advice := range []string{r.Task.BindingAdvice(), blas.Advice(r.Threads)} {
		if advice != "" {
			r.Warnf("%s", advice)
		}
	}
}
