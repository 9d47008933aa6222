package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// A model is an io.Model as Python holds it.
type model struct {
	Atoms       *array          `json:"atoms"`
	Mean        *array          `json:"mean"`
	Usage       *array          `json:"usage"`
	RMSE        *array          `json:"rmse"`
	HoldoutRMSE *array          `json:"holdout_rmse"`
	Iterations  int             `json:"iterations"`
	StopReason  string          `json:"stop_reason"`
	Config      json.RawMessage `json:"config"`
	Record      *array          `json:"record"`
}

// A record is what Python only keeps and gives back. Pickles hold it as a gob, which stays readable when fields are added.
type record struct {
	Model      ckio.Model
	Iterations int

	// State has Steps iterations behind it, and belongs to the atoms of this Digest.
	State  engine.State
	Steps  int
	Digest uint32
}

func digestOf(atoms []float64) uint32 { return crc32.ChecksumIEEE(bits(atoms)) }

func export(r record) (*model, error) {
	m := r.Model
	r.Model.D, r.Model.FeatureMean = nil, nil // the user may change these
	var packed bytes.Buffer
	err := gob.NewEncoder(&packed).Encode(r)
	out := &model{
		Atoms: copyOut(m.D, &err), Mean: copyOut(m.FeatureMean, &err), Usage: copyOut(m.Usage, &err),
		RMSE: copyOut(m.History.RMSE, &err), HoldoutRMSE: copyOut(m.History.HoldoutRMSE, &err),
		Iterations: r.Iterations, StopReason: m.StopReason, Config: m.Config, Record: copyOut(packed.Bytes(), &err),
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

// restore unpacks a record, and gives it the atoms and the mean that Python has now.
func restore(packed *array, D engine.Matrix, mean *array) (r record, err error) {
	if err := gob.NewDecoder(bytes.NewReader(values[uint8](packed))).Decode(&r); err != nil {
		return r, fmt.Errorf("the record of the fit is damaged: %w", err)
	}
	m := &r.Model
	if D.Cols != m.Dim {
		return r, fmt.Errorf("components_ has %d features, but the fit had %d", D.Cols, m.Dim)
	}
	if D.Rows != m.Atoms {
		m.Usage = nil
	}
	m.Atoms, m.D, m.FeatureMean = D.Rows, D.Data, values[float64](mean)
	return r, checkMean(m.FeatureMean, m.Dim)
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
	return export(record{Model: *m, Iterations: len(m.History.RMSE)})
}

// save writes a model whose coding is the estimator's as it is now, since encode inherits that.
type save struct {
	Path                string
	Record, Atoms, Mean *array
	coding
}

func (s *save) run(context.Context, func(any)) (any, error) {
	r, err := restore(s.Record, s.Atoms.matrix(), s.Mean)
	if err != nil {
		return nil, err
	}
	m := &r.Model
	now, err := s.resolve(m.Atoms)
	if err != nil {
		return nil, err
	}
	var before engine.Coding
	config := map[string]json.RawMessage{}
	if m.Config != nil {
		if err := json.Unmarshal(m.Config, &before); err != nil {
			return nil, err
		}
		config = fieldsOf(m.Config)
	}
	for name := range fieldsOf(before) {
		delete(config, name)
	}
	maps.Copy(config, fieldsOf(now))
	maps.Copy(config, fieldsOf(map[string]any{"atoms": m.Atoms, "normalize": s.Normalize, "center_features": s.Mean != nil}))
	if m.Config, err = json.Marshal(config); err != nil {
		return nil, err
	}
	return nil, ckio.WriteModel(new(store.Guard).At(s.Path), m)
}

// fieldsOf is for values that are known to be JSON objects.
func fieldsOf(object any) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	text, _ := json.Marshal(object)
	_ = json.Unmarshal(text, &fields)
	return fields
}
