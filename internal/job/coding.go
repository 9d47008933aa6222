package job

import (
	"cmp"
	"encoding/json"
	"fmt"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// inheritance is what a model hands on to the jobs that use it.
type inheritance struct {
	engine.Coding
	PositiveAtoms  bool `json:"positive_atoms,omitempty"`
	CenterFeatures bool `json:"center_features,omitempty"`
	Normalize      bool `json:"normalize,omitempty"`
}

// inheritanceOf reads it from a model that came from path, less the keys in off.
func inheritanceOf(model *ckio.Model, path string, off []string) (stored inheritance, err error) {
	config := map[string]any{}
	if model.Config != nil {
		err = json.Unmarshal(model.Config, &config)
	}
	if config == nil { // JSON's null
		config = map[string]any{}
	}
	config["center_features"] = model.FeatureMean != nil
	for _, key := range off {
		delete(config, key)
	}
	text, _ := json.Marshal(config) // it came from JSON
	if err = cmp.Or(err, json.Unmarshal(text, &stored)); err != nil {
		return stored, fmt.Errorf("%s: its attribute config: %w", path, err)
	}
	return stored, nil
}

// inherit returns the coding c, with a stored one filling the gaps.
func inherit(c, stored engine.Coding) engine.Coding {
	countsAtoms := c.Sparsity != 0 || c.MeanSparsity != 0
	switch {
	case c.Coder != "":
	case c.Lambda != 0:
		c.Coder = "lasso"
	case countsAtoms && stored.Coder == "lasso", c.MeanSparsity != 0 && stored.Coder == "lars":
		c.Coder = "omp"
	default:
		c.Coder = stored.Coder
	}
	if !countsAtoms && c.Lambda == 0 {
		c.MaxError = cmp.Or(c.MaxError, stored.MaxError)
	}
	if c.Coder == "lasso" {
		c.Lambda, c.Solver = cmp.Or(c.Lambda, stored.Lambda), cmp.Or(c.Solver, stored.Solver)
		c.Lambda2 = cmp.Or(c.Lambda2, stored.Lambda2)
	} else if !countsAtoms {
		c.Sparsity, c.MeanSparsity = stored.Sparsity, stored.MeanSparsity
	}
	c.Center, c.Positive, c.Missing = c.Center || stored.Center, c.Positive || stored.Positive, cmp.Or(c.Missing, stored.Missing)
	c.Precision = cmp.Or(c.Precision, stored.Precision)
	return c
}

func takesMissing(c engine.Coding) bool { return c.Missing == "skip" || c.Missing == "mask" }

// ignoredIn names what was given, but means nothing to the coder in use.
func ignoredIn(given engine.Coding, coder string) (warnings []string) {
	if coder == "lasso" && given.Sparsity != 0 {
		warnings = append(warnings, "--sparsity is ignored: with the lasso, --lambda decides how many atoms a code has")
	}
	if coder != "lasso" && given.Solver != "" {
		warnings = append(warnings, "--solver is ignored: it is for the lasso, and the coder is "+coder)
	}
	return warnings
}

// describe spells resolved settings for the log.
func (c inheritance) describe() string {
	text := c.Coder
	for _, limit := range []struct {
		name  string
		value float64
	}{{"sparsity", float64(c.Sparsity)}, {"mean sparsity", c.MeanSparsity}, {"lambda", c.Lambda}, {"lambda2", c.Lambda2}, {"max error", c.MaxError}} {
		if limit.value != 0 {
			text += fmt.Sprintf(", %s %g", limit.name, limit.value)
		}
	}
	for _, option := range []struct {
		name string
		on   bool
	}{
		{"positive codes", c.Positive}, {"positive atoms", c.PositiveAtoms},
		{"features centered", c.CenterFeatures}, {"centered", c.Center}, {"normalized", c.Normalize},
		{"missing cells masked", c.Missing == "mask"}, {"incomplete samples skipped", c.Missing == "skip"},
	} {
		if option.on {
			text += ", " + option.name
		}
	}
	return text + ", " + c.Precision
}
