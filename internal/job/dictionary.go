package job

import (
	"cmp"
	"fmt"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
)

// Overrides replace a model's settings for coding. The model fills their gaps.
type Overrides struct {
	Coding         engine.Coding
	CenterFeatures bool // only confirms the model's
	Normalize      bool
	Off            []string // the keys of the model's config that are not inherited, such as "center"
}

// A dictionary is a model that is ready to code with.
type dictionary struct {
	inheritance
	model *ckio.Model
	name  string
	given engine.Coding
}

// readDictionary takes the model at path, unless one is given.
func readDictionary(path string, model *ckio.Model, o Overrides) (d *dictionary, err error) {
	d = &dictionary{model: model, name: cmp.Or(path, "the model"), given: o.Coding}
	if model == nil {
		if d.model, err = ckio.ReadModel(path); err != nil {
			return nil, err
		}
	}
	if d.inheritance, err = inheritanceOf(d.model, d.name, o.Off); err != nil {
		return nil, err
	}
	// Whoever rebuilds the samples adds the model's mean, so the codes must be about just that one.
	if hasMean := d.model.FeatureMean != nil; o.CenterFeatures && !hasMean {
		return nil, fmt.Errorf("--center-features needs a model that was trained with it, but %s has no /feature_mean", d.name)
	} else if hasMean && !d.CenterFeatures {
		return nil, fmt.Errorf("--no-center-features does not fit %s, whose atoms describe samples less its /feature_mean", d.name)
	}
	d.Coding, d.Normalize = inherit(o.Coding, d.Coding), d.Normalize || o.Normalize
	d.PositiveAtoms = false // it binds only training
	return d, nil
}

// NewEncoder returns the encoder that encode would use for a model.
func NewEncoder(model *ckio.Model, o Overrides, threads int) (*samples.Encoder, error) {
	d, err := readDictionary("", model, o)
	if err != nil {
		return nil, err
	}
	return d.encoder(threads, 1)
}

// encoder also resolves d's coding.
func (d *dictionary) encoder(threads, localRanks int) (*samples.Encoder, error) {
	if err := CheckGramFits(d.Coding, d.model.Atoms, d.model.Dim, threads, localRanks); err != nil {
		return nil, err
	}
	encoder, err := samples.NewEncoder(DictionaryOf(d.model), d.Coding, d.model.FeatureMean, d.Normalize, threads)
	if err != nil {
		return nil, fmt.Errorf("coding in %s: %w", d.name, err)
	}
	d.Coding = encoder.Coding()
	return encoder, nil
}

func (d *dictionary) identity() identity {
	return identityOf(d.inheritance).with(map[string]any{"--dict": fingerprint(d.model.D, d.model.FeatureMean)})
}

// begin logs what is about to be done.
func (d *dictionary) begin(r *Rank, data *corpus) {
	r.infof("coding %s of dim %d in %s, by %s", words.Counted(data.Total, "sample"), data.Dim(), words.Counted(d.model.Atoms, "atom"), d.describe())
	r.warnOnce(ignoredIn(d.given, d.Coder)...)
}

// comment says what the fit of all ranks would hide.
func (d *dictionary) comment(r *Rank, fit engine.Fit) {
	if holes := fmt.Sprintf("missing cells are in %d of the %s", fit.Incomplete, words.Counted(fit.Samples, "sample")); fit.Incomplete > 0 && d.Missing == "skip" {
		r.warnOnce(holes + ", which get empty codes and no part in the error; --missing mask would code them")
	} else if fit.Incomplete > 0 {
		r.infof("%s; the error is per cell present", holes)
	}
	if fit.NonZeros > 0 || fit.SquaredError == 0 {
		return
	}
	cause := "no atom fits any sample, or atoms tie for the first place"
	if d.Lambda != 0 {
		cause = "lower --lambda"
	} else if d.MaxError != 0 {
		cause = "lower --max-error"
	}
	r.warnOnce(fmt.Sprintf("every code in %s is empty: %s", d.name, cause))
}
