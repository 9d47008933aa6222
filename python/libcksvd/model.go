package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"maps"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// A model is an io.Model as Python holds it.
type model struct {
	Atoms       *array          `json:"atoms"`
	Usage       *array          `json:"usage"`
	RMSE        *array          `json:"rmse"`
	HoldoutRMSE *array          `json:"holdout_rmse"`
	StopReason  string          `json:"stop_reason"`
	Config      json.RawMessage `json:"config"`
	// Record is all but the atoms, in a form that Python only keeps and gives back. Pickles hold it,
	// and gob goes on reading them when a model gains fields.
	Record []byte `json:"record"`
}

func export(m *ckio.Model) (*model, error) {
	rest := *m
	rest.D = nil
	var record bytes.Buffer
	if err := gob.NewEncoder(&record).Encode(rest); err != nil {
		return nil, err
	}
	out := &model{StopReason: m.StopReason, Config: m.Config, Record: record.Bytes()}
	for into, from := range map[**array][]float64{
		&out.Atoms: m.D, &out.Usage: m.Usage, &out.RMSE: m.History.RMSE, &out.HoldoutRMSE: m.History.HoldoutRMSE,
	} {
		var b buffer[float64]
		room, err := b.extend(len(from))
		if err != nil {
			return nil, err
		}
		copy(room, from)
		*into = b.handOver()
	}
	out.Atoms.Shape = []int{m.Atoms, m.Dim}
	return out, nil
}

// restore returns the model of a record, with the atoms that it has now.
func restore(record []byte, D engine.Matrix) (*ckio.Model, error) {
	m := new(ckio.Model)
	if err := gob.NewDecoder(bytes.NewReader(record)).Decode(m); err != nil {
		return nil, fmt.Errorf("the record of the fit is damaged: %w", err)
	}
	if D.Cols != m.Dim {
		return nil, fmt.Errorf("components_ has %d features, but the fit had %d", D.Cols, m.Dim)
	}
	if D.Rows != m.Atoms {
		m.Usage = nil
	}
	m.Atoms, m.D = D.Rows, D.Data
	return m, nil
}

type load struct{ Path string }

func (l *load) run(context.Context, func(any)) (any, error) {
	m, err := ckio.ReadModel(l.Path)
	if err != nil {
		return nil, err
	}
	return export(m)
}

// save writes a model whose coding is the estimator's as it is now, since encode inherits that.
type save struct {
	Path   string
	Record []byte
	Atoms  *array
	coding
}

func (s *save) run(context.Context, func(any)) (any, error) {
	m, err := restore(s.Record, s.Atoms.matrix())
	if err != nil {
		return nil, err
	}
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
	config["atoms"] = json.RawMessage(fmt.Sprint(m.Atoms))
	if m.Config, err = json.Marshal(config); err != nil {
		return nil, err
	}
	return nil, ckio.WriteModel(s.Path, m)
}

// fieldsOf is for values that are known to be JSON objects.
func fieldsOf(object any) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	text, _ := json.Marshal(object)
	_ = json.Unmarshal(text, &fields)
	return fields
}
