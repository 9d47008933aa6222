package main

import (
	"encoding/json"
	"os"
	"runtime"
)

type threadsFlag struct {
	Threads int `help:"Threads per rank. Default: this rank's share of the CPUs." placeholder:"N"`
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

type jsonFlag struct {
	JSON bool `name:"json" help:"Print one JSON object on standard output."`
}

func printJSON(object any) error {
	return json.NewEncoder(os.Stdout).Encode(object)
}
