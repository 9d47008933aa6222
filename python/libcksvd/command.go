package main

import (
	"context"
	"fmt"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/internal/job/all"
	"example.com/cksvd/internal/job/restore"
)

// command runs denoise or inpaint, by its name, on an array in memory. Its result is the restored array.
type command struct {
	Name        string
	Parameters  parameters
	Image, Mask *array
	dictionary
	Threads int
}

func (c *command) run(ctx context.Context, tell func(any)) (_ any, err error) {
	entry, _ := all.Named(c.Name)
	work := entry.New()
	for _, name := range []string{"noisy", "image", "mask", "out", "reference", "dataset", "white", "scratch", "type"} {
		if _, given := c.Parameters[name]; given {
			return nil, fmt.Errorf("%s is for files, and %s takes an array", name, c.Name)
		}
	}
	if err := c.Parameters.withDefaults(work); err != nil {
		return nil, err
	}
	var made result
	defer made.free()
	arrays := &restore.Arrays{Image: c.Image.lazy("the array"), Mask: c.Mask.lazy("the mask"), Result: made.allocate}
	if c.Atoms != nil {
		if arrays.Model, _, err = c.open(); err != nil {
			return nil, err
		}
	}
	work.(interface{ UseArrays(*restore.Arrays) }).UseArrays(arrays)
	if err := job.Run(ctx, setupFor(c.Threads, tell), work); err != nil {
		return nil, err
	}
	return made.handOver(), nil
}
