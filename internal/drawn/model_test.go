package drawn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The model is what the manual says of codes, in float64 and with no thought of speed.
//
// The product rounds, so the two cannot agree to the bit. Each problem therefore carries a bound on what
// rounding does to a product of its sample with a unit atom. Values must agree within that bound, widened by
// how nearly dependent the code's atoms are. A choice that is closer than the bound may go either way. From
// there on the sample is in doubt, and is held only to what every choice leads to. The test limits the share of those.

// roundoff is that bound for a sample of norm 1: 32 units in the last place of a float32, or 1,024 of a float64.
var roundoff = map[string]float64{"f32": 0x1p-19, "f64": 0x1p-43}

// A model is a dictionary, and all that says how samples are coded in it.
type model struct {
	coding
	D           matrix
	featureMean []float64
	normalize   bool
}

// A problem is one sample as the coder sees it: centred, and with its missing cells cut out of it and of the atoms.
type problem struct {
	coding           // with Lambda and MaxError in this sample's units
	y      []float64 // empty if the sample is skipped
	D      matrix
	mean   float64 // what Center removed
	unit   float64 // what normalize divides by
	// rounding bounds the error of a cell of y, and coarse is its part that comes of centring in float64.
	rounding, coarse float64
}

func (m model) problem(sample []float64) problem {
	p := problem{coding: m.coding, D: make(matrix, len(m.D)), unit: 1}
	largest := 0.0
	for j, v := range sample {
		if math.IsNaN(v) || m.Missing == "skip" && hasHoles(sample) {
			continue
		}
		if largest = max(largest, math.Abs(v)); m.featureMean != nil {
			v -= m.featureMean[j]
			largest = max(largest, math.Abs(v))
		}
		p.y = append(p.y, v)
		for k, atom := range m.D {
			p.D[k] = append(p.D[k], atom[j])
		}
	}
	if m.Center && len(p.y) > 0 {
		p.mean = floats.Sum(p.y) / float64(len(p.y))
		floats.AddConst(-p.mean, p.y)
	}
	if m.normalize && norm(p.y) > 0 {
		p.unit = norm(p.y)
	}
	p.Lambda, p.MaxError = m.Lambda*p.unit, m.MaxError*p.unit
	p.coarse = 0x1p-48 * largest
	p.rounding = roundoff[m.Precision]*norm(p.y) + p.coarse
	return p
}

func (p problem) residual(x []float64) []float64 { return minus(p.y, combine(x, p.D)) }

// roundingOf bounds the error of the residual of x, whose terms may be far larger than their sum.
func (p problem) roundingOf(x []float64) float64 {
	terms := 0.0
	for k, atom := range p.D {
		terms += math.Abs(x[k]) * norm(atom)
	}
	return p.rounding + roundoff[p.Precision]*terms
}

func supportOf(x []float64) []int {
	support, _ := floats.Find(nil, func(v float64) bool { return v != 0 }, x, -1) // -1 asks for no number of them
	return support
}

// judge says whether X can be the codes of Y, and how many samples were in doubt.
func (m model) judge(Y, X matrix) (doubtful int, err error) {
	if len(X) != len(Y) {
		return 0, fmt.Errorf("there are %d codes for %d samples", len(X), len(Y))
	}
	var spent budget
	for i, x := range X {
		p, sure := m.problem(Y[i]), true
		switch size := len(supportOf(x)); {
		case len(x) != len(m.D) || math.IsNaN(floats.Sum(x)-floats.Sum(x)):
			err = errors.New("it has not one finite number for each atom")
		case m.Sparsity > 0 && size > m.Sparsity, len(p.y) == 0 && size > 0:
			err = errors.New("it has too many atoms")
		case m.Positive && slices.Min(x) < 0:
			err = errors.New("it is negative")
		case len(p.y) == 0:
			spent.skipped++
		case m.Coder == "lasso" || m.Coder == "lars":
			sure, err = p.judgeLasso(x)
		default:
			sure, err = p.judgePursuit(x, &spent)
		}
		if err != nil {
			return 0, fmt.Errorf("the code of sample %d is wrong: %w\n\tsample %v\n\tcode %v", i, err, Y[i], x)
		}
		if !sure {
			doubtful++
		}
	}
	if m.MeanSparsity > 0 {
		err = spent.judge(m.MeanSparsity, len(Y))
	}
	return doubtful, err
}

// rebuild is what decode must give, where centring took those means.
func (m model) rebuild(X matrix, means []float64) matrix {
	Y := make(matrix, len(X))
	for i, x := range X {
		if Y[i] = combine(x, m.D); means != nil {
			floats.AddConst(means[i], Y[i])
		}
		if m.featureMean != nil {
			floats.Add(Y[i], m.featureMean)
		}
	}
	return Y
}

// rmse is the error of rebuilt in the cells that were fitted.
func (m model) rmse(Y, rebuilt matrix) float64 {
	var residuals []float64
	for i, y := range Y {
		if m.Missing != "skip" || !hasHoles(y) {
			residuals = append(residuals, slices.DeleteFunc(minus(y, rebuilt[i]), math.IsNaN)...)
		}
	}
	return norm(residuals) / math.Sqrt(float64(max(len(residuals), 1)))
}

// featureMeanOf is the mean of each feature, over the samples that have it and are not skipped.
func (c coding) featureMeanOf(Y matrix) []float64 {
	sums, counts := make([]float64, len(Y[0])), make([]float64, len(Y[0]))
	for _, y := range Y {
		for j, v := range y {
			if !math.IsNaN(v) && (c.Missing != "skip" || !hasHoles(y)) {
				sums[j], counts[j] = sums[j]+v, counts[j]+1
			}
		}
	}
	for j := range sums {
		sums[j] /= max(counts[j], 1)
	}
	return sums
}
