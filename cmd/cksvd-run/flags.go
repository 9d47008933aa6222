package main

import (
	"cmp"
	"encoding/json"
	"runtime"

	"github.com/alecthomas/kong"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
)

type threadsFlag struct {
	Threads int `least:"1" most:"4096" help:"Threads per rank. Default: this rank's share of the CPUs." placeholder:"N"`
}

// threads is the flag's value, or the default for a command that runs alone.
func (f threadsFlag) threads() int {
	if f.Threads > 0 {
		return f.Threads
	}
	return runtime.GOMAXPROCS(0)
}

type seedFlag struct {
	Seed uint64 `default:"1" help:"Fixes every random draw."`
}

// shardFlags say how shards are read.
type shardFlags struct{ job.Reading }

func (f shardFlags) options(threads int) ckio.Options {
	options := f.ReadOptions()
	options.Threads = threads
	return options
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

// give tells a description which of its settings are on the command line.
func give(description any, parsed *kong.Context) {
	for _, element := range parsed.Path {
		if element.Flag != nil {
			setting.Give(description, element.Flag.Name)
		}
	}
}
