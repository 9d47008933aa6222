// Package doctor is a short job that looks at what a long one would meet: each
// rank's machine and BLAS, the network between the ranks, and the output folder.
package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"example.com/cksvd/internal/job"
)

// Checkup is the Job. It runs once.
type Checkup struct {
	Folder  string // where the long job will write
	Scratch string // where it will unpack shards; empty for the temporary folder
	Report  Report // the result, the same on all ranks
}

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

// Prepare checks the folder's name.
func (c *Checkup) Prepare(*job.Setup) (map[string]any, error) {
	shared := map[string]any{"the command": "doctor"}
	if info, err := os.Stat(c.Folder); err != nil || !info.IsDir() {
		return shared, fmt.Errorf("there is no folder %s on this node: make it, or choose another --out", c.Folder)
	}
	return shared, nil
}

// Work makes the report.
func (c *Checkup) Work(_ context.Context, r *job.Rank) (err error) {
	// The ranks have just met, so those of one node test their cores at the same time, as they will use them.
	mine := Rank{Machine: Describe(r.Task, r.Threads), SelfTest: testProducts(r.Threads), Scratch: spaceIn(cmp.Or(c.Scratch, os.TempDir()))}
	if mine.Folder, err = probeFolder(r, c.Folder); err != nil {
		return err
	}
	report := Report{Launcher: string(r.Task.Launcher)}
	if r.Task.Size > 1 {
		if report.Network, err = measureNetwork(r.Group); err != nil {
			return err
		}
	}
	if report.Ranks, err = gather(r, mine); err != nil {
		return err
	}
	report.Findings = report.diagnose()
	c.Report = report
	return nil
}

// FolderOf takes an --out that may be the long job's own: a file that is not there yet.
func FolderOf(out string) string {
	if info, err := os.Stat(out); err == nil && info.IsDir() || err != nil && filepath.Ext(out) == "" {
		return out
	}
	return filepath.Dir(out)
}

func gather(r *job.Rank, mine Rank) ([]Rank, error) {
	all := make([]Rank, r.Task.Size)
	own, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	for rank := range all {
		text, err := r.Group.Broadcast(rank, own)
		if err == nil {
			err = json.Unmarshal(text, &all[rank])
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
