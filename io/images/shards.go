package images

import (
	"errors"
	"path/filepath"

	ckio "example.com/cksvd/io"
	"example.com/cksvd/io/store"
)

// workFolder is where all ranks write the files that are to take their places in a folder together.
type workFolder struct {
	path   string
	folder *store.Folder // on rank 0
	sum    func([]float64) error
}

// openWorkFolder is collective. It refuses a folder that another run writes to.
func openWorkFolder(dir string, rank int, sum func([]float64) error) (w workFolder, err error) {
	id := []float64{0}
	if w.sum = sum; rank == 0 {
		if w.folder, err = store.OpenFolder(dir); err != nil {
			return w, err
		}
		id[0] = float64(w.folder.ID)
	}
	if err = sum(id); err != nil {
		w.close()
	}
	w.path = store.Work(dir, uint32(id[0]))
	return w, err
}

// commit moves the files with the base names of paths into place, once every rank has written its own.
func (w workFolder) commit(paths []string) error {
	barrier := []float64{0}
	if err := w.sum(barrier); err != nil {
		return err
	}
	if w.folder != nil {
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = filepath.Base(path)
		}
		if err := w.folder.Commit(names); err != nil {
			return err
		}
	}
	return w.sum(barrier)
}

func (w workFolder) close() {
	if w.folder != nil {
		w.folder.Close()
	}
}

// shareStart is where the i-th of some equal shares begins.
func shareStart(total int64, i, shares int) int64 {
	return total/int64(shares)*int64(i) + total%int64(shares)*int64(i)/int64(shares)
}

// writeShards has fill write the corpus's rows from first up to end, for each of this rank's shards.
func (c *cutter) writeShards(work string, total int64, fill func(shard *ckio.ShardWriter, first, end int64, done func(int64)) error) error {
	firstRow := func(shard int) int64 { return shareStart(total, shard, len(c.Shards)) }
	var mine int64
	for i := c.Rank; i < len(c.Shards); i += c.Ranks {
		mine += firstRow(i+1) - firstRow(i)
	}
	done, stride := c.Stage("writing patches", mine), c.steps()[2]
	if c.Ordered {
		stride = min(stride, c.Size[2])
	}
	for i := c.Rank; i < len(c.Shards); i += c.Ranks {
		shard, err := ckio.CreateShard(new(store.Guard).At(filepath.Join(work, filepath.Base(c.Shards[i]))), ckio.ShardOptions{
			Rows: firstRow(i+1) - firstRow(i), Dim: c.dim(), Compression: c.Compression, Threads: c.Threads,
			Patch: ckio.PatchInfo{Shape: ckio.PatchShape(c.Size, c.channels), MeanRemoved: !c.KeepMean, Stride: stride, MinStd: c.MinStd},
		})
		if err != nil {
			return err
		}
		if err = fill(shard, firstRow(i), firstRow(i+1), done); err == nil {
			err = shard.Commit()
		}
		if shard.Abort(); err != nil && !errors.Is(err, errBroken) {
			return err
		}
	}
	return nil
}
