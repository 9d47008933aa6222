package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"example.com/cksvd/engine/words"
	ckio "example.com/cksvd/io"
)

type inspectCmd struct {
	Files []string `arg:"" name:"file" help:"Shards (files, folders or globs), models or codes."`

	Missing string `enum:"refuse,skip,mask" default:"refuse" help:"As in train. With skip or mask, NaN is counted and is no error."`

	shardFlags
	threadsFlag
	jsonFlag
}

func (*inspectCmd) Help() string {
	return `Reads every value of a shard, and refuses what train would refuse. Cells that
are marked as missing are counted.

Example:
  cksvd-run inspect shards/ model.h5 codes.h5`
}

// inspection is what --json prints. Samples and Dim are those of all shards together.
type inspection struct {
	Files   []*ckio.Summary `json:"files"`
	Samples int64           `json:"samples"`
	Dim     int64           `json:"dim,omitempty"` // absent if shards differ
	Errors  []string        `json:"errors,omitempty"`

	shards   int
	first    *ckio.Summary // the first shard that has samples
	firstArg int
	mixed    bool // in dim
	disagree bool // in preprocessing
	failure  error
}

func (c *inspectCmd) Run(ctx context.Context) error {
	options := c.options(c.threads())
	options.KeepMissing = c.Missing != "refuse"
	found := &inspection{Files: []*ckio.Summary{}}
	for arg := range c.Files {
		paths, err := listShards(c.Files[arg : arg+1])
		found.fail(err)
		inspect := ckio.Inspect
		if len(paths) > 1 || len(c.Files) > 1 {
			inspect = ckio.InspectAmongOthers
		}
		for _, path := range paths {
			summary, err := inspect(ctx, path, options)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if found.fail(err); summary == nil {
				continue
			}
			if !c.JSON {
				printf("%s", describeFile(summary))
			}
			found.add(summary, arg)
		}
	}
	if found.shards > 0 && found.Samples == 0 {
		found.fail(fmt.Errorf("%s: no samples", strings.Join(c.Files, ", ")))
	}
	if c.JSON {
		found.fail(printJSON(found))
	} else if found.shards > 1 && found.Dim > 0 {
		printf("%d shards: %d samples of dim %d\n", found.shards, found.Samples, found.Dim)
	}
	if len(found.Errors) > 1 {
		for _, other := range found.Errors[1:] {
			warnf("%s", other)
		}
	}
	return found.failure
}

// listShards is rank 0's view of some arguments. It warns of what they pass over.
func listShards(args []string) ([]string, error) {
	listing, err := ckio.NewListing(args, 0)
	if err != nil {
		return nil, err
	}
	for _, warning := range listing.Warnings {
		warnf("%s", warning)
	}
	return listing.Shards()
}

// fail notes an error, and lets the other files have their turn.
func (in *inspection) fail(err error) {
	if err != nil {
		in.failure = cmp.Or(in.failure, err)
		in.Errors = append(in.Errors, err.Error())
	}
}

func (in *inspection) add(s *ckio.Summary, arg int) {
	in.Files = append(in.Files, s)
	for _, warning := range s.Warnings {
		warnf("%s", warning)
	}
	if s.Kind != "shard" {
		return
	}
	in.shards++
	in.Samples += s.Samples
	switch {
	case s.Samples == 0 || in.mixed:
	case in.first == nil:
		in.first, in.firstArg, in.Dim = s, arg, s.Dim
	case s.Dim != in.Dim:
		// One folder or glob is surely meant as one corpus; files named apart need not be.
		differ := fmt.Errorf("shards differ in dim: %s has %d but %s has %d", in.first.Path, in.Dim, s.Path, s.Dim)
		if in.mixed, in.Dim = true, 0; arg == in.firstArg {
			in.fail(differ)
		} else {
			warnf("%v", differ)
		}
	case !in.disagree:
		if warning, err := in.first.Sample.Agrees(s.Sample, false); err != nil || warning != "" {
			in.disagree = true
			if err != nil {
				warning = err.Error()
			}
			warnf("%s", warning)
		}
	}
}

// describeFile gives a heading and one indented line for each fact.
func describeFile(s *ckio.Summary) string {
	var text strings.Builder
	line := func(applies bool, label, format string, args ...any) {
		if applies {
			fmt.Fprintf(&text, "  %-10s %s\n", label, fmt.Sprintf(format, args...))
		}
	}
	fmt.Fprintf(&text, "%s: %s\n", s.Path, s.Kind)
	line(s.FormatVersion > 0, "format", "version %d", s.FormatVersion)
	line(s.Dataset != "", "dataset", "%s", s.Dataset)
	line(s.PassedOver != nil, "not read", "%s", strings.Join(s.PassedOver, ", "))
	switch s.Kind {
	case "model":
		line(true, "shape", "%s (%d atoms of dim %d)", joinSides(s.Shape), s.Atoms, s.Dim)
		line(s.Iterations > 0, "training", "%d iterations over %d samples; stop reason: %s", s.Iterations, s.Samples, s.StopReason)
	case "codes":
		line(true, "shape", "%s (%d samples in %d atoms)", joinSides(s.Shape), s.Samples, s.Atoms)
		line(true, "non-zeros", "%d (%.4g a sample)", s.NonZeros, float64(s.NonZeros)/float64(max(1, s.Samples)))
		line(s.HasMean, "means", "one for each sample, in /mean")
	default:
		line(true, "shape", "%s (%d samples of dim %d)", joinSides(s.Shape), s.Samples, s.Dim)
	}
	if s.RMSE != nil {
		line(true, "rmse", "%.6g", *s.RMSE)
	}
	line(true, "type", "%s", s.Type)
	line(s.ScaleFactor != 0, "packing", "value = stored * %g + %g", s.ScaleFactor, s.AddOffset)
	line(s.Chunk == nil, "storage", "%s", s.Storage)
	line(s.Chunk != nil, "storage", "%s", strings.Join(append([]string{s.Storage + ", " + joinSides(s.Chunk)}, s.Filters...), ", "))
	line(s.Mapped, "mapped", "yes")
	line(s.WhyNotMapped != "", "mapped", "no, because %s; it unpacks to %s under --scratch", s.WhyNotMapped, words.Bytes(s.ScratchBytes))
	line(s.Patch.Shape != nil, "patches", "%s, mean removed: %t", joinSides(s.Patch.Shape), s.Patch.MeanRemoved)
	if s.Min != nil {
		line(true, "range", "%.8g to %.8g", *s.Min, *s.Max)
	}
	if s.Sum != nil {
		line(true, "sum", "%.15g", *s.Sum)
	}
	if s.StoredSum != nil && s.Samples > 0 && (s.Sum == nil || *s.StoredSum != *s.Sum) {
		line(true, "stored sum", "%.15g", *s.StoredSum)
	}
	line(s.ZeroSamples > 0, "all zero", "%d of %d samples", s.ZeroSamples, s.Samples)
	line(s.Missing > 0, "missing", "%d of %d cells", s.Missing, s.Samples*s.Dim)
	line(s.NonFinite > 0, "NaN or Inf", "%d of %d cells", s.NonFinite, s.Samples*s.Dim)
	line(s.Config != nil, "config", "%s", s.Config)
	return text.String()
}

func joinSides[T int | int64](shape []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", " x ")
}
