package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// A model is a job.Learner as Python holds it.
type model struct {
	Atoms       *array     `json:"atoms"`
	Mean        *array     `json:"mean"`
	Usage       *array     `json:"usage"`
	RMSE        *array     `json:"rmse"`
	HoldoutRMSE *array     `json:"holdout_rmse"`
	Final       ckio.Final `json:"final"`
	Iterations  int        `json:"iterations"`
	StopReason  string     `json:"stop_reason"`
	Parameters  parameters `json:"parameters"` // only of a file
	Traits      traits     `json:"traits"`
	// Python only keeps these and gives them back. Record is a gob, which stays readable in pickles when fields are added.
	Record *array `json:"record"`
	Recent *array `json:"recent"`
}

// traits are what coding needs of a model besides its parameters. Unpacking the record for them would take too long.
type traits struct {
	Patch  ckio.PatchInfo  `json:"patch,omitzero"`
	Config json.RawMessage `json:"config,omitempty"`
}

func export(l job.Learner) (*model, error) {
	m, recent := l.Model, l.Recent
	l.Measured = job.DigestOf(m.D)
	l.Model.D, l.Model.FeatureMean, l.Recent = nil, nil, nil // the user may change the first two, and gob is slow
	var packed bytes.Buffer
	err := gob.NewEncoder(&packed).Encode(l)
	out := &model{
		Atoms: copyOut(m.D, &err), Mean: copyOut(m.FeatureMean, &err), Usage: copyOut(m.Usage, &err),
		RMSE: copyOut(m.History.RMSE, &err), HoldoutRMSE: copyOut(m.History.HoldoutRMSE, &err),
		Final: m.Final, Iterations: l.Iterations, StopReason: m.StopReason, Traits: traits{Patch: m.Patch},
		Record: copyOut(packed.Bytes(), &err), Recent: copyOut(recent, &err),
	}
	out.Atoms.Shape = []int{m.Atoms, m.Dim}
	return out, err
}

// copyOut keeps the first error in *err.
func copyOut[E element](from []E, err *error) *array {
	var b buffer[E]
	room, failed := b.extend(len(from), 1)
	*err = cmp.Or(*err, failed)
	copy(room, from)
	return b.handOver()
}

// unpack reads a record, and gives it the atoms and the mean that Python has now.
func unpack(packed *array, D engine.Matrix, mean *array) (l job.Learner, err error) {
	if err := gob.NewDecoder(bytes.NewReader(values[uint8](packed))).Decode(&l); err != nil {
		return l, fmt.Errorf("the record of the fit is damaged: %w", err)
	}
	m := &l.Model
	if D.Cols != m.Dim {
		return l, fmt.Errorf("components_ has %d features, but the fit had %d", D.Cols, m.Dim)
	}
	if D.Rows != m.Atoms || m.Final.RMSE != nil && l.Measured != job.DigestOf(D.Data) {
		m.Final, m.Usage = ckio.Final{}, nil
	}
	m.Atoms, m.D, m.FeatureMean = D.Rows, D.Data, values[float64](mean)
	return l, checkMean(m.FeatureMean, m.Dim)
}

func checkMean(mean []float64, dim int) error {
	if mean != nil && len(mean) != dim {
		return fmt.Errorf("mean_ has %d features, but components_ has %d", len(mean), dim)
	}
	return nil
}

type load struct{ Path string }

func (l *load) run(context.Context, func(any)) (any, error) {
	m, err := ckio.ReadModel(l.Path)
	if err != nil {
		return nil, err
	}
	training, err := job.TrainingOf(m)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.Path, err)
	}
	learner := job.Learner{Model: *m, Iterations: len(m.History.RMSE)}
	if !store.IsResult(l.Path) {
		learner.Origin = store.Resolved(l.Path)
	}
	out, err := export(learner)
	// No preset made these atoms, so their coder is the one that encode would take. It gives way to alpha, as a default does.
	if !training.Given["preset"] {
		out.Traits.Config, _ = json.Marshal(map[string]string{"coder": cmp.Or(training.Settings.Coder, "omp")})
		delete(training.Given, "coder")
	}
	out.Parameters = parametersOf(training)
	return out, err
}

// save writes a model whose coding is the estimator's as it is now, since encode inherits that.
type save struct {
	Path   string
	Record *array
	dictionary
}

func (s *save) run(context.Context, func(any)) (any, error) {
	l, err := unpack(s.Record, s.Atoms.matrix(), s.Mean)
	if err != nil {
		return nil, err
	}
	_, overrides, err := s.open()
	if err != nil {
		return nil, err
	}
	m := &l.Model
	if err := job.SetCoding(m, s.Traits.Config, overrides); err != nil {
		return nil, err
	}
	guard := ckio.NewGuard()
	defer guard.Release()
	guard.Protect(append(m.Inputs, l.Origin)...)
	if err := guard.Claim(s.Path); err != nil {
		return nil, err
	}
	if err := guard.Begin(); err != nil {
		return nil, err
	}
	return nil, ckio.WriteModel(guard.At(s.Path), m)
}
