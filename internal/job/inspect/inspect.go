// Package inspect is the job that says what shards, images, models and codes hold.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"example.com/cksvd/engine/words"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/input"
)

// Job is a job.Command.
type Job struct {
	Files   []string `arg:"" name:"file" help:"Shards or images (files, folders or globs), models or codes."`
	Missing string   `enum:"refuse,skip,mask" default:"refuse" help:"As in train. With skip or mask, NaN is counted and is no error."`
	job.Reading
	raster.Naming

	Summary Summary `kong:"-"`
}

// Summary has each file's. Samples and Dim are those of all shards together.
type Summary struct {
	Files   []*ckio.Summary `json:"files"`
	Samples int64           `json:"samples"`
	Dim     int64           `json:"dim,omitempty"` // absent if shards differ
	Errors  []string        `json:"errors,omitempty"`

	shards   int
	first    *ckio.Summary // the first shard that has samples
	firstArg int
	mixed    bool // in dim
	disagree bool // in preprocessing
}

// Outline implements job.Command.
func (j *Job) Outline() job.Outline { return job.Outline{Result: &j.Summary} }

// Prepare refuses nothing, since a bad file must not keep the others from their turn.
func (j *Job) Prepare(*job.Setup) (map[string]any, error) { return nil, nil }

// Work reads the files.
func (j *Job) Work(ctx context.Context, r *job.Rank) error {
	options := j.ReadOptions()
	options.Threads, options.KeepMissing, options.Guard = r.Threads, j.Missing != "refuse", r.Guard
	j.Summary.Files = []*ckio.Summary{}
	found, done := &j.Summary, r.Stage("files", 0)
	for arg, name := range j.Files {
		paths, err := list(r, name)
		found.fail(r, err)
		inspect := ckio.Inspect
		if len(paths) > 1 || len(j.Files) > 1 {
			inspect = ckio.InspectAmongOthers
		}
		for _, path := range paths {
			summaries, err := j.inspectFile(ctx, path, func() (*ckio.Summary, error) { return inspect(ctx, path, options) })
			if done(1); ctx.Err() != nil {
				return context.Cause(ctx)
			}
			found.fail(r, err)
			for _, summary := range summaries {
				found.add(r, summary, arg)
			}
		}
	}
	found.fail(r, ckio.CheckParts(j.Files, 1, r.Warn))
	if found.shards > 0 && found.Samples == 0 {
		found.fail(r, fmt.Errorf("%s: no samples", strings.Join(j.Files, ", ")))
	}
	return nil
}

// list is rank 0's view of an argument: its shards, or else all images and arrays if it has pictures and no shard of ours.
// It warns of what that passes over.
func list(r *job.Rank, arg string) ([]string, error) {
	listing, err := ckio.NewListing([]string{arg}, 0)
	if info, statErr := os.Stat(arg); statErr != nil || info.IsDir() {
		if paths := listImages(r, arg); paths != nil {
			return paths, nil
		}
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range listing.Warnings {
		r.Warnf("%s", warning)
	}
	return listing.Shards()
}

func listImages(r *job.Rank, arg string) (paths []string) {
	if shards, err := input.FindShards(arg); err == nil {
		if kind, _ := h5.Identify(shards.Files[0].Path); kind != "" {
			return nil
		}
	}
	found, err := input.FindImages([]string{arg})
	if err != nil || !slices.ContainsFunc(found.Files, func(f input.File) bool { return input.IsPicture(f.Path) }) {
		return nil
	}
	for _, problem := range found.Unreadable {
		r.Warnf("passing over %s", problem)
	}
	if others := found.Others(); others != "" {
		r.Warnf("passing over what is hidden, or not named as an image or an array: %s", others)
	}
	for _, f := range found.Files {
		paths = append(paths, f.Path)
	}
	return paths
}

// fail notes an error. The first ends the job, once the other files have had their turn.
func (in *Summary) fail(r *job.Rank, err error) {
	if err == nil {
		return
	}
	if r.FallShort(err); in.Errors != nil {
		r.Warn(err)
	}
	in.Errors = append(in.Errors, err.Error())
}

func (in *Summary) add(r *job.Rank, s *ckio.Summary, arg int) {
	in.Files = append(in.Files, s)
	for _, warning := range s.Warnings {
		r.Warnf("%s", warning)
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
	case s.Dim != in.Dim && (s.HasPlanes || in.first.HasPlanes): // images need not be of one size
		in.mixed, in.Dim = true, 0
	case s.Dim != in.Dim:
		// One folder or glob is surely meant as one corpus; files named apart need not be.
		differ := fmt.Errorf("shards differ in dim: %s has %d but %s has %d", in.first.Path, in.Dim, s.Path, s.Dim)
		if in.mixed, in.Dim = true, 0; arg == in.firstArg {
			in.fail(r, differ)
		} else {
			r.Warn(differ)
		}
	case !in.disagree:
		if warning, err := in.first.Sample.Agrees(s.Sample, false); err != nil || warning != nil {
			in.disagree = true
			r.Warn(cmp.Or(err, warning))
		}
	}
}

func (in *Summary) String() string {
	var text strings.Builder
	for _, s := range in.Files {
		describeFile(&text, s)
	}
	if in.shards > 1 && in.Dim > 0 {
		fmt.Fprintf(&text, "%d shards: %d samples of dim %d\n", in.shards, in.Samples, in.Dim)
	}
	return text.String()
}

// describeFile gives a heading and one indented line for each fact.
func describeFile(text io.Writer, s *ckio.Summary) {
	line := func(applies bool, label, format string, args ...any) {
		if applies {
			fmt.Fprintf(text, "  %-10s %s\n", label, fmt.Sprintf(format, args...))
		}
	}
	fmt.Fprintf(text, "%s: %s\n", s.Path, s.Kind)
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
	case "image":
		line(true, "shape", "%s", joinSides(s.Shape))
	default:
		line(true, "shape", "%s (%d samples of dim %d)", joinSides(s.Shape), s.Samples, s.Dim)
	}
	line(!s.AxesGuessed && s.Axes != "" && (s.Kind == "image" || len(s.Axes) > 2), "axes", "%s", s.Axes)
	line(s.AxesGuessed, "axes", "%s as an image, by a guess; --axes names them", s.Axes)
	line(s.Unit != "", "spacing", "%.6g %s in depth, down and across", s.Spacing, s.Unit)
	if s.RMSE != nil {
		line(!s.OfLastBatch, "rmse", "%.6g", *s.RMSE)
		line(s.OfLastBatch, "rmse", "%.6g in the last batch, before its update", *s.RMSE)
	}
	line(true, "type", "%s", s.Type)
	line(s.ScaleFactor != 0, "packing", "value = stored * %g + %g", s.ScaleFactor, s.AddOffset)
	line(s.Chunk == nil, "storage", "%s", s.Storage)
	line(s.Chunk != nil, "storage", "%s", strings.Join(append([]string{s.Storage + ", " + joinSides(s.Chunk)}, s.Filters...), ", "))
	line(s.Mapped, "mapped", "yes")
	line(s.Streamed && s.ScratchBytes == 0, "mapped", "no, because %s; they are decoded as they are read", s.WhyNotMapped)
	line(s.Streamed && s.ScratchBytes > 0, "mapped", "no, because %s; encode streams it, but train unpacks it to %s under --scratch", s.WhyNotMapped, words.Bytes(s.ScratchBytes))
	line(!s.Streamed && s.WhyNotMapped != "", "mapped", "no, because %s; it unpacks to %s under --scratch", s.WhyNotMapped, words.Bytes(s.ScratchBytes))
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
	line(s.Missing > 0, "missing", "%d of %d cells", s.Missing, array.Product(s.Shape))
	line(s.NonFinite > 0, "NaN or Inf", "%d of %d cells", s.NonFinite, array.Product(s.Shape))
	line(s.Config != nil, "config", "%s", s.Config)
}

func joinSides[T int | int64](shape []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", " x ")
}
