package main

import (
	"cmp"
	"encoding/json"
	"runtime"

	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

type threadsFlag struct {
	Threads threadCount `help:"Threads per rank. Default: this rank's share of the CPUs." placeholder:"N"`
}

// threads is the flag's value, or the default for a command that runs alone.
func (f threadsFlag) threads() int {
	if f.Threads > 0 {
		return int(f.Threads)
	}
	return runtime.GOMAXPROCS(0)
}

type seedFlag struct {
	Seed uint64 `default:"1" help:"Fixes every random draw."`
}

// shardFlags say how shards are read.
type shardFlags struct {
	Dataset   string `group:"Shards" placeholder:"PATH" help:"The matrix within each shard. Default: /Y, or the only plausible one."`
	Transpose bool   `group:"Shards" help:"Samples are columns."`
	LastAxis  bool   `group:"Shards" help:"Every vector along an array's last axis is a sample, as in a spectral cube. With --transpose, along its first."`
	Scratch   string `group:"Shards" placeholder:"DIR" help:"The folder for unpacked shards and for arrays above --memory. Default: $TMPDIR."`
}

func (f shardFlags) options(threads int) ckio.Options {
	return ckio.Options{Dataset: f.Dataset, Transpose: f.Transpose, LastAxis: f.LastAxis, Scratch: f.Scratch, Threads: threads}
}

func (f shardFlags) samples(shards []string) job.Samples {
	return job.Samples{Shards: shards, Options: f.options(0)}
}

type checkpointFlags struct {
	Checkpoint      string   `group:"Checkpoints" placeholder:"DIR" help:"Save here at intervals and on a signal. The same command resumes."`
	CheckpointEvery duration `group:"Checkpoints" placeholder:"TIME" help:"The most work that a crash may lose. Default: 5m."`
}

type profileFlag struct {
	CPUProfile string `name:"cpuprofile" placeholder:"FILE" help:"Write a CPU profile of rank 0, or with {rank} in FILE of every rank."`
}

type jsonFlag struct {
	JSON bool `name:"json" help:"Print one JSON object on standard output."`
}

// ifJSON is nil without the flag.
func (f jsonFlag) ifJSON(object any) any {
	if !f.JSON {
		return nil
	}
	return object
}

func printJSON(object any) error {
	err := json.NewEncoder(&stdout).Encode(object)
	return cmp.Or(stdout.outcome(), err)
}
