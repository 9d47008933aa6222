package job

import (
	"cmp"
	"encoding/json"
	"fmt"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
)

// Preprocessing is what a job does to samples before the engine sees them.
type Preprocessing struct {
	CenterFeatures bool `json:"center_features,omitempty" group:"Coding" negatable:"" help:"Remove the corpus's mean vector first. The model keeps it."`
	Normalize      bool `json:"normalize,omitempty" group:"Coding" negatable:"" help:"Scale each sample to unit norm, after any centring, so that all count alike. Codes still rebuild the samples as given."`
}

// Asked is what the user said of the settings that a model may hand on.
type Asked struct {
	Positivity    string `name:"positive" py:"-" scope:"rank" group:"Coding" placeholder:"WHAT" choices:"codes,atoms,both,none" help:"What is never negative: codes, or in training also atoms or both. none undoes a model's."`
	setting.Given `kong:"-"`
}

// SpreadPositivity turns the command line's one word into the two settings that it stands for.
func (a *Asked) SpreadPositivity(codes, atoms *bool) error {
	if a.Positivity != "" {
		*codes, *atoms = a.Positivity == "codes" || a.Positivity == "both", a.Positivity == "atoms" || a.Positivity == "both"
		a.Give("positive codes")
		a.Give("positive atoms")
	}
	return setting.Check(a)
}

// inheritance is what a model hands on to the jobs that use it.
type inheritance struct {
	engine.Coding
	PositiveAtoms bool `json:"positive_atoms,omitempty"`
	Preprocessing
}

// inheritanceOf reads it from a model that came from path.
func inheritanceOf(model *ckio.Model, path string) (stored inheritance, err error) {
	if model.Config != nil {
		if err := json.Unmarshal(model.Config, &stored); err != nil {
			return stored, fmt.Errorf("%s: its attribute config: %w", path, err)
		}
	}
	stored.CenterFeatures = model.FeatureMean != nil
	return stored, nil
}

// inherit returns c with a stored one filling its gaps. A budget in c replaces the stored budget, and a coder that cannot take it.
func (c inheritance) inherit(stored inheritance, given setting.Given) inheritance {
	countsAtoms := c.Sparsity != 0 || c.MeanSparsity != 0
	switch {
	case c.Lambda != 0:
		stored.Coder = "lasso"
	case countsAtoms && stored.Coder == "lasso", c.MeanSparsity != 0 && stored.Coder == "lars":
		stored.Coder = "omp"
	}
	if countsAtoms || c.Lambda != 0 {
		stored.MaxError = 0
	}
	lasso := cmp.Or(c.Coder, stored.Coder) == "lasso"
	if lasso || countsAtoms {
		stored.Sparsity, stored.MeanSparsity = 0, 0
	}
	if !lasso {
		stored.Lambda, stored.Lambda2, stored.Solver = 0, 0, ""
	}
	setting.Inherit(&c, stored, given)
	c.PositiveAtoms = c.PositiveAtoms || stored.PositiveAtoms && !given["positive atoms"]
	return c
}

func takesMissing(c engine.Coding) bool { return c.Missing == "skip" || c.Missing == "mask" }

// ignoredIn names what was given, but means nothing to the coder in use.
func ignoredIn(given engine.Coding, coder string) (warnings []error) {
	if coder == "lasso" && given.Sparsity != 0 {
		warnings = append(warnings, setting.Errorf("<sparsity> is ignored: with the lasso, <lambda> decides how many atoms a code has"))
	}
	if coder != "lasso" && given.Solver != "" {
		warnings = append(warnings, setting.Errorf("<solver> is ignored: it is for the lasso, and the coder is %s", coder))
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
