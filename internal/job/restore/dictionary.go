package restore

import (
	"cmp"
	"context"
	"math"

	"example.com/cksvd/engine/denoise"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	"example.com/cksvd/io/store"
)

// mostTeachers is how many pages or volumes a shared dictionary learns from.
const mostTeachers = 16

// loadDictionary also settles the patch: as the model records it, else as --size says, else a square.
func (j *Job) loadDictionary(setup *job.Setup) error {
	if j.Dict == "" {
		return nil
	}
	model, err := j.readModel(setup.Read)
	if err != nil {
		return err
	}
	if model.FeatureMean != nil {
		return setting.Errorf("%s was trained with <center-features>, and its atoms lack the mean patch; train it without that", j.Dict)
	}
	j.settings.Dictionary = job.DictionaryOf(model)
	recorded, _, known := model.Patch.Sides()
	switch asked := j.Size != (geometry.Size{}); {
	case known && asked && j.Size != recorded:
		return setting.Errorf("%s is for patches of %v, but <size> is %v; leave out <size>", j.Dict, geometry.Size(recorded), j.Size)
	case known:
		j.Size = recorded
		return nil
	case asked:
		return nil
	}
	for _, channels := range []int{1, 3} {
		if side := int(math.Sqrt(float64(model.Dim / channels))); side*side*channels == model.Dim {
			j.Size = geometry.Size{1, side, side}
			return nil
		}
	}
	return setting.Errorf("%s records no patch shape, and its atoms of dim %d are not square patches; give <size>", j.Dict, model.Dim)
}

// learnShared learns the dictionary of --share-dict from pages spread over all files. Every rank finds the same.
func (r *run) learnShared(ctx context.Context, s *denoise.Settings) (err error) {
	var teachers []denoise.Volume
	files := spread(len(r.files), mostTeachers)
	for _, i := range files {
		if r.files[i].mark == (store.Mark{}) {
			continue // it has been named
		}
		in, err := r.reopen(r.files[i])
		if err != nil {
			return err
		}
		defer in.close()
		if s.Patch == (geometry.Size{}) {
			s.Patch = denoise.DefaultPatch(in.size)
		}
		for _, volume := range spread(in.volumes(), mostTeachers/len(files)) {
			// A file that cannot be read is named when its own turn comes.
			v := in.volume(volume)
			if s.Suit(v) == nil && v.Read(geometry.Box{Size: geometry.Size{1, 1, 1}}, make([]float64, v.Channels)) == nil {
				teachers = append(teachers, v)
			}
		}
		in.close()
	}
	s.Dictionary, err = denoise.Learn(ctx, teachers, *s)
	for _, i := range files {
		err = cmp.Or(r.files[i].source.Check(), err)
	}
	return err
}

// spread picks at most so many of the numbers below n, evenly.
func spread(n, most int) []int {
	picked := make([]int, min(n, most))
	for i := range picked {
		picked[i] = (2*i + 1) * n / (2 * len(picked))
	}
	return picked
}
