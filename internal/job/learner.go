package job

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus/wire"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
)

const (
	// mature is the iterations after which steps are as short as they get.
	mature = 100
	// A window takes a step once so many parts of it are new: sooner while the model is young.
	youngParts, matureParts = 16, 4
	// The rules that fit each atom to its samples exactly would learn a window of the default's size by heart.
	exactWindows = 8
	// mostRowsPerAtom bounds the window, which every call copies.
	mostRowsPerAtom = 64
)

// A Learner is a model in memory that goes on learning as samples come, in calls of any size. It gathers
// those of small calls in a window as large as a default batch, and steps on that.
type Learner struct {
	Model      ckio.Model // without atoms before the first call
	Iterations int
	// State has Steps iterations behind it, and belongs to the atoms of this Digest.
	State  engine.State
	Steps  int
	Digest uint32
	// Measured is the digest of the atoms that the Model's final error is of.
	Measured uint32
	// Recent is the window, row after row. No step has seen its last Fresh rows.
	Recent []float64
	Fresh  int
	// Streamed counts all rows so far, if PartialFit made the first atoms from them, and is otherwise 0.
	Streamed int64
	// Origin is the file that the atoms were loaded from, if it is another program's, which no model may replace.
	Origin string
}

// DigestOf tells atoms apart that a user may have changed.
func DigestOf(atoms []float64) uint32 { return crc32.ChecksumIEEE(wire.View[byte](atoms)) }

// Fit runs a training that has no Out, and keeps its model, even after a Shortfall.
func (l *Learner) Fit(ctx context.Context, s Setup, t *Training) error {
	err := Run(ctx, s, t)
	if _, short := errors.AsType[Shortfall](err); err != nil && !short {
		return err
	}
	steps := len(t.Model.History.RMSE)
	l.Model, l.State, l.Digest = *t.Model, t.State, DigestOf(t.Model.D)
	l.Iterations, l.Steps = l.Iterations+steps, l.Steps+steps
	return err
}

// PartialFit learns from the samples of t, with its settings but without its rules for stopping.
func (l *Learner) PartialFit(ctx context.Context, s Setup, t *Training) error {
	s.Listener.Warn = nil // warnings judge a whole corpus, and would be wrong about a batch
	data, begun := t.Data.Source, l.Model.D != nil
	settings, err := t.Settings.ResolveFor(data.Dim())
	if err != nil {
		return err
	}
	if begun && t.CenterFeatures != (l.Model.FeatureMean != nil) {
		return setting.Errorf("<center-features> cannot change between calls of partial_fit; start again with fit")
	}
	if begun && l.Digest != DigestOf(l.Model.D) { // a file keeps no state, and atoms that the user has changed have outdated theirs
		l.State, l.Steps, l.Streamed = nil, mature, 0
	}
	if !begun && t.Init == nil || l.Streamed > 0 {
		l.Streamed += data.Len()
	}
	p := partialPass{Learner: l, setup: s, asked: *t, settings: settings, batch: firstBatch(settings, data.Dim())}
	if p.window = p.batch; settings.Batch < 0 {
		p.window = min(p.batch, mostRowsPerAtom*int64(settings.Atoms))
	}
	if p.fitsExactly() && settings.Batch < 0 {
		p.window *= exactWindows
	}
	if data.Len() < p.window {
		return p.gather(ctx, data)
	}
	if l.Fresh > 0 {
		if err := p.step(ctx, p.recent(data.Dim())); err != nil && !TooFaint(err) {
			return err
		}
	}
	l.Recent, l.Fresh = nil, 0
	return p.step(ctx, data)
}

// A partialPass is one call of PartialFit.
type partialPass struct {
	*Learner
	setup         Setup
	asked         Training
	settings      engine.Settings // resolved
	batch, window int64
}

func (p *partialPass) recent(dim int) engine.Matrix {
	return engine.Matrix{Rows: len(p.Recent) / dim, Cols: dim, Data: p.Recent}
}

func (p *partialPass) fitsExactly() bool { return p.settings.BytesPerSample(1) > 0 }

// TooFaint is true of an error that more samples may mend.
func TooFaint(err error) bool {
	return errors.Is(err, engine.ErrNothingToLearn) || errors.Is(err, engine.ErrEmptyCodes)
}

// gather adds a few samples to the window, and steps on it if enough of it is new.
func (p *partialPass) gather(ctx context.Context, data engine.Source) error {
	dim, rows := data.Dim(), int(data.Len())
	// A bad sample is refused now, by its place in this call. One atom serves for that.
	check := Transform{Samples: data, Model: &ckio.Model{Atoms: 1, Dim: dim, D: slices.Repeat([]float64{1}, dim)}}
	check.Coding = engine.Coding{Sparsity: 1, Missing: p.settings.Missing, Center: p.settings.Center, Precision: p.settings.Precision}
	if _, err := check.Run(ctx, p.setup); err != nil {
		return err
	}
	kept := min(len(p.Recent)/dim, max(int(p.window)-rows, p.Fresh))
	p.Recent = slices.Concat(p.Recent[len(p.Recent)-kept*dim:], data.Rows64(0, rows, make([]float64, rows*dim)))
	p.Fresh += rows
	p.Model.History = ckio.History{}

	// A short window is stepped on whenever it has doubled, so that even the first rows count.
	due := min(int64(kept+rows-p.Fresh), p.window/matureParts)
	switch {
	case p.Model.D == nil:
	case p.fitsExactly() && p.Streamed == 0:
		due = p.window
	case p.Steps < mature:
		due = min(due, p.window/youngParts)
	}
	if p.Model.D != nil && int64(p.Fresh) < due {
		return nil
	}
	p.Fresh = 0
	err := p.step(ctx, p.recent(dim))
	if !TooFaint(err) || int64(kept+rows) >= p.window && p.State == nil && p.Streamed > 0 {
		return err
	}
	if p.Model.D == nil {
		p.standIn(dim)
	}
	return nil
}

// standIn gives atoms to a model whose samples are so far all alike.
func (p *partialPass) standIn(dim int) {
	p.Model = ckio.Model{Atoms: p.settings.Atoms, Dim: dim, D: engine.DCT(p.settings.Atoms, []int{dim}).Data}
	if p.asked.Init != nil {
		p.Model.D = p.asked.Init.D
	}
	for _, v := range p.Recent[:dim] {
		if math.IsNaN(v) {
			v = 0
		}
		if p.asked.CenterFeatures {
			p.Model.FeatureMean = append(p.Model.FeatureMean, v)
		}
	}
	p.Digest = DigestOf(p.Model.D)
}

// step trains until about all of data has been used once.
func (p *partialPass) step(ctx context.Context, data engine.Source) (err error) {
	t, before := p.asked, *p.Learner
	t.Data.Source, t.Unmeasured = data, true
	s := &t.Settings
	// The first rows alone give a poor start and a poor mean, so the model begins anew with each of its first windows.
	whole := p.Streamed == data.Len()
	if p.Model.D == nil || whole && data.Len() <= int64(4*s.Atoms) || p.State == nil && p.Streamed > 0 {
		p.Steps = 0
	} else if err := p.goOn(&t, whole); err != nil {
		return err
	}
	if s.Batch, s.Iters = p.batch, p.Steps+int((data.Len()+p.batch-1)/p.batch); p.settings.Batch == engine.All || 2*p.batch > data.Len() {
		s.Batch, s.Iters = engine.All, p.Steps+1
	}
	// An atom that a few samples do not use is not dead, and one of a fitted model may serve rare samples.
	if s.Replace == "" && p.Streamed == 0 || data.Len() < int64(s.Atoms) {
		s.Replace = "off"
	}
	if err := p.Fit(ctx, p.setup, &t); err != nil {
		*p.Learner = before
		return err
	}
	if shape := t.Data.Patch.Shape; before.Model.D != nil && (shape == nil || slices.Equal(shape, before.Model.Patch.Shape)) {
		p.Model.Patch = before.Model.Patch
	}
	config, err := configOf(p.Model.Config)
	for _, key := range []string{"iters", "batch", "replace"} { // these held only for this pass
		delete(config, key)
	}
	if err == nil {
		p.Model.Config, err = json.Marshal(config)
	}
	return err
}

// goOn makes t continue from the model. With newMean, t's samples are all that the model has seen, and give its mean anew.
func (p *partialPass) goOn(t *Training, newMean bool) (err error) {
	m := &p.Model
	t.Init = &ckio.Model{Atoms: m.Atoms, Dim: m.Dim, D: m.D, Patch: m.Patch, FeatureMean: m.FeatureMean}
	if newMean {
		t.Init.FeatureMean = nil
	}
	if t.Resume = p.State; p.State == nil {
		if t.Resume, err = engine.StateOf(DictionaryOf(m), p.Steps); err != nil {
			return err
		}
	}
	// The rule shortens its steps with age. Without that, the noise of batches that
	// were not drawn by importance would undo what earlier ones had learned.
	t.Resume.SetAge(min(p.Steps, mature))
	return nil
}

// firstBatch is the given one, or else the default's on a large corpus.
func firstBatch(s engine.Settings, dim int) int64 {
	if s.Batch == engine.All {
		s.Batch = engine.Growing
	}
	return s.Schedule(dim, 1<<50).BatchSize(0)
}
