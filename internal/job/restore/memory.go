package restore

import (
	"context"
	"errors"

	"example.com/cksvd/engine/denoise"
	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/array"
	"example.com/cksvd/io/images/raster"
	"example.com/cksvd/io/store"
)

// Arrays stand in place of a Job's files, on one rank. Nothing is written, so nothing can be resumed.
type Arrays struct {
	Image, Mask *array.Array
	Model       *ckio.Model // in place of Dict
	Result      raster.Allocator

	writer *raster.Writer
	found  []findings // of each tile
}

// UseArrays comes before Prepare.
func (j *Job) UseArrays(a *Arrays) {
	if j.arrays = a; a.Model != nil {
		j.Dict = "the dictionary"
	}
}

func (a *Arrays) held() []*array.Array {
	if a == nil {
		return nil
	}
	return []*array.Array{a.Image, a.Mask}
}

// readModel gives the model that Dict names.
func (j *Job) readModel(read func(...string) error) (*ckio.Model, error) {
	if j.arrays != nil && j.arrays.Model != nil {
		return j.arrays.Model, nil
	}
	if err := read(j.Dict); err != nil {
		return nil, err
	}
	return ckio.ReadModel(j.Dict)
}

// workInMemory restores the tiles as work does. Each goes straight into the result.
func (r *run) workInMemory(ctx context.Context) error {
	a := r.arrays
	f := &file{entry: entry{In: []byte(a.Image.Path)}, mark: store.Mark{Version: 1}, shared: true} // identified, and not to be joined
	if r.files = []*file{f}; a.Mask != nil {
		f.Mask = []byte(a.Mask.Path)
	}
	in, err := r.open(f.entry)
	if err != nil {
		return err
	}
	if a.writer, err = raster.CreateInMemory(in.Info, a.Result); err != nil {
		return err
	}
	var tasks []task
	for i := range in.tileCount() {
		tasks, f.costs = append(tasks, task{f, i}), append(f.costs, int64(in.tile(i).Size.Cells()*in.Channels))
	}
	a.found = make([]findings, len(tasks))
	f.pending.Store(int64(len(tasks)))
	if err := r.restore(ctx, tasks); err != nil {
		return err
	}
	var all findings
	for _, found := range a.found {
		all.add(found)
	}
	return errors.Join(a.writer.Finish(), r.judge(in, all))
}

func (a *Arrays) keepTile(in *input, i int, found findings, tile denoise.Tile) error {
	a.found[i] = found
	return a.writer.Write(in.tile(i), tile.Values)
}
