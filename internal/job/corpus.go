package job

import (
	"context"
	"fmt"
	"math"
	"strings"

	"example.com/cksvd/blas"
	"example.com/cksvd/engine"
	"example.com/cksvd/engine/samples"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images"
	"example.com/cksvd/io/store"
	"example.com/cksvd/slurm"
)

// Samples say where a corpus lies: in shards, in images, or in a Source.
type Samples struct {
	Shards []string `arg:"" name:"shard" help:"Files, folders or globs: shards, or images with <size> for train and <stride> otherwise. {rank} in a path means each rank's own."`
	Reading
	Cut images.Cut `embed:"" group:"Images"`

	Source  engine.Source  `kong:"-"` // this rank's samples, in place of Shards
	Patch   ckio.PatchInfo `kong:"-"`
	Options ckio.Options   `kong:"-"` // the job fills them in

	listing *ckio.Listing // what Shards stand for on this rank
	images  *imageInput   // in place of that
}

// Reading says how shards are read.
type Reading struct {
	Dataset   string `group:"Shards" placeholder:"PATH" help:"The matrix within each shard. Default: /Y, or the only plausible one."`
	Transpose bool   `group:"Shards" help:"Samples are columns."`
	LastAxis  bool   `group:"Shards" help:"Every vector along an array's last axis is a sample, as in a spectral cube. With <transpose>, along its first."`
	Scratch   string `group:"Shards" placeholder:"DIR" help:"The folder for unpacked shards and for arrays above <memory>. Default: $TMPDIR."`
}

// ReadOptions are the same for package io.
func (r Reading) ReadOptions() ckio.Options {
	return ckio.Options{Dataset: r.Dataset, Transpose: r.Transpose, LastAxis: r.LastAxis, Scratch: r.Scratch}
}

func (s *Samples) given() bool { return s.Shards != nil || s.Source != nil }

// list finds this rank's shards, and protects those of all ranks.
func (s *Samples) list(setup *Setup) (err error) {
	if s.Options = s.ReadOptions(); s.Shards == nil {
		return nil
	}
	if s.listing, err = ckio.NewListing(s.Shards, setup.Task.Rank); err != nil {
		return err
	}
	s.Options.Own = s.listing.Own
	setup.ProtectShards(s.Shards)
	return nil
}

// corpus is one rank's samples, with what all ranks know of the whole.
type corpus struct {
	samples.Part
	files         *ckio.Corpus    // nil unless the samples are in shards
	images        *images.Corpus  // nil unless they are cut from images
	inOrder       *images.InOrder // nil unless all of those are, as they are read
	counts        *images.Counts  // once the images have been cut
	sample        ckio.SampleKind // of the first shard with samples, which the others must match
	unmappedRanks int
	decodes       bool // some rank reads chunks in place
	paths         []string
	hasMeans      func() (bool, error) // at a glance, the samples' means were not removed; it is collective
}

// span is this rank's rows.
func (c *corpus) span() store.Span { return store.Span{First: c.First, End: c.First + c.Len()} }

// openCorpus is collective.
func (r *Rank) openCorpus(ctx context.Context, s Samples) (c *corpus, err error) {
	r.watch.begin(inputOutput)
	defer r.watch.begin(otherWork)
	c = &corpus{Part: samples.Part{Source: s.Source}}
	mine, unmapped := ckio.SampleKind{File: "the array", Patch: s.Patch}, []float64{0}
	if s.images != nil {
		if mine, err = r.openImages(ctx, s, c); err != nil {
			return nil, err
		}
	} else if s.Source == nil {
		s.Options.Rank, s.Options.Ranks, s.Options.Threads, s.Options.Guard = r.Task.Rank, r.Task.Size, r.Threads, r.Guard
		if c.files, err = s.listing.Open(ctx, s.Options, r.team()); err != nil {
			return nil, err
		}
		r.releases = append(r.releases, c.files.Close)
		c.Source, c.paths, mine, unmapped[0] = c.files, c.files.Paths(), c.files.Kind(), truth(c.files.Unpacked())
	}
	if mine.Dim = c.Dim(); s.Patch.Shape != nil && mine.Patch.Shape == nil { // the caller knows what the shards do not say
		mine.Patch.Shape = s.Patch.Shape
	}
	if c.First, c.Total, err = r.Group.Place(c.Len()); err != nil {
		return nil, err
	}
	if c.Total == 0 {
		return nil, fmt.Errorf("no samples: %s and all other shards are empty", mine.File)
	}
	// Only the rank that holds row 0 adds its number.
	sums := append(unmapped, truth(c.First == 0 && c.Len() > 0)*float64(r.Task.Rank), truth(c.files != nil && c.files.Decodes()))
	if err := r.Group.Sum(sums); err != nil {
		return nil, err
	}
	c.unmappedRanks, c.decodes = int(sums[0]), sums[2] > 0
	if err := c.agreeOnSample(r, int(sums[1]), mine, s.Options); err != nil || c.images != nil { // we know what patches hold
		return c, err
	}
	return c, c.glance(r)
}

// team lets rank 0 open the shards for all. Separate sites keep their files' names to themselves.
func (r *Rank) team() ckio.Team {
	team := ckio.Team{Warn: r.Warn}
	if r.Task.Launcher != slurm.Peers {
		team.Broadcast = func(message []byte) ([]byte, error) { return r.Group.Broadcast(0, message) }
	}
	return team
}

func (c *corpus) agreeOnSample(r *Rank, root int, mine ckio.SampleKind, options ckio.Options) error {
	if r.Task.Rank == root {
		c.sample = mine
	}
	if err := BroadcastJSON(r.Group, root, &c.sample); err != nil {
		return err
	}
	if c.Len() == 0 {
		c.Source = engine.Matrix{Cols: c.sample.Dim} // an empty shard may have any dim
		return nil
	}
	warning, err := c.sample.Agrees(mine, options.Centered)
	if options.Own {
		r.Warn(warning)
	}
	return err
}

// checkFits refuses a dictionary, read from path, for samples of another length.
func (c *corpus) checkFits(model *ckio.Model, path string) error {
	if model.Dim == c.Dim() {
		return nil
	}
	err := fmt.Errorf("the samples of %s have dim %d, but the atoms of %s have dim %d", c.sample.File, c.Dim(), path, model.Dim)
	if c.Total == int64(model.Dim) {
		return setting.Errorf("%w; if samples are columns, add <transpose>", err)
	} else if model.Atoms == c.Dim() {
		return fmt.Errorf("%w; atoms must be the rows of /D", err)
	}
	return err
}

// announce logs a run's first lines.
func (r *Rank) announce(c *corpus) {
	shards := "shards mapped"
	if c.inOrder != nil {
		shards = "patches cut as they are coded"
	} else if c.files == nil {
		shards = "samples in memory"
	} else if c.unmappedRanks == 0 && c.decodes {
		shards = "shards not mapped but decoded in place"
	} else if c.unmappedRanks > 0 {
		shards = "shards not mapped but unpacked to scratch"
		if r.Task.Size > 1 {
			shards += " on " + words.Counted(c.unmappedRanks, "rank")
		}
	}
	r.Infof("%s, %s kernels, %s of %s, %s", blas.Library(), blas.Tier(), words.Counted(max(r.Task.Size, r.among), "rank"), words.Counted(r.Threads, "thread"), shards)
	r.describeInput("reading", c)
}

// describeInput logs what was taken for the samples, and what was not.
func (r *Rank) describeInput(verb string, c *corpus) {
	if c.images != nil {
		r.describeImages(verb, c)
	}
	if c.files == nil {
		return
	}
	kind := c.files.Kind()
	text := kind.File
	if kind.Dataset != "" {
		text = kind.Dataset + " of " + text
	}
	if len(c.paths) > 1 {
		text += " and " + words.Counted(len(c.paths)-1, "more shard")
	}
	if kind.Bystanders != nil {
		text += "; passed over " + strings.Join(kind.Bystanders, ", ")
	}
	r.Infof("%s %s", verb, text)
}

// sumFits is collective.
func (r *Rank) sumFits(mine engine.Fit) (engine.Fit, error) {
	s := []float64{float64(mine.Samples), float64(mine.NonZeros), mine.SquaredError, float64(mine.Cells), float64(mine.Incomplete)}
	err := r.Group.Sum(s)
	return engine.Fit{Samples: int64(s[0]), NonZeros: int64(s[1]), SquaredError: s[2], Cells: int64(s[3]), Incomplete: int64(s[4])}, err
}

func addFits(a, b engine.Fit) engine.Fit {
	return engine.Fit{
		Samples: a.Samples + b.Samples, NonZeros: a.NonZeros + b.NonZeros, SquaredError: a.SquaredError + b.SquaredError,
		Cells: a.Cells + b.Cells, Incomplete: a.Incomplete + b.Incomplete,
	}
}

func meanSparsity(fit engine.Fit) float64 { return float64(fit.NonZeros) / float64(fit.Samples) }

func rmse(fit engine.Fit) float64 { return math.Sqrt(fit.SquaredError / float64(max(fit.Cells, 1))) }

func truth(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
