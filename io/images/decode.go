package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/cksvd/engine/geometry"
	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/input"
	"example.com/cksvd/io/store"
)

// Decoding turns codes back into samples, or into the images that they were cut from.
type Decoding struct {
	Codes       []*ckio.Decoder // whose samples follow one another
	Model       *ckio.Model
	Threads     int
	Rank, Ranks int // this process takes that share of the work

	Warn func(message string) // may be called from any thread
	// Stage is told when this rank's work begins, and returns what counts its units.
	Stage func(name string, total int64) (done func(n int64))
}

// Samples counts the rows of all codes.
func (d Decoding) Samples() (total int64) {
	for _, codes := range d.Codes {
		total += codes.Samples
	}
	return total
}

// rowWriter is a shard or a NumPy file.
type rowWriter interface {
	WriteRows64(first int64, rows []float64) error
	Commit() error
	Abort()
}

type npyRows struct {
	*raster.Writer
	dim int
}

func (w npyRows) WriteRows64(first int64, rows []float64) error {
	return w.Write(geometry.Box{At: [3]int{0, int(first), 0}, Size: geometry.Size{1, len(rows) / w.dim, w.dim}}, rows)
}

// Share is the run of samples that this rank writes as rows.
func (d Decoding) Share() (first, end int64) {
	return shareStart(d.Samples(), d.Rank, d.Ranks), shareStart(d.Samples(), d.Rank+1, d.Ranks)
}

// WriteRows writes this rank's share of the samples: as a NumPy file if its name ends in .npy, and otherwise as a shard that is that part.
func (d Decoding) WriteRows(ctx context.Context, output store.Output, part ckio.Part) error {
	first, end := d.Share()
	dim := d.Model.Dim
	out, err := d.createRows(ctx, output, end-first, part)
	if err != nil {
		return err
	}
	defer out.Abort()
	type block struct {
		codes      *ckio.Decoder
		row, n, at int64 // row counts in the codes, and at in the output
		values     []float64
	}
	blocks := func(yield func(block) bool) {
		start, most := int64(0), int64(max(pieceValues/dim, 1))
		for _, codes := range d.Codes {
			for row, last := max(first, start), min(end, start+codes.Samples); row < last; row += most {
				if !yield(block{codes: codes, row: row - start, n: min(most, last-row), at: row - first}) {
					return
				}
			}
			start += codes.Samples
		}
	}
	done := d.Stage("samples rebuilt", end-first)
	err = parallel.InOrder(ctx, d.Threads, blocks, func(b block) (_ block, err error) {
		b.values = make([]float64, b.n*int64(dim))
		_, err = b.codes.Rebuild(b.row, b.values)
		return b, err
	}, func(b block) error {
		done(b.n)
		return out.WriteRows64(b.at, b.values)
	})
	if err != nil {
		return err
	}
	return out.Commit()
}

func (d Decoding) createRows(ctx context.Context, out store.Output, rows int64, part ckio.Part) (rowWriter, error) {
	wide, dim := false, d.Model.Dim
	for _, codes := range d.Codes {
		needs, err := codes.NeedsFloat64(ctx)
		if wide = wide || needs; err != nil {
			return nil, err
		}
	}
	if !strings.EqualFold(filepath.Ext(out.Path()), ".npy") {
		patch := d.Model.Patch
		patch.MeanRemoved = patch.MeanRemoved && len(d.Codes[0].Runs) == 0
		shard, err := ckio.CreateShard(out, ckio.ShardOptions{Rows: rows, Dim: dim, Float64: wide, Patch: patch})
		if err == nil {
			shard.Part = part
		}
		return shard, err
	}
	if rows == 0 {
		return nil, fmt.Errorf("%s would have no rows; use fewer ranks", out.Path())
	}
	w, err := raster.Create(out, raster.Matrix(int(rows), dim, map[bool]raster.Type{false: "float32", true: "float64"}[wide]), raster.Output{})
	return npyRows{w, dim}, err
}

// CodedImage is an image of which codes have every patch.
type CodedImage struct {
	Name string // under which to write it in a folder
	grid grid
	runs []codedRun // in the order of their patches
}

type codedRun struct {
	ckio.PatchRun
	codes *ckio.Decoder
}

// Images lists what the codes hold, in their order, and describes what they hold only in part.
func (d Decoding) Images() (whole []*CodedImage, partial []string, err error) {
	var all []*CodedImage
	byName, unplaced := map[string]*CodedImage{}, d.Samples()
	for _, codes := range d.Codes {
		for _, run := range codes.Runs {
			name := input.OutputName(string(run.Name))
			if byName[name] == nil {
				byName[name] = &CodedImage{Name: name}
				all = append(all, byName[name])
			}
			byName[name].runs, unplaced = append(byName[name].runs, codedRun{run, codes}), unplaced-run.Count
		}
	}
	if len(all) == 0 {
		return nil, nil, setting.Errorf("the codes do not say where their samples are from, so they give no images; " +
			"cut the patches with --ordered, or name a .h5 or .npy file as <out> to get the rows")
	}
	if unplaced > 0 {
		partial = append(partial, fmt.Sprintf("%d samples that are not from patches --ordered", unplaced))
	}
	for _, img := range all {
		switch present, err := img.assemble(d.Model.Dim); {
		case err != nil:
			return nil, nil, fmt.Errorf("%s: %w", img.Name, err)
		case present < img.grid.patches():
			partial = append(partial, fmt.Sprintf("%s, of which the codes have %d of %d patches; encode all its shards", img.Name, present, img.grid.patches()))
		default:
			whole = append(whole, img)
		}
	}
	if len(whole) == 0 {
		return nil, nil, fmt.Errorf("the codes hold no whole image, only %s", partial[len(partial)-1])
	}
	return whole, partial, nil
}

// assemble reads the image's layout, orders its runs, and counts their patches.
func (img *CodedImage) assemble(dim int) (present int64, err error) {
	if !filepath.IsLocal(img.Name) || !img.grid.parse(img.runs[0].Layout) {
		return 0, errors.New("the record of this image in the codes is damaged; cut and encode it again")
	}
	if img.grid.dim() != dim {
		return 0, setting.Errorf("its patches have %d values, but the atoms of <dict> have %d", img.grid.dim(), dim)
	}
	slices.SortStableFunc(img.runs, func(a, b codedRun) int { return cmp.Compare(a.First, b.First) })
	var end int64
	for _, run := range img.runs {
		if run.First < end || run.First+run.Count > img.grid.patches() || string(run.Layout) != string(img.runs[0].Layout) {
			return 0, errors.New("the codes have two images of this name, or one twice; encode and decode each folder of shards by itself")
		}
		end, present = run.First+run.Count, present+run.Count
	}
	return present, nil
}
