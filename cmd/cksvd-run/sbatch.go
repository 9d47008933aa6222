package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"example.com/cksvd/internal/job"
	"example.com/cksvd/slurm"
)

type sbatchCmd struct {
	Nodes         positive `short:"N" placeholder:"N" help:"Nodes. Default: 1, or what --ntasks needs."`
	Ntasks        positive `short:"n" xor:"tasks" aliases:"tasks" placeholder:"N" help:"Ranks in all."`
	NtasksPerNode positive `xor:"tasks" aliases:"tasks-per-node" placeholder:"N" help:"Ranks on each node. Default: 1."`
	CPUsPerTask   positive `name:"cpus-per-task" short:"c" default:"1" help:"CPUs, and so threads, of each rank."`
	Time          string   `short:"t" default:"1:00:00" help:"Time limit of each attempt, as Slurm spells it or such as 90m."`
	SignalBefore  duration `placeholder:"TIME" help:"Pause this long before the limit. Default: a quarter of --time, up to 2m."`

	Partition string   `short:"p" placeholder:"NAME" help:"As in sbatch."`
	Account   string   `short:"A" placeholder:"NAME" help:"As in sbatch."`
	Mem       string   `placeholder:"SIZE" help:"Memory of each node, as in sbatch."`
	JobName   string   `short:"J" default:"cksvd" help:"As in sbatch."`
	Output    string   `short:"o" placeholder:"FILE" help:"The job's log, as in sbatch."`
	Option    []string `sep:"none" placeholder:"NAME[=VALUE]" help:"Any other option of sbatch, such as qos=long. May be repeated."`

	Submit  bool     `help:"Submit the script, where the default is to print it."`
	Command []string `arg:"" passthrough:"partial" help:"After --, the train, encode or patches command that every rank runs."`
}

func (*sbatchCmd) Help() string {
	return `A train job pauses before its time limit, is requeued, and resumes, until it is done.
If the command has no --checkpoint, it gets one beside its --out.

Example:

  cksvd-run sbatch --nodes 4 --cpus-per-task 32 --time 4:00:00 --submit -- \
    train shards/ --out model.h5 --atoms 256 --sparsity 8`
}

func (c *sbatchCmd) Run(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	text, err := c.script(self, dir)
	if err != nil {
		return err
	}
	if c.Submit {
		if text, err = slurm.Submit(ctx, text); err != nil {
			return err
		}
	}
	if _, err := fmt.Print(text); err != nil {
		return exitError{exitFailed, err}
	}
	return nil
}

func (c *sbatchCmd) script(self, dir string) (string, error) {
	args, err := jobArguments(c.Command)
	if err != nil {
		return "", err
	}
	return slurm.Batch{
		Command: append([]string{self}, args...), Dir: dir, CPUsPerTask: int(c.CPUsPerTask), Time: c.Time,
		Options: c.options(), Resumes: args[0] == "train", SignalBefore: time.Duration(c.SignalBefore),
	}.Script()
}

func (c *sbatchCmd) options() []string {
	var options []string
	add := func(name string, value any) {
		if value != "" && value != positive(0) {
			options = append(options, fmt.Sprint("--", name, "=", value))
		}
	}
	add("job-name", c.JobName)
	if c.Ntasks > 0 {
		add("nodes", c.Nodes)
		add("ntasks", c.Ntasks)
	} else {
		add("nodes", cmp.Or(c.Nodes, 1))
		add("ntasks-per-node", cmp.Or(c.NtasksPerNode, 1))
	}
	add("partition", c.Partition)
	add("account", c.Account)
	add("mem", c.Mem)
	add("output", c.Output)
	for _, option := range c.Option {
		options = append(options, "--"+strings.TrimPrefix(option, "--"))
	}
	return options
}

// jobArguments checks a command line now, and not after hours in the queue, and
// gives a train command its checkpoint. The files need not exist yet.
func jobArguments(args []string) ([]string, error) {
	if args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 || !slices.Contains([]string{"train", "encode", "patches"}, args[0]) {
		return nil, errors.New("sbatch needs a train, encode or patches command after --")
	}
	parsed, err := newParser().Parse(args)
	if err != nil {
		return nil, fmt.Errorf("in the job's command: %w", err)
	}
	if i := slices.IndexFunc(parsed.Flags(), func(f *kong.Flag) bool {
		return (f.Name == "ranks" || f.Name == "peers") && !f.Target.IsZero()
	}); i >= 0 {
		return nil, fmt.Errorf("leave --%s out of the job's command: Slurm starts the ranks, as --nodes and --ntasks-per-node ask", parsed.Flags()[i].Name)
	}
	if train, ok := parsed.Selected().Target.Interface().(trainCmd); ok && train.Checkpoint == "" {
		folder := filepath.Clean(job.OutputOf(train.Out, 0)) + ".checkpoint"
		if strings.HasPrefix(folder, "-") {
			folder = "./" + folder
		}
		end := slices.Index(append(slices.Clip(args), "--"), "--") // flags end at a further --
		return slices.Concat(args[:end], []string{"--checkpoint", folder}, args[end:]), nil
	}
	return args, nil
}
