package io

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"

	"example.com/cksvd/io/array"
	"example.com/cksvd/io/array/h5"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/internal/number"
)

// Summary says what a file holds. Fields that do not apply to its kind are zero.
type Summary struct {
	Path          string `json:"path"`
	Kind          string `json:"kind"`                     // "shard", "image", "model" or "codes"
	FormatVersion int64  `json:"format_version,omitempty"` // if cksvd wrote the file

	// The main array: the samples, the atoms, or the codes' values.
	Dataset      string    `json:"dataset,omitempty"`
	Shape        []int64   `json:"shape"`
	Type         string    `json:"type"`
	Storage      string    `json:"storage"`
	Chunk        []int64   `json:"chunk,omitempty"`
	Filters      []string  `json:"filters,omitempty"`
	Mapped       bool      `json:"mapped"`
	WhyNotMapped string    `json:"why_not_mapped,omitempty"`
	ScratchBytes int64     `json:"scratch_bytes"`      // that train needs to unpack a shard
	Streamed     bool      `json:"streamed,omitempty"` // encode and score decode it in place
	ScaleFactor  float64   `json:"scale_factor,omitempty"`
	AddOffset    float64   `json:"add_offset,omitempty"`
	Patch        PatchInfo `json:"patch,omitzero"`

	// As an image: a letter for each axis of Shape, and a pixel's size in depth, down and across.
	Axes        string     `json:"axes,omitempty"`
	AxesGuessed bool       `json:"axes_guessed,omitempty"`
	Spacing     [3]float64 `json:"spacing,omitzero"`
	Unit        string     `json:"unit,omitempty"`

	Samples     int64           `json:"samples"`
	Dim         int64           `json:"dim,omitempty"`
	Atoms       int64           `json:"atoms,omitempty"`
	NonZeros    int64           `json:"non_zeros,omitempty"`
	HasMean     bool            `json:"has_mean,omitempty"`
	Iterations  int             `json:"iterations,omitempty"`
	RMSE        *float64        `json:"rmse,omitempty"`
	OfLastBatch bool            `json:"rmse_of_last_batch,omitempty"` // the model was never measured
	StopReason  string          `json:"stop_reason,omitempty"`
	Config      json.RawMessage `json:"config,omitempty"`

	// A shard's values. Sum, Min and Max leave out missing cells, and are nil if they have no finite value.
	Sum       *float64 `json:"sum,omitempty"`
	StoredSum *float64 `json:"stored_sum,omitempty"` // of packed values, missing cells included
	Min       *float64 `json:"min,omitempty"`
	Max       *float64 `json:"max,omitempty"`
	Missing   int64    `json:"missing"`
	NonFinite int64    `json:"non_finite"`
	// ZeroSamples are stored as all zeros, which is also what rows that were never written look like.
	ZeroSamples int64 `json:"zero_samples"`

	PassedOver []string   `json:"passed_over,omitempty"` // the other matrices in the file
	Sample     SampleKind `json:"-"`
	HasPlanes  bool       `json:"-"` // it names its rows and columns, so it may be meant as an image
	Warnings   []string   `json:"warnings,omitempty"`
}

// Inspect describes a model, a codes file or a shard, of which it reads every value. It uses the
// options that do not concern ranks. A shard with Inf, or with NaN unless KeepMissing is set,
// gives both a summary and an error.
func Inspect(ctx context.Context, path string, options Options) (*Summary, error) {
	return inspect(ctx, path, options, false)
}

// InspectAmongOthers is Inspect for one of several shards, where a vector is one sample.
func InspectAmongOthers(ctx context.Context, path string, options Options) (*Summary, error) {
	return inspect(ctx, path, options, true)
}

func inspect(ctx context.Context, path string, options Options, amongOthers bool) (*Summary, error) {
	switch kind, _ := h5.Identify(path); {
	case kind == kindModel && options.Dataset == "":
		return inspectModel(path)
	case kind == kindCodes && options.Dataset == "":
		return inspectCodes(ctx, path)
	}
	return inspectShard(ctx, path, options, amongOthers)
}

func summarize(kind string, a *array.Array) *Summary {
	s := &Summary{
		Path: a.Path, Kind: kind, FormatVersion: a.Version, Dataset: a.Dataset, Shape: a.Shape,
		Type: a.TypeName, Storage: a.Layout, Chunk: a.Chunk, Filters: a.Filters,
	}
	if a.Meaning.Packed() {
		s.ScaleFactor, s.AddOffset = a.Meaning.Scale, a.Meaning.Offset
	}
	return s
}

func inspectShard(ctx context.Context, path string, options Options, amongOthers bool) (*Summary, error) {
	m, err := findMatrix(path, options, amongOthers)
	if err != nil {
		return nil, err
	}
	s := summarize(kindShard, m.Array)
	s.Samples, s.Dim, s.Patch = m.Rows, m.Dim(), patchOf(m)
	drawing, streaming := array.NewCache(options.Threads, 1), array.NewCache(options.Threads, 0)
	for _, piece := range m.Pieces(0, m.Rows) {
		if s.Streamed = streaming.Suits(piece); !drawing.Suits(piece) {
			s.ScratchBytes += piece.ScratchBytes()
		}
	}
	s.WhyNotMapped = m.Obstacle()
	s.Mapped = s.WhyNotMapped == ""
	s.PassedOver, s.Sample, s.HasPlanes = m.Bystanders, kindOf(m), hasPlanes(m.Array) && !options.Transpose && !options.LastAxis
	warn := func(doubt string) {
		if doubt != "" {
			s.Warnings = append(s.Warnings, m.Name()+": "+doubt)
		}
	}
	for _, doubt := range m.Doubts {
		warn(doubt.Error())
	}
	if doubt := doubtOrientation(m.Rows, m, options); doubt != nil && !s.HasPlanes {
		s.Warnings = append(s.Warnings, doubt.Error())
	}
	tally, err := m.Survey(ctx, options.Scratch, options.Threads)
	if err != nil {
		return nil, err
	}
	s.Missing, s.NonFinite, s.StoredSum = tally.Missing, tally.NonFinite, finite(tally.StoredSum)
	s.ZeroSamples = tally.ZeroSamples
	if tally.Usable > 0 {
		s.Sum, s.Min, s.Max = finite(tally.Sum), &tally.Least, &tally.Most
	}
	if !s.Sample.Recorded {
		warn(DoubtZeros(float64(s.ZeroSamples) / float64(max(1, s.Samples))))
	}
	if err := Verify(ctx, m.Array); err != nil {
		return s, err
	}
	if options.KeepMissing || s.HasPlanes && m.Format != "hdf5" { // in an image, NaN is a cell without data
		return s, tally.InfError()
	}
	if missing := tally.MissingError(missingRemedy); missing != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("train and encode will refuse %v", missing))
	}
	return s, cmp.Or(tally.InfError(), tally.NaNError(missingRemedy))
}

// DoubtZeros has a warning for a corpus in which that share of the samples is all zeros, unless it is small.
func DoubtZeros(share float64) string {
	if share < 0.01 {
		return ""
	}
	return fmt.Sprintf("%.3g%% of the samples are all zero; rows that were never written look the same, so check that the writer finished", 100*share)
}

func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

func inspectModel(path string) (*Summary, error) {
	m, err := ReadModel(path)
	if err != nil {
		return nil, err
	}
	a, err := input.Open(path, "D")
	if err != nil {
		return nil, err
	}
	s := summarize(kindModel, a)
	s.Atoms, s.Dim, s.Patch, s.Config, s.StopReason = int64(m.Atoms), int64(m.Dim), m.Patch, m.Config, m.StopReason
	if s.Iterations = len(m.History.RMSE); len(m.Final.RMSE) > 0 {
		s.RMSE = finite(m.Final.RMSE[0])
	} else if s.Iterations > 0 {
		s.RMSE, s.OfLastBatch = finite(m.History.RMSE[s.Iterations-1]), true
	}
	if seen := m.History.Samples; len(seen) > 0 {
		s.Samples = seen[len(seen)-1]
	}
	return s, nil
}

func inspectCodes(ctx context.Context, path string) (*Summary, error) {
	c, err := openCodes(path)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	s := summarize(kindCodes, c.values)
	s.Dataset, s.Shape = "/X", []int64{c.Samples, c.atoms}
	s.Samples, s.Atoms, s.NonZeros, s.HasMean = c.Samples, c.atoms, c.nonZeros, c.hasMean
	if config, _ := c.file.Attribute("config"); json.Valid([]byte(config.Text)) {
		s.Config = json.RawMessage(config.Text)
	}
	var sum float64
	err = c.scan(ctx, "/X/data", number.Float64, 0, c.nonZeros, func(block []byte) error {
		for _, v := range number.View[float64](block) {
			sum += v
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.Sum = finite(sum)
	return s, nil
}
