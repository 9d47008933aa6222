package main

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"runtime/pprof"

	ckio "example.com/cksvd/io"
)

type profileFlag struct {
	CPUProfile string `name:"cpuprofile" placeholder:"FILE" help:"Write a CPU profile of rank 0, or with {rank} in FILE of every rank."`
}

// profiled wraps a job's work in the profile, if there is to be one.
func (f profileFlag) profiled(work func(context.Context, *job) error) func(context.Context, *job) error {
	return func(ctx context.Context, j *job) error {
		path := outputOf(f.CPUProfile, j.task.Rank)
		if path == "" {
			return work(ctx, j)
		}
		var profile bytes.Buffer
		if err := pprof.StartCPUProfile(&profile); err != nil {
			return err
		}
		err := work(ctx, j)
		pprof.StopCPUProfile()
		return cmp.Or(err, ckio.WriteFile(path, func(w io.Writer) error {
			_, err := profile.WriteTo(w)
			return err
		}))
	}
}
