package job

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"

	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
)

// SetCoding replaces the settings of coding in a model's config by those that o gives it, and forgets
// what was measured with others. Those of the model's own config stay out of that; base, which may be nil, stands in for them.
func SetCoding(model *ckio.Model, base json.RawMessage, o Overrides) error {
	config, err := configOf(model.Config)
	if err != nil {
		return err
	}
	before, _ := inheritanceOf(model, "") // one that is not understood differs
	model.Config = base
	d, err := readDictionary("", model, o)
	if err == nil {
		d.Coding, err = d.Resolve(model.Atoms)
	}
	if err != nil {
		return err
	}
	if before.Precision, before.PositiveAtoms = d.Precision, d.PositiveAtoms; before != d.inheritance {
		model.Final, model.Usage = ckio.Final{}, nil
	}
	for s := range setting.All(d.inheritance) {
		delete(config, s.Key)
	}
	maps.Copy(config, setting.Config(d.inheritance))
	config["atoms"] = model.Atoms
	model.Config, err = json.Marshal(config)
	return err
}

// configOf keeps numbers as they are written, since a seed may not fit a float64.
func configOf(text json.RawMessage) (map[string]any, error) {
	var config map[string]any
	if text != nil {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&config); err != nil {
			return nil, fmt.Errorf("the model's attribute config: %w", err)
		}
	}
	if config == nil {
		config = map[string]any{}
	}
	return config, nil
}

// TrainingOf returns the Training that would repeat a model's. It is given only the settings that
// are not defaults, so that the others still follow a change in those, as they did in the first place.
func TrainingOf(model *ckio.Model) (*Training, error) {
	config, err := configOf(model.Config)
	if err != nil {
		return nil, err
	}
	t := new(Training)
	for s := range setting.All(t) {
		// What only describes a run, such as "until converged", is no value of a setting.
		if value := config[s.Key]; s.Key == "" || value == nil || s.Set(value) != nil || setting.Check(t) != nil {
			s.Value.SetZero()
		} else if !s.Value.IsZero() || s.Value.CanUint() {
			t.Give(s.Flag)
		}
	}
	t.Settings.Atoms = model.Atoms
	whole, err := t.Settings.ResolveFor(model.Dim)
	for s := range setting.All(&t.Settings) {
		if err != nil || s.Value.IsZero() || s.Flag == "preset" {
			continue
		}
		value := reflect.ValueOf(s.Value.Interface())
		s.Value.SetZero()
		if without, _ := t.Settings.ResolveFor(model.Dim); reflect.DeepEqual(without, whole) {
			delete(t.Given, s.Flag)
		} else {
			s.Value.Set(value)
		}
	}
	return t, nil
}
