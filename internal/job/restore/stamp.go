package restore

import (
	"cmp"
	"context"
	"slices"

	"example.com/cksvd/engine/parallel"
	"example.com/cksvd/engine/setting"
	"example.com/cksvd/internal/job"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// identify gives each file its stamp, which stands for all that its output depends on, and the mark by which any
// rank can tell that its inputs stay as they are. Each rank reads a share of the files. It is collective.
func (r *run) identify(ctx context.Context) error {
	sources := make([]*store.Input, len(r.files))
	err := parallel.Each(ctx, r.Threads, parallel.Range(r.Task.Rank, len(r.files), r.Task.Size), func(ctx context.Context, i int) error {
		in, err := r.open(r.files[i].entry)
		if err == nil {
			err = ckio.Verify(ctx, in.Array)
		}
		if err == nil {
			sources[i], err = store.Identify(ctx, in.files()...)
		}
		return r.passOver(ctx, r.files[i], err)
	})
	if err != nil {
		return err
	}
	marks := make([]int64, 2*len(r.files))
	for i, source := range sources {
		if source != nil {
			marks[2*i], marks[2*i+1] = int64(source.Version), int64(source.Content)
		}
	}
	if err := cmp.Or(r.Group.SumIntegers(marks), r.agreeOnFailures()); err != nil {
		return err
	}
	common := []any{job.Commit, r.undeclared(), r.resultType, setting.Identity(r.Job, setting.Result), setting.Identity(r.settings.KnownNoise, setting.Result)}
	if r.ShareDict {
		for _, i := range spread(len(r.files), mostTeachers) {
			common = append(common, marks[2*i+1])
		}
	}
	settings := store.Hash(common...)
	for i, f := range r.files {
		f.mark = store.Mark{Version: uint32(marks[2*i]), Content: uint32(marks[2*i+1])}
		f.stamp = store.Hash(settings, f.mark.Content)
	}
	return nil
}

// files lists all that the input's values lie in or are reached through.
func (in *input) files() (paths []string) {
	for _, r := range in.rasters() {
		paths = append(append(paths, r.Path), r.Array.Files...)
	}
	return slices.Compact(paths)
}

// reopen opens a file that has been identified.
func (r *run) reopen(f *file) (*input, error) {
	in, err := r.open(f.entry)
	f.locked.Lock()
	defer f.locked.Unlock()
	if err != nil { // though it could be opened then
		return nil, job.Failure(err)
	} else if f.source == nil && r.arrays == nil {
		f.source = &store.Input{Files: in.files(), Mark: f.mark}
	}
	return in, nil
}
