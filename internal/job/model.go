package job

import (
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
)

// Commit names the build in the models that it writes.
var Commit = "unknown"

// config is the attribute config of the model: the settings, and how the run was laid out.
func (t *training) config() (json.RawMessage, error) {
	described := *t.Training
	described.Settings = t.trainer.Settings()
	described.Settings.Tol = max(described.Settings.Tol, 0)
	config := setting.Config(&described)
	maps.Copy(config, map[string]any{"samples": t.trainedOn.Total, "ranks": t.Task.Size, "topology": t.topology, "threads": t.Threads, "commit": Commit})
	if t.Init != nil {
		config["init"] = "file"
	}
	if t.corpus.counts != nil {
		config["images"] = t.corpus.counts.Images
	}
	if t.initFile != "" {
		config["init_file"] = t.initFile
	}
	if t.Settings.PowerIters < 0 {
		config["power_iters"] = "until converged"
	}
	return json.Marshal(config)
}

// finish writes the results of a run that reached its end. It is collective.
func (t *training) finish() error {
	if t.checkpoints != nil { // so that a higher --iters can extend the run
		if err := t.saveCheckpoint(); err != nil {
			return err
		}
	}
	// A state is three dictionaries large, and only the rules that store residuals have more to say in it.
	last := t.recent[0]
	if t.Out == "" || t.StoresResiduals() {
		t.State = t.trainer.StateInto(last.state)
	}
	var D engine.Matrix
	if t.Settings.Descends() {
		D = t.trainer.BorrowDictionary()
	} else {
		D = t.trainer.DictionaryInto(last.dictionary)
	}
	model, err := t.model(D, t.stopReason)
	if err != nil {
		return err
	}
	model.QInit, model.DRef, model.Usage = t.State["q_init"], t.State["d_ref"], t.trainer.Usage()
	t.final.record(model)
	if err := t.write(model, t.Out, t.Picture); err != nil {
		return err
	}
	times, err := t.gatherTimings(t.corpus.Len())
	if err == nil {
		t.summarise(times)
	}
	return err
}

func (t *training) model(D engine.Matrix, stopReason string) (*ckio.Model, error) {
	times, err := t.gatherTimings(t.corpus.Len())
	if err != nil {
		return nil, err
	}
	h, s := t.history.columns, times.seconds
	model := &ckio.Model{
		Atoms: D.Rows, Dim: D.Cols, D: D.Data, FeatureMean: t.featureMean, StopReason: stopReason, Patch: t.corpus.sample.Patch, Inputs: t.corpus.paths,
		History: ckio.History{
			RMSE: h[rmseColumn], Seconds: h[secondsColumn], Samples: wholeNumbers(h[samplesColumn]),
			Rounds: wholeNumbers(h[roundsColumn]), BytesSent: wholeNumbers(h[bytesColumn]),
		},
		Phases: ckio.Phases{Coding: s[coding], Update: s[updating], Waiting: s[waiting], IO: s[inputOutput], Other: s[otherWork]},
	}
	if t.holdout != nil {
		model.History.HoldoutRMSE = h[holdoutColumn]
	}
	model.Config, err = t.config()
	return model, err
}

// write writes the files that fall to this rank.
func (t *training) write(model *ckio.Model, out, picture string) error {
	t.watch.begin(inputOutput)
	defer t.watch.begin(otherWork)
	t.Model = model
	if path := OutputOf(out, t.Task.Rank); path != "" {
		if err := ckio.WriteModel(t.Guard.At(path), model); err != nil {
			return failure{err}
		}
	}
	if path := OutputOf(picture, t.Task.Rank); path != "" {
		return t.Guard.At(path).Write(func(w io.Writer) error {
			return png.Encode(w, images.Mosaic(model.D, model.Dim, model.Patch.Shape))
		})
	}
	return nil
}

// writePartialModel keeps the dictionary of an interrupted run under a new name
// beside --out, where it replaces neither a finished model nor the run's --init.
func (t *training) writePartialModel() (string, error) {
	extension := filepath.Ext(t.Out)
	name := func(number float64) string {
		suffix := ".partial"
		if number > 1 {
			suffix += fmt.Sprint("-", number)
		}
		return strings.TrimSuffix(t.Out, extension) + suffix + extension
	}
	number := []float64{1}
	for ; t.Out != ""; number[0]++ {
		if _, err := os.Lstat(OutputOf(name(number[0]), t.Task.Rank)); err != nil {
			break
		}
	}
	if err := t.Group.Max(number); err != nil {
		return "", err
	}
	model, err := t.model(t.snapshot().dictionary, "signal")
	if err != nil {
		return "", err
	}
	if t.Init != nil {
		model.QInit, model.DRef = t.Init.QInit, t.Init.DRef
	}
	if t.Out == "" {
		t.Model = model
		return "memory", nil
	}
	return name(number[0]), t.write(model, name(number[0]), "")
}
