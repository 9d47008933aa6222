package drawn

import (
	"fmt"
	"reflect"
	"slices"
)

// A setting is a value, with its names in the command and in Python.
type setting struct {
	flag, parameter string
	value           any
}

func (c coding) settings() []setting {
	return []setting{
		{"coder", "coder", c.Coder}, {"precision", "precision", c.Precision},
		{"sparsity", "sparsity", c.Sparsity}, {"mean-sparsity", "mean_sparsity", c.MeanSparsity},
		{"lambda", "alpha", c.Lambda}, {"lambda2", "lambda2", c.Lambda2}, {"max-error", "max_error", c.MaxError},
		{"solver", "solver", c.Solver}, {"missing", "missing", c.Missing}, {"center", "center", c.Center},
		{"", "positive_code", c.Positive},
	}
}

// settings are those of training, or if there is none, of coding.
func (j job) settings() []setting {
	all, positive := j.Coding.settings(), map[bool]string{true: "codes"}
	if t := j.Training; t != nil {
		all = append(all, []setting{
			{"atoms", "n_components", j.Samples.Atoms}, {"seed", "random_state", j.seed()},
			{"preset", "preset", t.Preset}, {"iters", "max_iter", t.Iters}, {"init", "init", t.Init},
			{"center-features", "center_features", t.CenterFeatures}, {"normalize", "normalize", t.Normalize},
			{"", "positive_dict", t.PositiveAtoms},
		}...)
		if t.PositiveAtoms {
			positive = map[bool]string{false: "atoms", true: "both"}
		}
	}
	return append(all, setting{"positive", "", positive[j.Coding.Positive]})
}

func (j job) seed() uint64 { return j.Samples.Seed + 1 }

func given(settings []setting) []setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s setting) bool { return reflect.ValueOf(s.value).IsZero() })
}

func flagsOf(settings []setting) (flags []string) {
	for _, s := range given(settings) {
		switch {
		case s.flag == "":
		case s.value == true:
			flags = append(flags, "--"+s.flag)
		default:
			flags = append(flags, fmt.Sprintf("--%s=%v", s.flag, s.value))
		}
	}
	return flags
}

func parametersOf(settings []setting) map[string]any {
	parameters := map[string]any{}
	for _, s := range given(settings) {
		parameters[s.parameter] = s.value
	}
	delete(parameters, "")
	return parameters
}
