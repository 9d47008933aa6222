package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"example.com/cksvd/blas"
	ckio "example.com/cksvd/io"
)

// commit is set by -ldflags "-X main.commit=..." where the build has no repository to ask.
var commit string

type versionFlag bool

// BeforeReset is kong's earliest hook: it runs before a missing command is noticed.
func (versionFlag) BeforeReset(app *kong.Kong) error {
	_, err := fmt.Fprintf(app.Stdout, "cksvd-run commit %s, %s, HDF5 %s, %s, %s kernels\n",
		buildCommit(), runtime.Version(), ckio.HDF5Version(), blas.Library(), blas.Tier())
	if err == nil {
		app.Exit(0)
	}
	return err
}

func buildCommit() string {
	if commit != "" {
		return commit
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return "unknown"
}
