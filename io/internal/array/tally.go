package array

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/cksvd/io/internal/disk"
	"example.com/cksvd/io/internal/number"
)

// Tally sums up the values of some rows.
type Tally struct {
	Sum, Least, Most   float64 // of the usable values, unpacked
	StoredSum          float64 // of all finite values, as they lie in the file
	Missing, NonFinite int64
	Fault              error // names the first cell that is missing or not finite
}

// Tally reads all the rows once.
func (r *Rows) Tally(ctx context.Context) (Tally, error) {
	const runBytes = 4 << 20
	t := Tally{Least: math.Inf(1), Most: math.Inf(-1)}
	stored := make([]float64, r.dim)
	run := max(1, runBytes/r.rowBytes)
	for first := int64(0); first < r.Len; first += run {
		if ctx.Err() != nil {
			return t, context.Cause(ctx)
		}
		if r.Mapping != nil {
			disk.Prefetch(r.Bytes(first, min(2*run, r.Len-first)))
		}
		var sum, storedSum float64 // partial sums keep rounding small over billions of values
		for row := first; row < min(first+run, r.Len); row++ {
			number.Convert(stored, r.Bytes(row, 1), r.held)
			storedSum += r.storedSum(stored)
			sum += t.add(r, row, stored)
		}
		t.Sum, t.StoredSum = t.Sum+sum, t.StoredSum+storedSum
	}
	if t.Missing > 0 && t.NonFinite == 0 {
		t.Fault = fmt.Errorf("%w; %d cells are marked as missing by %s, so fill them in or leave those samples out",
			t.Fault, t.Missing, strings.Join(r.Matrix.Meaning.declarations, ", "))
	} else if t.Fault != nil {
		t.Fault = fmt.Errorf("%w; replace such values or leave those samples out", t.Fault)
	}
	if r.Mapping != nil {
		return t, r.Mapping.Err()
	}
	return t, nil
}

func (r *Rows) storedSum(stored []float64) (sum float64) {
	wrap := math.Inf(1)
	if r.Matrix.Meaning.unsigned {
		wrap = math.Ldexp(1, 8*r.held.Size)
	}
	for _, v := range stored {
		switch {
		case v-v != 0:
		case 2*v >= wrap && r.Matrix.Meaning.unsigned:
			sum += v - wrap
		default:
			sum += v
		}
	}
	return sum
}

// add counts one sample and returns the sum of its usable values.
func (t *Tally) add(r *Rows, row int64, stored []float64) (sum float64) {
	m := &r.Matrix.Meaning
	blank := !slices.ContainsFunc(stored, func(v float64) bool { return v != m.blank })
	mayLack := m.MayLack()
	for feature, s := range stored {
		v := s*m.Scale + m.Offset
		missing := mayLack && (blank || m.lacks(s))
		if !missing && v-v == 0 {
			sum += v
			if v < t.Least {
				t.Least = v
			}
			if v > t.Most {
				t.Most = v
			}
			continue
		}
		what := "Inf"
		if missing {
			t.Missing++
			what = "a missing value"
		} else if t.NonFinite++; math.IsNaN(v) {
			what = "NaN"
		}
		if t.Fault == nil {
			t.Fault = fmt.Errorf("%s: %s at sample %d, feature %d (from 0)", r.Matrix.Name(), what, r.First+row, feature)
		}
	}
	return sum
}
