package job

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"example.com/cksvd/engine/consensus"
	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/input"
	"example.com/cksvd/slurm"
)

// imageInput is what Samples hold if their arguments are images.
type imageInput struct {
	images.Listing
	except     func(input.File) bool // tells files that are no inputs, unless it is nil
	inOrder    bool                  // or else the patches are drawn
	wholeFiles bool                  // ranks share no image
	verified   bool                  // broken files are found before any row is read
	channels   int
	seed       uint64
	usual      int64 // patches to draw, if that is not too many and the user gives no count; 0 for all
}

// mostDrawn bounds the values of the patches that are drawn by default: 1 GiB.
const mostDrawn = 1 << 28

// listOrCut is list, unless a setting that was given, of that name, says that the arguments are images.
func (s *Samples) listOrCut(setup *Setup, name string, given bool, in imageInput) (err error) {
	if !given {
		for flag := range setting.All(&s.Cut) {
			if !flag.Value.IsZero() {
				return setting.Errorf("%v is for images, and %v says that the inputs are those", setting.Name{Setting: flag.Flag}, setting.Name{Setting: name})
			}
		}
		if err = s.list(setup); err == nil {
			return nil
		}
		if found, _ := images.List(s.Shards, setup.Guard, nil); found.Listing != nil && len(found.Files) > 0 {
			return setting.Errorf("%w; to cut patches from the images there, add %v", err, setting.Name{Setting: name})
		}
		return err
	}
	args := slices.Clone(s.Shards)
	s.Options = s.ReadOptions()
	for i := range args {
		args[i], _ = ckio.ForRank(args[i], setup.Task.Rank)
	}
	switch s.Options.Own = slices.ContainsFunc(s.Shards, HasRank); {
	case s.Transpose || s.LastAxis:
		return setting.Errorf("<transpose> and <last-axis> are for shards, and %v says that the inputs are images; <axes> names theirs", setting.Name{Setting: name})
	case s.Options.Own && slices.ContainsFunc(s.Shards, func(arg string) bool { return !HasRank(arg) }):
		return setting.Errorf("give {rank} in all paths of images, or in none")
	case setup.Task.Launcher == slurm.Peers && !s.Options.Own:
		return setting.Errorf("images stay at their site, so with <peers> their paths need {rank}")
	}
	if in.Listing, err = images.List(args, setup.Guard, in.except); err != nil {
		return err
	}
	s.images = &in
	return s.Cut.Check()
}

// listAsModels is listOrCut for patches like those of some models.
func (s *Samples) listAsModels(setup *Setup, in imageInput, dictionaries ...*dictionary) error {
	given := s.Cut.Stride != images.Strides{}
	for _, d := range dictionaries {
		if sides, channels, known := d.model.Patch.Sides(); known && given {
			s.Cut.Size, s.Cut.KeepMean = cmp.Or(s.Cut.Size, sides), s.Cut.KeepMean || !d.model.Patch.MeanRemoved
			if channels > 1 {
				s.Cut.Color, in.channels = true, channels
			}
		}
		if given && d.Missing == "" { // as train leaves them out; one transparent corner must not end a job on a folder
			d.Missing = "skip"
		}
		in.verified = in.verified || d.MeanSparsity > 0 // its budget counts the rows
	}
	if given && s.Cut.Size == (geometry.Size{}) {
		return setting.Errorf("%s does not say what shape its patches have; give <size>", dictionaries[0].name)
	}
	in.inOrder = !s.Cut.Selects()
	return s.listOrCut(setup, "stride", given, in)
}

// withCut adds how images are cut to what ranks, or runs, must share.
func (s *Samples) withCut(id identity) identity {
	if s.images != nil {
		maps.Copy(id, identityOf(&s.Cut, setting.Result))
	}
	return id
}

// Cutting is this rank's part in cutting images, as far as the rank knows it.
func (r *Rank) Cutting(cut images.Cut, seed uint64) images.Job {
	return images.Job{Cut: cut, Seed: seed, Guard: r.Guard, Group: r.Group, Threads: r.Threads, Warn: r.Warn, Stage: r.Stage}
}

// openImages gives c its patches. It is collective.
func (r *Rank) openImages(ctx context.Context, s Samples, c *corpus) (kind ckio.SampleKind, err error) {
	in, cutting := s.images, r.Cutting(s.Cut, s.images.seed)
	cutting.Ordered, cutting.Channels, cutting.Dataset, cutting.Scratch = in.inOrder, in.channels, s.Dataset, s.Scratch
	if s.Options.Own {
		cutting.Group = consensus.Alone()
	}
	if c.images, err = cutting.Survey(ctx, in.Listing); err != nil {
		return kind, err
	}
	c.paths, kind = in.Paths(), ckio.SampleKind{File: in.Name, Patch: c.images.Patch(), Recorded: true}
	if !in.inOrder {
		usual := int64(math.MaxInt64)
		if in.usual > 0 {
			usual = min(in.usual, int64(mostDrawn/c.images.Dim()))
		}
		if c.Source, err = c.images.Draw(ctx, usual, RankMemory(r.Task.LocalRanks)); err != nil {
			return kind, err
		}
		return kind, r.countImages(c)
	}
	if in.verified {
		err = c.images.Verify(ctx)
	}
	c.inOrder = c.images.InOrder(c.images.Share(in.wholeFiles))
	c.Source, r.releases = c.inOrder, append(r.releases, c.inOrder.Close)
	return kind, err
}

// countImages follows the cutting of all patches, if there are any, and falls short for the images that gave none. It is collective.
func (r *Rank) countImages(c *corpus) error {
	if c.images == nil {
		return nil
	}
	mine, err := c.images.Tally()
	all := make([]int64, 2)
	if c.images.Group.Rank() == 0 {
		all[0], all[1] = mine.Images, mine.PassedOver
	}
	if err = cmp.Or(err, r.Group.SumIntegers(all)); all[1] > 0 {
		r.FallShort(fmt.Errorf("%s could not be used; the result is that of the others", words.Counted(all[1], "image")))
	}
	c.counts = &images.Counts{Images: all[0], PassedOver: all[1]}
	return err
}

// describeImages logs what is cut.
func (r *Rank) describeImages(verb string, c *corpus) {
	text := fmt.Sprintf("%s patches of %s from %s in %s", verb, c.images.Size, words.Counted(len(c.paths), "file"), c.images.Name)
	if all := c.images.Positions(); c.inOrder == nil && c.images.Count > 0 && c.images.Group == r.Group {
		r.Infof("%s: a sample of %d from %d; <count> sets that", text, c.Total, all)
	} else {
		r.Infof("%s", text)
	}
}
