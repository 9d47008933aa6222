package images

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"example.com/cksvd/engine/setting"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/input"
)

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

// Coded lists what some files of codes hold, in their order, and describes what they hold only in part.
func Coded(files []*ckio.Decoder, dim int) (whole []*CodedImage, partial []string, err error) {
	var all []*CodedImage
	byName, unplaced := map[string]*CodedImage{}, int64(0)
	for _, codes := range files {
		unplaced += codes.Samples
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
			"encode the images with --stride, or cut their patches with --ordered, or name a .h5 or .npy file as <out> to get the rows")
	}
	if unplaced > 0 {
		partial = append(partial, fmt.Sprintf("%d samples that are not from patches --ordered", unplaced))
	}
	for _, img := range all {
		switch present, err := img.assemble(dim); {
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
