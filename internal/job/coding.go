package job

import (
	"cmp"
	"encoding/json"
	"fmt"

	"example.com/cksvd/engine"
	ckio "example.com/cksvd/io"
)

// storedCoding is what a model, read from path, says of its coding.
func storedCoding(model *ckio.Model, path string) (stored engine.Coding, err error) {
	if model.Config == nil {
		return stored, nil
	}
	if err := json.Unmarshal(model.Config, &stored); err != nil {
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
	} else if !countsAtoms {
		c.Sparsity, c.MeanSparsity = stored.Sparsity, stored.MeanSparsity
	}
	c.Center = c.Center || stored.Center
	c.Precision = cmp.Or(c.Precision, stored.Precision)
	return c
}

// describeCoding spells a resolved coding for the log.
func describeCoding(c engine.Coding) string {
	text := c.Coder
	for _, limit := range []struct {
		name  string
		value float64
	}{{"sparsity", float64(c.Sparsity)}, {"mean sparsity", c.MeanSparsity}, {"lambda", c.Lambda}, {"max error", c.MaxError}} {
		if limit.value != 0 {
			text += fmt.Sprintf(", %s %g", limit.name, limit.value)
		}
	}
	if c.Center {
		text += ", centered"
	}
	return text + ", " + c.Precision
}
