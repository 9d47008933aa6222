package io

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/hdf5"
	"example.com/cksvd/io/internal/number"
	"example.com/cksvd/io/store"
)

// Model is a dictionary with the record of its training. Only Atoms, Dim and D are always there.
type Model struct {
	Atoms, Dim  int
	D           []float64
	FeatureMean []float64       // of length Dim, if it was removed from the samples: y ≈ x·D + FeatureMean
	QInit, DRef []float64       // the power method's start and the reference for signs, of length Dim
	Config      json.RawMessage // the settings, as a JSON object
	StopReason  string
	History     History
	Final       Final
	Usage       []float64 // one for each atom: of D if Final has an RMSE, or else of the last batch
	Phases      Phases
	Patch       PatchInfo
	Inputs      []string
}

// Final is how D itself fits the samples as given. Each is one number, or empty if it was not measured.
type Final struct {
	RMSE, StandardError, HoldoutRMSE []float64
}

// History has one entry for each iteration. All but the errors are cumulative.
type History struct {
	RMSE, HoldoutRMSE          []float64
	Seconds                    []float64
	Samples, Rounds, BytesSent []int64
}

// Phases gives the seconds that each rank spent on each kind of work.
type Phases struct {
	Coding, Update, Waiting, IO, Other []float64
}

// vector is one of a model's one-dimensional datasets.
type vector struct {
	path   string
	floats *[]float64
	counts *[]int64
	always bool // written even when empty
}

func (m *Model) vectors() []vector {
	h, p := &m.History, &m.Phases
	return []vector{
		{path: "/feature_mean", floats: &m.FeatureMean},
		{path: "/q_init", floats: &m.QInit},
		{path: "/d_ref", floats: &m.DRef},
		{path: "/usage", floats: &m.Usage},
		{path: "/final/rmse", floats: &m.Final.RMSE},
		{path: "/final/standard_error", floats: &m.Final.StandardError},
		{path: "/final/holdout_rmse", floats: &m.Final.HoldoutRMSE},
		{path: "/history/rmse", floats: &h.RMSE, always: true},
		{path: "/history/holdout_rmse", floats: &h.HoldoutRMSE},
		{path: "/history/seconds", floats: &h.Seconds, always: true},
		{path: "/history/samples", counts: &h.Samples, always: true},
		{path: "/history/rounds", counts: &h.Rounds, always: true},
		{path: "/history/bytes_sent", counts: &h.BytesSent, always: true},
		{path: "/phases/coding", floats: &p.Coding},
		{path: "/phases/update", floats: &p.Update},
		{path: "/phases/waiting", floats: &p.Waiting},
		{path: "/phases/io", floats: &p.IO},
		{path: "/phases/other", floats: &p.Other},
	}
}

// version is 2 if a reader of version 1, which knows none of these, would code samples wrongly.
func (m *Model) version() int64 {
	var c struct {
		PositiveCodes bool    `json:"positive_codes"`
		Normalize     bool    `json:"normalize"`
		Lambda        float64 `json:"lambda"`
		Lambda2       float64 `json:"lambda2"`
		MaxError      float64 `json:"max_error"`
		MeanSparsity  float64 `json:"mean_sparsity"`
	}
	_ = json.Unmarshal(m.Config, &c) // what is not there is off
	scaleMatters := c.Lambda != 0 || c.MaxError != 0 || c.MeanSparsity != 0
	if m.FeatureMean != nil || c.PositiveCodes || c.Lambda2 != 0 || c.Normalize && scaleMatters {
		return 2
	}
	return m.Patch.version()
}

// WriteModel writes a model file.
func WriteModel(out store.Output, m *Model) error {
	return writeHDF5(out, func(file hdf5.Object) error {
		err := cmp.Or(
			stamp(file, kindModel, m.version()),
			file.SetAttributes(hdf5.Named{Name: "config", Value: cmp.Or(string(m.Config), "{}")}, hdf5.Named{Name: "stop_reason", Value: m.StopReason}),
			m.writeAtoms(file),
			writeInputs(file, out, m.Inputs),
		)
		for _, v := range m.vectors() {
			err = cmp.Or(err, v.write(file))
		}
		return err
	})
}

func (m *Model) writeAtoms(file hdf5.Object) error {
	if err := file.Write("D", number.Float64, []int64{int64(m.Atoms), int64(m.Dim)}, number.Bytes(m.D)); err != nil {
		return err
	}
	dataset, err := file.Open("D")
	if err != nil {
		return err
	}
	defer dataset.Close()
	return m.Patch.write(dataset)
}

func (v vector) write(file hdf5.Object) error {
	var data []byte
	t := number.Float64
	if v.floats != nil {
		data = number.Bytes(*v.floats)
	} else {
		t, data = number.Int64, number.Bytes(*v.counts)
	}
	if len(data) == 0 && !v.always {
		return nil
	}
	return file.Write(v.path, t, []int64{int64(len(data) / t.Size)}, data)
}

// ReadModel reads a model, any other HDF5 file with a matrix /D, or a NumPy file of atoms.
func ReadModel(path string) (*Model, error) {
	a, err := input.Open(path, "D")
	if err != nil {
		return nil, err
	}
	if err := checkVersion(path, a.Version); err != nil {
		return nil, err
	}
	if len(a.Shape) < 2 || a.Cells() == 0 {
		return nil, fmt.Errorf("%s has the shape %s; a dictionary is atoms x dim", a.Name(), array.FormatShape(a.Shape))
	}
	atoms := a.Matrix(false)
	m := &Model{Atoms: int(atoms.Rows), Dim: int(atoms.Dim()), Patch: patchOf(atoms)}
	if m.D, err = a.Load(); err != nil {
		return nil, err
	}
	if a.Dataset == "" {
		return m, nil
	}
	if err := m.readRecord(path, a.Version > 0); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// readRecord reads all but the atoms. In others' files, only the vectors of length Dim mean what they do in ours.
func (m *Model) readRecord(path string, ours bool) error {
	file, err := h5.OpenFile(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, v := range m.vectors() {
		isFeatures := v.floats == &m.FeatureMean || v.floats == &m.QInit || v.floats == &m.DRef
		if !file.Has(v.path) || !ours && !isFeatures {
			continue
		}
		values, err := readVector(file, v.path)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", v.path, err)
		case isFeatures && len(values) != m.Dim:
			return fmt.Errorf("%s has %d values, but the atoms of /D have %d", v.path, len(values), m.Dim)
		case isFeatures && slices.ContainsFunc(values, func(x float64) bool { return x-x != 0 }):
			return fmt.Errorf("%s holds NaN or Inf", v.path)
		case v.floats != nil:
			*v.floats = values
		case values != nil:
			*v.counts = make([]int64, len(values))
			number.Cast(*v.counts, values)
		}
	}
	if !ours {
		return nil
	}
	config, configErr := file.Attribute("config")
	reason, reasonErr := file.Attribute("stop_reason")
	if m.StopReason = reason.Text; config.Text != "" {
		if m.Config = json.RawMessage(config.Text); !json.Valid(m.Config) {
			return fmt.Errorf("its attribute config is not JSON: %.40q", config.Text)
		}
	}
	if inputs, missing := file.Open("inputs"); missing == nil {
		defer inputs.Close()
		m.Inputs, err = inputs.Strings()
	}
	return cmp.Or(configErr, reasonErr, err)
}

// readVector reads a small dataset of any shape, NaN included.
func readVector(file hdf5.Object, path string) ([]float64, error) {
	dataset, err := file.Open(path)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	shape, element, err := dataset.Describe()
	count := 1.0
	for _, side := range shape {
		count *= float64(uint64(side))
	}
	switch {
	case err != nil || count == 0:
		return nil, err
	case !element.Numeric || len(shape) == 0 || count > array.MaxLoaded/8:
		return nil, fmt.Errorf("%s of %s is not the vector expected there", array.FormatShape(shape), element.Name)
	}
	values := make([]float64, int(count))
	return values, dataset.Read(make([]int64, len(shape)), shape, number.Float64, number.Bytes(values))
}
