package job

import (
	"os"

	ckio "example.com/cksvd/io"
)

// CheckResume finds, after Prepare and without the data, a checkpoint that the run would refuse.
func (t *Training) CheckResume() error { return checkResume(t.Checkpoint, t.identity) }

// CheckResume is as for a Training.
func (e *Encoding) CheckResume() error { return checkResume(e.Checkpoint, e.identity) }

func checkResume(dir string, now identity) error {
	dir, _ = ckio.ForRank(dir, 0)
	if _, err := os.Stat(dir); err != nil {
		return nil //nolint:nilerr // the run makes the folder
	}
	alone := &Rank{}
	c, err := alone.openCheckpoints(dir, false)
	if err != nil {
		return err
	}
	defer c.store.Close()
	for _, held := range c.held {
		if err := c.checkUnchanged(held, now); err != nil {
			return err
		}
	}
	return nil
}
