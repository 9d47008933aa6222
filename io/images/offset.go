package images

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"example.com/cksvd/engine/parallel"
	ckio "example.com/cksvd/io"
)

// Patches that keep a mean far above their detail are stored as float64. On their way
// they are float32 like any others: the detail, and then the mean as a sum of two.

// width counts the numbers of a patch on its way.
func (c *cutter) width() int {
	if c.wide {
		return c.dim() + 2
	}
	return c.dim()
}

// chooseType looks at some patches of each image that has more digits than float32. It is collective.
func (c *cutter) chooseType(ctx context.Context) error {
	if !c.KeepMean {
		return nil
	}
	var found atomic.Bool
	err := parallel.Each(ctx, c.Threads, slices.Values(c.sources), func(_ context.Context, s *source) error {
		if _, high := s.Image.Type.Range(); s.Image.Type != "float32" && high > 1<<24 && !found.Load() && s.losesDetail() {
			found.Store(true)
		}
		return nil
	})
	sum := []float64{0}
	if found.Load() {
		sum[0] = 1
	}
	if err == nil {
		err = c.Sum(sum)
	}
	c.wide = sum[0] > 0
	return err
}

// losesDetail reports whether rounding to float32 would take a noticeable share of the patches' deviation.
func (s *source) losesDetail() bool {
	const probes, noticeable = 32, 1e-4
	w := windows.Get().(*window)
	defer windows.Put(w)
	defer s.Close()
	var detail, lost float64
	for i := range probes {
		at := s.spot(shareStart(s.patches(), i, probes))
		if w.load(s.Raster, &s.grid, band{at, 1, 1}) != nil {
			return false // the file is named when it is cut
		}
		patch := w.take(at.at[1], at.at[2])
		mean, _ := channelMean(patch, 0, 1)
		for _, v := range patch {
			if rounding := v - float64(float32(v)); !math.IsNaN(v) {
				detail, lost = detail+(v-mean)*(v-mean), lost+rounding*rounding
			}
		}
	}
	return lost > noticeable*noticeable*detail
}

// splitMean stores a mean as two numbers, and returns their sum.
func splitMean(into []float32, mean float64) float64 {
	into[0] = float32(mean)
	into[1] = float32(mean - float64(into[0]))
	return float64(into[0]) + float64(into[1])
}

// writeRows takes patches of the cutter's width.
func (c *cutter) writeRows(shard *ckio.ShardWriter, first int64, rows []float32) error {
	if !c.wide {
		return shard.WriteRows(first, rows)
	}
	values, dim := make([]float64, 0, len(rows)), c.dim()
	for row := range slices.Chunk(rows, c.width()) {
		for _, v := range row[:dim] {
			values = append(values, float64(row[dim])+float64(row[dim+1])+float64(v))
		}
	}
	return shard.WriteRows64(first, values)
}
