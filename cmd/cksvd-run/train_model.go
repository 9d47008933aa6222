package main

import (
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
)

// modelConfig is the attribute config of a model.
type modelConfig struct {
	engine.Settings
	// These hide the settings of the same names, to spell "all" and "auto" as the flags do.
	Batch      any `json:"batch"`
	Block      any `json:"block"`
	PowerIters any `json:"power_iters"`

	InitFile string  `json:"init_file,omitempty"`
	MaxTime  float64 `json:"max_time,omitempty"` // seconds
	Samples  int64   `json:"samples"`
	Ranks    int     `json:"ranks"`
	Topology string  `json:"topology"`
	Threads  int     `json:"threads"`
	Commit   string  `json:"commit"`
}

// finish writes the results of a run that reached its end. It is collective.
func (t *training) finish() error {
	if t.checkpoints != nil { // so that a higher --iters can extend the run
		if err := t.saveCheckpoint(); err != nil {
			return err
		}
	}
	model, err := t.model(t.trainer.Dictionary(), t.stopReason)
	if err != nil {
		return err
	}
	state := t.trainer.State()
	model.QInit, model.DRef, model.Usage = state["q_init"], state["d_ref"], t.trainer.Usage()
	if err := t.write(model, t.flags.Out, t.flags.Picture); err != nil {
		return err
	}
	times, err := t.gatherTimings(t.corpus.Len())
	if err != nil || !t.reports() {
		return err
	}
	return t.summarise(times)
}

func (t *training) model(D engine.Matrix, stopReason string) (*ckio.Model, error) {
	times, err := t.gatherTimings(t.corpus.Len())
	if err != nil {
		return nil, err
	}
	config := modelConfig{
		Settings: t.trainer.Settings(), InitFile: t.flags.startFile(), MaxTime: t.flags.MaxTime.seconds(), Samples: t.corpus.total,
		Ranks: t.task.Size, Topology: t.flags.Topology, Threads: t.threads, Commit: buildCommit(),
	}
	if config.Tol = max(config.Tol, 0); config.InitFile != "" {
		config.Init = "file"
	}
	config.Batch = countOrWord(t.settings.Batch, batchSize(t.settings.Batch).String())
	config.Block = countOrWord(int64(t.settings.Block), "all")
	config.PowerIters = countOrWord(int64(t.settings.PowerIters), "until converged")
	h, s := t.history.columns, times.seconds
	model := &ckio.Model{
		Atoms: D.Rows, Dim: D.Cols, D: D.Data, StopReason: stopReason, Patch: t.corpus.sample.Patch, Inputs: t.shards.paths,
		History: ckio.History{
			RMSE: h[rmseColumn], Seconds: h[secondsColumn], Samples: wholeNumbers(h[samplesColumn]),
			Rounds: wholeNumbers(h[roundsColumn]), BytesSent: wholeNumbers(h[bytesColumn]),
		},
		Phases: ckio.Phases{Coding: s[coding], Update: s[updating], Waiting: s[waiting], IO: s[inputOutput], Other: s[otherWork]},
	}
	if t.holdout != nil {
		model.History.HoldoutRMSE = h[holdoutColumn]
	}
	model.Config, err = json.Marshal(config)
	return model, err
}

func countOrWord(n int64, word string) any {
	if n < 0 {
		return word
	}
	return n
}

// write writes the files that fall to this rank.
func (t *training) write(model *ckio.Model, out, picture string) error {
	t.watch.begin(inputOutput)
	defer t.watch.begin(otherWork)
	if path := outputOf(out, t.task.Rank); path != "" {
		if err := ckio.WriteModel(path, model); err != nil {
			return exitError{exitFailed, err}
		}
	}
	if path := outputOf(picture, t.task.Rank); path != "" {
		return ckio.WriteFile(path, func(w io.Writer) error {
			return png.Encode(w, images.Mosaic(model.D, model.Dim, model.Patch.Shape))
		})
	}
	return nil
}

// writePartialModel keeps the dictionary of an interrupted run under a new name
// beside --out, where it replaces neither a finished model nor the run's --init.
func (t *training) writePartialModel() (string, error) {
	extension := filepath.Ext(t.flags.Out)
	name := func(number float64) string {
		suffix := ".partial"
		if number > 1 {
			suffix += fmt.Sprint("-", number)
		}
		return strings.TrimSuffix(t.flags.Out, extension) + suffix + extension
	}
	number := []float64{1}
	for ; ; number[0]++ {
		if _, err := os.Lstat(outputOf(name(number[0]), t.task.Rank)); err != nil {
			break
		}
	}
	if err := t.group.Max(number); err != nil {
		return "", err
	}
	model, err := t.model(t.recent[t.history.iterations()%2].dictionary, "signal")
	if err != nil {
		return "", err
	}
	if t.start != nil {
		model.QInit, model.DRef = t.start.QInit, t.start.DRef
	}
	return name(number[0]), t.write(model, name(number[0]), "")
}

func (t *training) summarise(times timings) error {
	h := &t.history
	infof("stopped (%s) at %s", t.stopReason, t.status())
	if t.replaced > 0 {
		infof("replaced %s (dead, twin or of little use)", counted(t.replaced, "atom"))
	}
	times.log(int64(h.last(samplesColumn) - h.before[samplesColumn]))
	if t.task.Rank == 0 || hasRank(t.flags.Out) {
		infof("wrote %s", t.flags.Out)
	} else {
		infof("rank 0 wrote the model; with {rank} in --out every site keeps its own")
	}
	if !t.flags.JSON {
		return nil
	}
	known := func(c column) any {
		if h.iterations() == 0 || math.IsNaN(h.last(c)) {
			return nil
		}
		return h.last(c)
	}
	return printJSON(map[string]any{
		"out": t.flags.Out, "stop_reason": t.stopReason, "iterations": h.iterations(),
		"rmse": known(rmseColumn), "holdout_rmse": known(holdoutColumn),
		"atoms": t.settings.Atoms, "dim": t.corpus.Dim(), "samples": t.corpus.total, "ranks": t.task.Size, "threads": t.threads,
		"samples_coded": int64(h.last(samplesColumn)), "seconds": h.elapsed(),
		"rounds": int64(h.last(roundsColumn)), "bytes_sent": int64(h.last(bytesColumn)),
	})
}
