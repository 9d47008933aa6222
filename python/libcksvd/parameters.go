package main

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
)

// parameters are a job's settings by their names in Python.
type parameters map[string]any

// into sets them in a job's description.
func (p parameters) into(description any) error {
	unknown := len(p)
	for s := range setting.All(description) {
		value, given := p[s.Python]
		if !given {
			continue
		}
		unknown--
		setting.Give(description, s.Flag)
		if err := s.Set(value); err != nil {
			if bad, ok := errors.AsType[setting.BadValue](err); ok {
				return fmt.Errorf("%s must be %s, but is %v", s.Python, bad.Expected, value)
			}
			return fmt.Errorf("%s: %w", s.Python, err)
		}
	}
	if unknown == 0 {
		return nil
	}
	left := maps.Clone(p)
	for s := range setting.All(description) {
		delete(left, s.Python)
	}
	return fmt.Errorf("there is no parameter %s here", strings.Join(slices.Sorted(maps.Keys(left)), " or "))
}

// withDefaults is into, after the defaults that the command line would give.
func (p parameters) withDefaults(description any) error {
	for s := range setting.All(description) {
		if text, has := s.Tag.Lookup("default"); has {
			if err := s.Set(text); err != nil {
				return err
			}
		}
	}
	return p.into(description)
}

// parametersOf gives the settings that a training was given.
func parametersOf(t *job.Training) parameters {
	config, p := setting.Config(t), parameters{}
	for s := range setting.All(t) {
		if !t.Given[s.Flag] || s.Python == "" {
			continue
		}
		if p[s.Python] = config[s.Key]; isSwitch(s) {
			p[s.Python] = config[s.Key] == "on" || config[s.Key] == true
		}
	}
	return p
}

// isSwitch is true of a setting that Python has as True or False.
func isSwitch(s setting.Setting) bool {
	return s.Value.Kind() == reflect.Bool || s.Tag.Get("choices") == "on,off"
}

// spell gives a setting as a user of Python writes it.
func spell(n setting.Name) string {
	switch n.Flag() {
	case "--positive both":
		return spell(setting.Name{Setting: "positive codes"}) + " with " + spell(setting.Name{Setting: "positive atoms"})
	case "--threads":
		return "n_jobs"
	}
	for s := range setting.All(&job.Training{}) {
		switch {
		case s.Python == "":
		case "--"+s.Flag == n.Flag() && s.Value.Kind() == reflect.Bool:
			return s.Python + "=True"
		case "no-"+s.Flag == n.Setting:
			return s.Python + "=False"
		case s.Flag == n.Setting && n.Value != "":
			return fmt.Sprintf("%s=%q", s.Python, n.Value)
		case s.Flag == n.Setting:
			return s.Python
		}
	}
	return strings.ReplaceAll(strings.TrimPrefix(n.Flag(), "--"), "-", "_")
}
