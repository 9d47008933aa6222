package main

import (
	"context"
	"fmt"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/internal/job/all"
)

// command runs any job by its name, on files and on one rank. Its result is what --json prints.
type command struct {
	Name       string
	Parameters parameters
	Threads    int
}

func (c *command) run(ctx context.Context, tell func(any)) (any, error) {
	entry, known := all.Named(c.Name)
	if !known {
		return nil, fmt.Errorf("there is no command %q", c.Name)
	}
	work := entry.New()
	for s := range setting.All(work) {
		_, given := c.Parameters[s.Python]
		_, required := s.Tag.Lookup("required")
		if text, has := s.Tag.Lookup("default"); has && !given {
			if err := s.Set(text); err != nil {
				return nil, err
			}
		} else if required && !given {
			return nil, fmt.Errorf("%s needs %s", c.Name, s.Python)
		}
	}
	if err := c.Parameters.into(work); err != nil {
		return nil, err
	}
	if err := job.Run(ctx, setupFor(c.Threads, tell), work); err != nil {
		return nil, err
	}
	return work.Outline().Result, nil
}
