package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"syscall"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/slurm"
)

// An operation holds its own arguments. What it gives to tell reaches the caller as news.
type operation interface {
	run(ctx context.Context, tell func(any)) (result any, err error)
}

var operations = map[string]func() operation{
	"train":          func() operation { return new(train) },
	"command":        func() operation { return new(command) },
	"compare":        func() operation { return new(compare) },
	"patches":        func() operation { return new(patches) },
	"count_features": func() operation { return new(countFeatures) },
	"encode_files":   func() operation { return new(encodeFiles) },
	"read_dataset":   func() operation { return new(readDataset) },
	"load":           func() operation { return new(load) },
	"save":           func() operation { return new(save) },
	"encode":         func() operation { return new(encode) },
	"their_lars":     func() operation { return new(theirLARS) },
	"open_folder":    func() operation { return new(openFolder) },
	"commit_folder":  func() operation { return new(commitFolder) },
	"protect":        func() operation { return new(protect) },
	"close_folder":   func() operation { return new(closeFolder) },
	"create_shard":   func() operation { return new(createShard) },
	"write_rows":     func() operation { return new(writeRows) },
	"commit_shard":   func() operation { return new(commitShard) },
	"close_shard":    func() operation { return new(closeShard) },
}

type reply struct {
	Done   bool     `json:"done"`
	News   []any    `json:"news,omitempty"`
	Result any      `json:"result,omitempty"`
	Error  *failure `json:"error,omitempty"`
}

// A failure's Kind is "input", "faint", "storage", "memory" or "panic".
type failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Errno   int    `json:"errno,omitempty"`
}

func (r reply) String() string {
	text, err := json.Marshal(r)
	if err != nil {
		return reply{Done: r.Done, Error: &failure{Kind: "panic", Message: err.Error()}}.String()
	}
	return string(text)
}

// perform never panics: that would end the host's process.
func perform(ctx context.Context, name, arguments string, tell func(any)) (r reply) {
	r.Done = true
	defer func() {
		if cause := recover(); cause != nil {
			r.Error = &failure{Kind: "panic", Message: fmt.Sprintf("%v\n\n%s", cause, debug.Stack())}
		}
	}()
	op := operations[name]()
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(op)
	if err == nil {
		r.Result, err = op.run(ctx, tell)
	}
	if err != nil {
		r.Result, r.Error = nil, failureOf(err)
	}
	return r
}

// setupFor is a job's in this process. Threads that are not above 0 count back from the command's default.
func setupFor(threads int, tell func(any)) job.Setup {
	if threads <= 0 {
		threads = max(1, slurm.Task{LocalRanks: 1}.Threads()+threads)
	}
	warn := func(warning error) { tell(map[string]string{"warning": setting.Spell(warning, spell)}) }
	return job.Setup{Threads: threads, Listener: job.Listener{Warn: warn}}
}

// excused turns a shortfall into a warning, since there is a result.
func excused(err error, s job.Setup) error {
	if _, short := errors.AsType[job.Shortfall](err); short {
		s.Listener.Warn(err)
		return nil
	}
	return err
}

func failureOf(err error) *failure {
	f := &failure{Kind: "input", Message: setting.Spell(err, spell)}
	if errors.Is(err, job.ErrMemory) || errors.Is(err, syscall.ENOMEM) {
		f.Kind = "memory"
	} else if job.TooFaint(err) {
		f.Kind = "faint"
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok || errors.Is(err, ckio.ErrStorage) {
		f.Kind, f.Errno = "storage", int(errno)
	}
	return f
}
