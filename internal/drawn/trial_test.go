package drawn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// A trial is one job under way, in a folder of its own. Its inputs are under in/.
type trial struct {
	job
	python   *worker
	dir      string
	tally    map[string]int
	commands []string // so far, for the report of a failure

	Y          matrix    // the samples, as their storage holds them
	patchMeans []float64 // what patches took from them
	shards     []string  // the arguments that name them
	planted    matrix
	model      model
	plain      outcome
	trained    summary // of the plain command
}

// An outcome is what one way in gave. What a way does not give is nil.
type outcome struct {
	Errors                    matrix // one row: the norm of each sample's residual
	D, X, Rebuilt             matrix
	FeatureMean, Means, Usage []float64
	RMSE                      float64
	Entries                   int  // of a file of codes
	Float32                   bool // Python had the samples in that type
}

func (t *trial) run() error {
	store, try := t.store, t.tryEveryWay
	if t.Picture != nil {
		store, try = t.storePictures, t.tryPictures
	}
	if err := store(); err != nil {
		return fmt.Errorf("storing the samples: %w", err)
	}
	before, err := t.inputs()
	if err != nil {
		return err
	}
	if err := try(); err != nil {
		return err
	}
	if after, err := t.inputs(); err != nil || after != before {
		return cmp.Or(err, errors.New("an input has changed"))
	}
	return nil
}

func (t *trial) tryEveryWay() error {
	var refused error
	t.plain, refused = t.throughPlainCommand()
	if err := t.judgeRefusal(refused); err != nil {
		return fmt.Errorf("the plain command: %w", err)
	}
	if refused != nil {
		t.tally["refused"]++
	} else if err := t.judgePlain(); err != nil {
		return fmt.Errorf("the plain command: %w", err)
	}
	for _, way := range []struct {
		name    string
		applies bool
		run     func() (outcome, error)
	}{
		{"the command in its layout", true, t.throughLayout},
		{"Python", true, t.throughPython},
		{"Python on the files", true, t.throughPaths},
		{"Python's load", t.Training != nil && refused == nil, t.throughLoad},
		// Go is linked from this tree, whatever the build, and the manual shows it no more than the coder's settings.
		{"Go", *withGo && t.model.featureMean == nil && !t.model.normalize, t.throughGo},
	} {
		if !way.applies {
			continue
		}
		t.tally[way.name]++
		o, err := way.run()
		switch {
		case refused == nil && err == nil:
			err = t.agrees(o)
		case refused != nil && err == nil && t.trainsAlike():
			err = fmt.Errorf("it ran, but the plain command was %w", refused)
		case refused != nil || !t.trainsAlike():
			err = t.judgeRefusal(err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
	}
	if p := t.Storage.Patches; refused == nil && t.Training != nil && p != nil && !p.KeepMean {
		return t.judgePatchesWithMeans()
	}
	return nil
}

// store writes the inputs, and puts the settings into the units of the samples.
func (t *trial) store() error {
	var stored struct {
		Values     matrix
		Arguments  []string
		PatchMeans []float64
	}
	if err := t.python.call(&stored, "store", t.dir, t.Samples.values(), t.Storage, t.Samples.Seed); err != nil {
		return err
	}
	if p := t.Storage.Patches; p != nil {
		flags := append(p.flags(), fmt.Sprint("--threads=", t.Layout.Threads))
		if _, err := t.command(append([]string{"patches", "in/images", "--out=in/shards", "--ordered", "--keep-missing"}, flags...)...); err != nil {
			return err
		}
		if err := t.python.call(&stored, "read_patches", t.dir, p); err != nil {
			return err
		}
	}
	t.Y, t.shards, t.patchMeans, t.planted = stored.Values, stored.Arguments, stored.PatchMeans, t.Samples.plant(len(stored.Values[0]))
	t.model = model{coding: t.Coding, D: t.planted}
	if s := t.Training; s != nil {
		if t.model.normalize = s.Normalize; s.CenterFeatures {
			t.model.featureMean = t.Coding.featureMeanOf(t.Y)
		}
	}
	var norms []float64
	for _, y := range t.Y {
		if p := t.model.problem(y); norm(p.y) > p.coarse {
			norms = append(norms, norm(p.y)/p.unit)
		}
	}
	if slices.Sort(norms); len(norms) > 0 {
		t.Coding.Lambda *= norms[len(norms)/2]
		t.Coding.MaxError *= norms[len(norms)/2]
	}
	t.model.coding = t.Coding
	return t.python.call(nil, "store_plain", t.dir, t.Y, t.planted)
}

// inputs is the name, mode, time and content of every input.
func (t *trial) inputs() (string, error) {
	var all strings.Builder
	err := filepath.Walk(filepath.Join(t.dir, "in"), func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		fmt.Fprintln(&all, path, info.Mode(), info.ModTime(), string(content))
		return err
	})
	return all.String(), err
}

// judgePlain holds the plain outcome to the model.
func (t *trial) judgePlain() error {
	o := t.plain
	if err := t.judgeTraining(o); err != nil {
		return err
	}
	t.model.D, t.model.featureMean = o.D, o.FeatureMean
	doubtful, err := t.model.judge(t.Y, o.X)
	if err != nil {
		return err
	}
	t.tally["samples"] += len(t.Y)
	t.tally["samples in doubt"] += doubtful
	if t.Coding.Center != (o.Means != nil) {
		return fmt.Errorf("the codes have %d means", len(o.Means))
	}
	if err := cmp.Or(t.judgeMeans(o), t.judgeErrors(o), t.judgeReport()); err != nil {
		return err
	}
	return t.judgeError("the error of its codes", o.RMSE, t.model.rmse(t.Y, t.model.rebuild(o.X, o.Means)), 0)
}

// judgeErrors holds /error to each sample's own residual. It is NaN where no cell counts.
func (t *trial) judgeErrors(o outcome) error {
	rebuilt := t.model.rebuild(o.X, o.Means)
	for i, y := range t.Y {
		p, got := t.model.problem(y), o.Errors[0][i]
		want := t.model.rmse(t.Y[i:i+1], rebuilt[i:i+1]) * math.Sqrt(float64(len(p.y)))
		within := 1000*roundoff[t.Coding.Precision]*want + p.roundingOf(o.X[i]) + 0.01*o.RMSE*math.Sqrt(float64(len(y)))
		if math.IsNaN(got) != (len(p.y) == 0) || math.Abs(got-want) > within {
			return fmt.Errorf("/error has %v for sample %d, not %v", got, i, want)
		}
	}
	return nil
}

// judgeReport holds what train says of its model to that model's codes. So small a corpus is measured whole.
func (t *trial) judgeReport() error {
	if t.Training == nil {
		return nil
	}
	o := t.plain
	if err := t.judgeError("that of its model", t.trained.RMSE, o.RMSE, 0); err != nil && !t.model.normalize && !(math.Abs(t.trained.RMSE-o.RMSE) <= 0.01*o.RMSE) {
		return fmt.Errorf("train: %w", err)
	}
	counted := make([]float64, len(o.D))
	for _, x := range o.X {
		for _, k := range supportOf(x) {
			counted[k] += 1 / float64(len(o.X))
		}
	}
	return near("/usage", matrix{o.Usage}, matrix{counted}, func(int) float64 { return 0.01 })
}

// judgeMeans allows a file to round them, as long as that is lost in the error of the codes.
func (t *trial) judgeMeans(o outcome) error {
	for i, mean := range o.Means {
		p := t.model.problem(t.Y[i])
		if len(p.y) > 0 && !(math.Abs(mean-p.mean) <= p.rounding+min(roundoff[p.Precision]*math.Abs(p.mean), 0.01*o.RMSE)) {
			return fmt.Errorf("the mean of sample %d is %v, not %v", i, mean, p.mean)
		}
	}
	return nil
}

// judgeTraining holds a model to what is true of all of them.
func (t *trial) judgeTraining(o outcome) error {
	if t.Training == nil {
		return nil
	}
	if len(o.D) != t.Samples.Atoms {
		return fmt.Errorf("the model has %d atoms", len(o.D))
	}
	for k, atom := range o.D {
		if !(math.Abs(norm(atom)-1) < 1e-12) || t.Training.PositiveAtoms && slices.Min(atom) < 0 {
			return fmt.Errorf("atom %d is not allowed: %v, of norm %v", k, atom, norm(atom))
		}
	}
	largest := floats.Norm(slices.DeleteFunc(slices.Concat(t.Y...), math.IsNaN), math.Inf(1))
	judge := func(want []float64) error {
		return near("the mean vector", matrix{o.FeatureMean}, matrix{want}, func(int) float64 { return 1e-13 * largest })
	}
	// Wild samples may be left out: the largest quarter at most, and only if far larger than the median one.
	size := func(y []float64) float64 { return norm(slices.DeleteFunc(slices.Clone(y), math.IsNaN)) }
	Y := slices.SortedFunc(slices.Values(t.Y), func(a, b []float64) int { return cmp.Compare(size(a), size(b)) })
	err := judge(t.model.featureMean)
	for n := len(Y) - 1; err != nil && 4*n >= 3*len(Y) && size(Y[n]) > 5*size(Y[n/2]); n-- {
		if judge(t.Coding.featureMeanOf(Y[:n])) == nil {
			return nil
		}
	}
	return err
}

// judgeError compares a reported rmse with the true one, which the type of the rebuilt samples may have moved by so much.
func (t *trial) judgeError(of string, reported, actual, moved float64) error {
	// A squared error may be found by subtraction from the sample's square, as long as a thousandth of that is left.
	within := 1000*roundoff[t.Coding.Precision]*actual + moved
	var rounding []float64
	for i, y := range t.Y {
		rounding = append(rounding, t.model.problem(y).roundingOf(t.plain.X[i])+t.patchRounding(i))
	}
	if within += norm(rounding) / math.Sqrt(float64(len(t.Y))); !(math.Abs(reported-actual) <= within) {
		return fmt.Errorf("it reports an rmse of %v, but %s is %v", reported, of, actual)
	}
	return nil
}

// patchRounding bounds the error of adding a patch's mean back, in float64.
func (t *trial) patchRounding(i int) float64 {
	if t.patchMeans == nil {
		return 0
	}
	return roundoff["f64"] * math.Abs(t.patchMeans[i])
}

// trainsAlike reports whether the manual promises the same atoms in the job's layout.
func (t *trial) trainsAlike() bool {
	return t.Training == nil || t.Training.Preset == "fast" || max(t.Layout.Ranks, t.Layout.ResumeRanks) == 1
}

// agrees holds another way's outcome to the plain one, bit for bit where the manual promises that.
func (t *trial) agrees(o outcome) error {
	if err := cmp.Or(same("the atoms", o.D, t.plain.D), same("the mean vector", matrix{o.FeatureMean}, matrix{t.plain.FeatureMean}),
		same("the codes", o.X.in(t.Coding.Precision), t.plain.X.in(t.Coding.Precision)), t.judgeMeans(o)); err != nil {
		return err
	}
	if !(math.Abs(o.RMSE-t.plain.RMSE) <= 1e-12*t.plain.RMSE) {
		return fmt.Errorf("it reports an rmse of %v, and the plain command %v", o.RMSE, t.plain.RMSE)
	}
	if o.Errors != nil {
		if err := same("the errors", o.Errors, t.plain.Errors); err != nil {
			return err
		}
	}
	if o.Rebuilt == nil {
		return nil
	}
	// Python gives float32 samples back in their type. A file has that type only if rounding is lost in the error.
	want, rounded := t.model.rebuild(o.X, t.plain.Means), 0.0
	if o.Float32 {
		rounded = 0x1p-24
	}
	if err := near("the rebuilt samples", o.Rebuilt, want, func(i int) float64 {
		p := t.model.problem(t.Y[i])
		if p.D = t.model.D; len(p.y) == 0 { // no error is reported of it
			return roundoff["f32"] * (norm(want[i]) + t.patchRounding(i)/roundoff["f64"])
		}
		return p.roundingOf(o.X[i]) + 0.01*o.RMSE + (rounded+roundoff["f64"])*norm(want[i]) + t.patchRounding(i)
	}); err != nil {
		return err
	}
	// Rounding each cell moves the rmse by no more than that share of the cells' own size.
	actual := t.model.rmse(t.Y, o.Rebuilt)
	return t.judgeError("that of the rebuilt samples", o.RMSE, actual, rounded*(t.model.rmse(t.Y, zeros(len(t.Y), len(t.Y[0])))+actual))
}
