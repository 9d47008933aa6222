package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
)

// Overrides replace a model's settings for coding. The model fills their gaps.
type Overrides struct {
	Coding engine.Coding `embed:""`
	Asked
	Preprocessing // CenterFeatures only confirms the model's

	// Preset, if set, gives the coder and the precision where the model does not.
	Preset string `kong:"-"`
}

// A dictionary is a model that is ready to code with.
type dictionary struct {
	inheritance
	model *ckio.Model
	name  string
	given engine.Coding
	brief bool // it is for a few samples
}

// readDictionary takes the model at path, unless one is given.
func readDictionary(path string, model *ckio.Model, o Overrides) (d *dictionary, err error) {
	var positiveAtoms bool
	if err := o.SpreadPositivity(&o.Coding.Positive, &positiveAtoms); err != nil {
		return nil, err
	} else if positiveAtoms {
		return nil, setting.Errorf("<positive> %s is for train, since the atoms are given here; use <positive=codes>", o.Positivity)
	}
	d = &dictionary{model: model, name: cmp.Or(path, "the model"), given: o.Coding}
	if model == nil {
		if d.model, err = ckio.ReadModel(path); err != nil {
			return nil, err
		}
	}
	stored, err := inheritanceOf(d.model, d.name)
	if err != nil {
		return nil, err
	}
	asked := inheritance{Coding: o.Coding, Preprocessing: o.Preprocessing}
	if o.Preset != "" {
		usual, err := engine.PresetCoding(o.Preset, asked.inherit(stored, o.Given).Coding, d.model.Atoms, d.model.Dim)
		if err != nil {
			return nil, err
		}
		stored.Coder, stored.Precision = cmp.Or(stored.Coder, usual.Coder), cmp.Or(stored.Precision, usual.Precision)
	}
	stored.PositiveAtoms = false // it binds only training
	d.inheritance = asked.inherit(stored, o.Given)
	// Whoever rebuilds the samples adds the model's mean, so the codes must be about just that one.
	if d.CenterFeatures && !stored.CenterFeatures {
		return nil, setting.Errorf("<center-features> needs a model that was trained with it, but %s has no /feature_mean", d.name)
	} else if stored.CenterFeatures && !d.CenterFeatures {
		return nil, setting.Errorf("<no-center-features> does not fit %s, whose atoms describe samples less its /feature_mean", d.name)
	}
	return d, nil
}

// checkFits first asks whether the coder takes so many atoms, since more memory would not help with that.
func (d *dictionary) checkFits(threads, localRanks int) error {
	coding, err := d.Resolve(d.model.Atoms)
	if err != nil {
		return fmt.Errorf("coding in %s: %w", d.name, err)
	}
	return CheckGramFits(coding, d.model.Atoms, d.model.Dim, threads, localRanks)
}

// encoder also resolves d's coding.
func (d *dictionary) encoder(threads, localRanks int) (*engine.Encoder, error) {
	if err := d.checkFits(threads, localRanks); err != nil {
		return nil, err
	}
	newEncoder := engine.NewModelEncoder
	if d.brief {
		newEncoder = engine.NewBriefEncoder
	}
	encoder, err := newEncoder(DictionaryOf(d.model), d.Coding, d.model.FeatureMean, d.Normalize, threads)
	if err != nil {
		return nil, fmt.Errorf("coding in %s: %w", d.name, err)
	}
	d.Coding = encoder.Coding()
	return encoder, nil
}

func (d *dictionary) identity() identity {
	return identityOf(d.inheritance, setting.Result).with(map[string]any{"--dict": fingerprint(d.model.D, d.model.FeatureMean)})
}

// begin logs what is about to be done.
func (d *dictionary) begin(r *Rank, data *corpus) {
	r.Infof("coding %s of dim %d in %s, by %s", words.Counted(data.Total, "sample"), data.Dim(), words.Counted(d.model.Atoms, "atom"), d.describe())
	r.WarnOnce(ignoredIn(d.given, d.Coder)...)
}

// comment says what the fit of all ranks would hide.
func (d *dictionary) comment(r *Rank, fit engine.Fit) {
	if holes := fmt.Sprintf("missing cells are in %d of the %s", fit.Incomplete, words.Counted(fit.Samples, "sample")); fit.Incomplete > 0 && d.Missing == "skip" {
		r.WarnOnce(setting.Errorf("%s, which get empty codes and no part in the error; <missing=mask> would code them", holes))
	} else if fit.Incomplete > 0 {
		r.Infof("%s; the error is per cell present", holes)
	}
	r.WarnOnce(d.missedByRounding(fit)...)
	const few = 16 // samples, which may well be too faint for any atom
	if fit.NonZeros > 0 || fit.SquaredError == 0 || fit.Samples <= few && (d.Lambda != 0 || d.MaxError != 0) {
		return
	}
	cause := errors.New("no atom fits any sample, or atoms tie for the first place")
	if d.Lambda != 0 {
		cause = setting.Errorf("lower <lambda>")
	} else if d.MaxError != 0 {
		cause = setting.Errorf("lower <max-error>")
	}
	r.WarnOnce(fmt.Errorf("every code in %s is empty: %w", d.name, cause))
}

// missedByRounding warns of a bound on the error that nothing but float32 keeps the codes from.
func (d *dictionary) missedByRounding(fit engine.Fit) []error {
	otherLimit := d.Sparsity != 0 || d.MeanSparsity != 0 || d.Lambda != 0 || d.Positive || d.model.Atoms < d.model.Dim
	residual := math.Sqrt(fit.SquaredError / float64(max(fit.Samples, 1)))
	// The fit is of the samples as given, and the bound of normalised ones.
	if d.MaxError == 0 || d.Precision != "f32" || otherLimit || d.Normalize || residual <= 1.01*d.MaxError {
		return nil
	}
	return []error{setting.Errorf("the residuals' norms are about %.2g, above <max-error> %g; if the atoms span the samples, that is rounding, and <precision=f64> comes closer", residual, d.MaxError)}
}
