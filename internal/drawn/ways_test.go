package drawn

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// dict is the dictionary of the plain command, and the flags that encode needs with it. A model hands on its own.
func (t *trial) dict() (flag string, settings []string) {
	if t.Training != nil {
		return "--dict=plain.h5", nil
	}
	return "--dict=in/atoms.npy", flagsOf(t.settings())
}

// throughPlainCommand runs the job on one thread, from one file of float64.
func (t *trial) throughPlainCommand() (o outcome, err error) {
	if o.D = t.planted; t.Training != nil {
		if t.trained, err = t.command(append([]string{"train", "in/plain.npy", "--out=plain.h5", "--threads=1"}, flagsOf(t.settings())...)...); err != nil {
			return o, err
		}
		if err := t.python.call(&o, "read_model", t.dir, "plain.h5"); err != nil {
			return o, err
		}
	}
	dict, settings := t.dict()
	s, err := t.command(append([]string{"encode", "in/plain.npy", dict, "--out=plain-codes.h5", "--threads=1"}, settings...)...)
	if err != nil {
		return o, err
	}
	err = t.readCodes(&o, s, "plain-codes.h5")
	return o, err
}

// readCodes also holds encode's counts to the codes that it wrote.
func (t *trial) readCodes(o *outcome, s summary, path string) error {
	if err := t.python.call(o, "read_codes", t.dir, path); err != nil {
		return err
	}
	want := summary{Samples: len(t.Y), NonZeros: o.Entries, RMSE: s.RMSE}
	for _, y := range t.Y {
		if hasHoles(y) {
			want.Incomplete++
		}
	}
	if o.RMSE = s.RMSE; s != want {
		return fmt.Errorf("encode reports %+v of codes that have %+v", s, want)
	}
	return nil
}

// throughLayout runs train, encode and decode on the job's storage and in its layout.
func (t *trial) throughLayout() (o outcome, err error) {
	l := t.Layout
	if o.D = t.planted; t.Training != nil {
		if _, err := t.inLayout(append([]string{"train", "--out=model.h5"}, flagsOf(t.settings())...)...); err != nil {
			return o, err
		}
		if err := t.python.call(&o, "read_model", t.dir, "model.h5"); err != nil {
			return o, err
		}
		if t.plain.X == nil {
			return o, nil // it should have been refused
		}
		if err := t.judgeTraining(o); err != nil {
			return o, err
		}
	}
	dict, settings := t.dict()
	if t.Training != nil && t.trainsAlike() {
		dict = "--dict=model.h5"
	} else {
		o.D = t.plain.D
	}
	codes := map[bool]string{false: "codes.h5", true: "codes-{rank}.h5"}[l.RankFiles]
	s, err := t.inLayout(slices.Concat([]string{"encode", dict, "--out=" + codes}, settings, flagsOf([]setting{{"compression", "", l.Compression}}))...)
	if err != nil {
		return o, err
	}
	if err := t.readCodes(&o, s, codes); err != nil {
		return o, err
	}
	decode := []string{"decode", codes, dict, fmt.Sprint("--ranks=", l.DecodeRanks), fmt.Sprint("--threads=", l.Threads)}
	if _, err := t.command(append(decode, "--out=rebuilt"+l.DecodeTo)...); err != nil {
		return o, fmt.Errorf("decode: %v", err) //nolint:errorlint // no cause excuses this refusal
	}
	if err := t.python.call(&o, "read_rebuilt", t.dir, "rebuilt"+l.DecodeTo); err != nil {
		return o, err
	}
	if t.Mishap != "" {
		if err := mishaps[t.Mishap](t, slices.Concat([]string{"encode", dict}, settings, t.shards), o.Rebuilt); err != nil {
			return o, fmt.Errorf("%s: %v", t.Mishap, err) //nolint:errorlint // no cause excuses this refusal
		}
	}
	if t.patchMeans == nil {
		return o, nil
	}
	if err := t.encodeImages(append([]string{"encode", dict}, settings...), codes, o); err != nil {
		return o, fmt.Errorf("encode of the images: %v", err) //nolint:errorlint // no cause excuses this refusal
	}
	if t.Training != nil && t.trainsAlike() {
		if err := t.trainOnImages(); err != nil {
			return o, fmt.Errorf("train on the images: %v", err) //nolint:errorlint // no cause excuses this refusal
		}
	}
	if _, err := t.command(append(decode, "--out=images/")...); err != nil {
		return o, fmt.Errorf("decode: %v", err) //nolint:errorlint // no cause excuses this refusal
	}
	if err := t.python.call(nil, "check_images", t.dir, o.Rebuilt, t.Storage.Patches, t.Coding.Missing == "skip"); err != nil {
		return o, err
	}
	for i := range min(len(o.Rebuilt), len(t.patchMeans)) {
		floats.AddConst(-t.patchMeans[i], o.Rebuilt[i])
		if blank := math.IsNaN(o.Errors[0][i]); blank != hasHoles(o.Rebuilt[i]) {
			return o, fmt.Errorf("patch %d has the error %v, and is rebuilt as %v", i, o.Errors[0][i], o.Rebuilt[i])
		} else if blank { // only patches are NaN then
			o.Rebuilt[i] = t.model.rebuild(o.X, t.plain.Means)[i]
		}
	}
	return o, nil
}

// pythonType is how Python gets the samples: as they are stored, if the codes then lose nothing.
func (t *trial) pythonType() string {
	if t.Coding.Precision == "f32" && !t.model.normalize && strings.HasSuffix(t.Storage.Type, "f4") && t.Storage.Form != "packed" {
		return t.Storage.Type
	}
	return "f8"
}

func (t *trial) throughPython() (o outcome, err error) {
	parameters := parametersOf(append(t.settings(), setting{"", "n_jobs", t.Layout.Threads}))
	if t.Training == nil {
		err = t.python.call(&o, "code", t.Y, t.pythonType(), t.planted, parameters)
		return o, err
	}
	err = t.python.call(&o, "fit", t.Y, t.pythonType(), parameters)
	return o, err
}

// throughPaths gives Python's fit, transform and score the job's storage.
func (t *trial) throughPaths() (o outcome, err error) {
	var atoms any
	if t.Training == nil {
		atoms = t.planted
	}
	err = t.python.call(&o, "on_paths", t.dir, t.allShards(), t.Y, atoms, parametersOf(append(t.settings(), setting{"", "n_jobs", t.Layout.Threads})))
	return o, err
}

// allShards names those of all ranks.
func (t *trial) allShards() (arguments []string) {
	for _, argument := range t.shards {
		arguments = append(arguments, strings.ReplaceAll(argument, "{rank}", "*"))
	}
	return arguments
}

func (t *trial) throughLoad() (o outcome, err error) {
	err = t.python.call(&o, "load", t.Y, t.pythonType(), filepath.Join(t.dir, "plain.h5"), t.Coding.Precision)
	return o, err
}

// judgePatchesWithMeans gives Python a model that was trained on patches without their means, and patches that have them.
func (t *trial) judgePatchesWithMeans() error {
	var o outcome
	Y := make(matrix, len(t.Y))
	for i, y := range t.Y {
		Y[i] = slices.Clone(y)
		floats.AddConst(t.patchMeans[i], Y[i])
	}
	err := t.python.call(&o, "load", Y, "f8", filepath.Join(t.dir, "model.h5"), t.Coding.Precision)
	if m := t.model; err == nil {
		m.D, m.featureMean, m.Center = o.D, o.FeatureMean, true
		_, err = m.judge(Y, o.X)
	}
	if err != nil {
		return fmt.Errorf("patches with their means, in Python: %w", err)
	}
	return nil
}
