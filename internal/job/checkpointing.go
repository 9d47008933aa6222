package job

import (
	"cmp"
	"time"

	"example.com/cksvd/engine/setting"
)

// Checkpointing is the settings of a job that can pause and resume.
type Checkpointing struct {
	Checkpoint      string        `scope:"rank" group:"Checkpoints" placeholder:"DIR" help:"Save here at intervals and on a signal. The same command resumes."`
	CheckpointEvery time.Duration `scope:"run" group:"Checkpoints" placeholder:"TIME" help:"The most work that a crash may lose. Default: 5m."`
}

func (c *Checkpointing) resolve() error {
	if c.CheckpointEvery != 0 && c.Checkpoint == "" {
		return setting.Errorf("<checkpoint-every> needs <checkpoint> DIR")
	}
	c.CheckpointEvery = cmp.Or(c.CheckpointEvery, 5*time.Minute)
	return nil
}
