package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/cksvd/slurm"
)

type sbatchCmd struct {
	Nodes         int           `above:"0" short:"N" placeholder:"N" help:"Nodes. Default: 1, or what --ntasks needs."`
	Ntasks        int           `above:"0" short:"n" xor:"tasks" placeholder:"N" help:"Ranks in all."`
	NtasksPerNode int           `above:"0" xor:"tasks" placeholder:"N" help:"Ranks on each node. Default: 1."`
	CPUsPerTask   int           `above:"0" name:"cpus-per-task" short:"c" default:"1" help:"CPUs, and so threads, of each rank."`
	Time          string        `short:"t" default:"1:00:00" help:"Time limit of each attempt, as Slurm spells it or such as 90m."`
	SignalBefore  time.Duration `placeholder:"TIME" help:"Pause this long before the limit. Default: a quarter of --time, up to 2m."`

	Partition string   `short:"p" placeholder:"NAME" help:"As in sbatch."`
	Account   string   `short:"A" placeholder:"NAME" help:"As in sbatch."`
	Mem       string   `placeholder:"SIZE" help:"Memory of each node, as in sbatch."`
	JobName   string   `short:"J" default:"cksvd" help:"As in sbatch."`
	Output    string   `short:"o" placeholder:"FILE" help:"The job's log, as in sbatch."`
	Array     string   `short:"a" placeholder:"1-8" help:"Run a job array, as in sbatch. {task} in the command stands for each job's number."`
	Option    []string `sep:"none" placeholder:"NAME[=VALUE]" help:"Any other option of sbatch, such as qos=long. May be repeated."`

	Submit  bool     `help:"Submit the script, where the default is to print it."`
	NoCheck bool     `help:"Submit without looking at the command's files, which only the nodes may see."`
	Command []string `arg:"" passthrough:"partial" help:"After --, the command that every rank runs, such as train, encode, patches or denoise."`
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
	batch := slurm.Batch{
		Dir: dir, CPUsPerTask: c.CPUsPerTask, Time: c.Time, Options: c.options(), SignalBefore: c.SignalBefore,
	}
	queued, err := newQueuedCommand(c.Command, batch)
	if err != nil {
		return err
	}
	batch.Command, batch.Resumes, batch.Temporary = append([]string{self}, queued.args...), queued.resumes, queued.ownCheckpoint
	text, err := batch.Script()
	if err != nil {
		return err
	}
	if c.Submit {
		if err := c.check(queued); err != nil {
			return err
		}
		if text, err = slurm.Submit(ctx, text); err != nil {
			return err
		}
	}
	return printText(text)
}

func (c *sbatchCmd) check(queued queuedCommand) error {
	if c.NoCheck {
		return nil
	}
	ranks := cmp.Or(c.Ntasks, cmp.Or(c.Nodes, 1)*cmp.Or(c.NtasksPerNode, 1))
	err := queued.check(ranks)
	if err == nil {
		return nil
	}
	if slices.ContainsFunc(c.options(), func(option string) bool { return strings.HasPrefix(option, "--dependency=") }) {
		slog.Warn("the job will fail unless the one that it waits for mends this: " + err.Error())
		return nil
	}
	return fmt.Errorf("not submitted: %w (if it will be otherwise on the nodes, add --no-check)", err)
}

func (c *sbatchCmd) options() []string {
	var options []string
	add := func(name string, value any) {
		if value != "" && value != 0 {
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
	add("array", c.Array)
	for _, option := range c.Option {
		options = append(options, "--"+strings.TrimPrefix(option, "--"))
	}
	return options
}
