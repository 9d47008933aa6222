// Package doctor is a short job that looks at what a long one would meet: each
// rank's machine and BLAS, the network between the ranks, and the output folder.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/slurm"
)

// Checkup is a job.Command.
type Checkup struct {
	Out     string `scope:"rank" default:"." placeholder:"PATH" help:"The folder that the long job will write in, or its own <out>. Default: this folder."`
	Scratch string `scope:"rank" placeholder:"DIR" help:"The long job's <scratch>. Default: $TMPDIR."`

	Report Report `kong:"-"` // the same on all ranks
}

// patience is how long the ranks of a launcher may take to start.
const patience = 20 * time.Second

// Report is all that the ranks found.
type Report struct {
	Launcher string    `json:"launcher"`
	Ranks    []Rank    `json:"ranks"`
	Network  *Network  `json:"network,omitempty"` // nil for one rank
	Findings []Finding `json:"findings"`
}

// Rank is what one rank found.
type Rank struct {
	Machine
	SelfTest
	Folder  Folder `json:"folder"`
	Scratch Space  `json:"scratch"`
}

// Outline implements job.Command.
func (c *Checkup) Outline() job.Outline {
	return job.Outline{Rendezvous: c.folder(), Advises: true, Result: &c.Report}
}

// Prepare checks the folder's name.
func (c *Checkup) Prepare(s *job.Setup) (map[string]any, error) {
	if s.Task.Launcher != slurm.Peers {
		s.Network.StartTimeout = cmp.Or(s.Network.StartTimeout, patience)
	}
	if info, err := os.Stat(c.folder()); err != nil || !info.IsDir() {
		return nil, setting.Errorf("there is no folder %s on this node: make it, or choose another <out>", c.folder())
	}
	return map[string]any{"the command": "doctor"}, nil
}

// ExplainUnmet is called by job.Run if the ranks fail to meet. Each then tells what it knows by itself.
func (c *Checkup) ExplainUnmet(s *job.Setup, err error) error {
	if m := Describe(s.Task, cmp.Or(s.Threads, s.Task.Threads())); s.Listener.Warn != nil {
		s.Listener.Warn(fmt.Errorf("rank %d on %s: CPUs %s, %s, %s, %s", m.Rank, m.Host, Ranges(m.CPUs), words.Counted(m.Threads, "thread"), words.Bytes(m.Memory), m.BLAS))
	}
	return setting.Errorf("the ranks did not meet: %w; they need a folder that all see (<rendezvous>), and a network without a firewall (<interface>)", err)
}

// Work makes the report.
func (c *Checkup) Work(_ context.Context, r *job.Rank) (err error) {
	// The ranks have just met, so those of one node test their cores at the same time, as they will use them.
	mine := Rank{Machine: Describe(r.Task, r.Threads), SelfTest: testProducts(r.Threads), Scratch: spaceIn(cmp.Or(c.Scratch, os.TempDir()))}
	if mine.Folder, err = probeFolder(r, c.folder()); err != nil {
		return err
	}
	report := Report{Launcher: string(r.Task.Launcher), Ranks: slices.Repeat([]Rank{mine}, r.Task.Size)}
	if r.Task.Size > 1 {
		if report.Network, err = measureNetwork(r.Group); err != nil {
			return err
		}
	}
	for rank := range report.Ranks {
		if err := job.BroadcastJSON(r.Group, rank, &report.Ranks[rank]); err != nil {
			return err
		}
	}
	report.Findings = report.diagnose()
	c.Report = report
	for _, finding := range report.Findings {
		if finding.Fault {
			r.FallShort(job.Failure(errors.New(finding.Problem + ": " + finding.Remedy)))
		}
	}
	return nil
}

// folder takes an Out that may be the long job's own: a file that is not there yet.
func (c *Checkup) folder() string {
	out := job.OutputOf(c.Out, 0)
	if info, err := os.Stat(out); err == nil && info.IsDir() || err != nil && filepath.Ext(out) == "" {
		return out
	}
	return filepath.Dir(out)
}
