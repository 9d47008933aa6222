package images

import (
	"math"
	"slices"

	"example.com/cksvd/blas"
	"example.com/cksvd/blas/cast"
	ckio "example.com/cksvd/io"
)

// Patches that keep a mean far above their detail are stored as float64. On their way
// they are float32 like any others: the detail, and then the mean as a sum of two.

// width counts the numbers of a patch on its way.
func (c *Corpus) width() int {
	if c.wide {
		return c.Dim() + 2
	}
	return c.Dim()
}

// losesDetail reports whether rounding to float32 would take a noticeable share of the patches' deviation.
func (s *source) losesDetail() bool {
	const probes, noticeable = 32, 1e-4
	if _, high := s.Image.Type.Range(); s.Image.Type == "float32" || high <= 1<<24 {
		return false
	}
	w := windows.Get().(*window)
	defer windows.Put(w)
	defer s.Close()
	var detail, lost float64
	for i := range probes {
		at := s.spot(shareStart(s.patches(), i, probes))
		if w.load(s, band{at, 1, 1}) != nil {
			return false // the file is named when it is cut
		}
		patch := w.take(at.at[1], at.at[2])
		mean, _ := patchMean(patch)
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

// writeRows takes patches of the corpus's width.
func (c *Corpus) writeRows(shard *ckio.ShardWriter, first int64, rows []float32) error {
	if !c.wide {
		return shard.WriteRows(first, rows)
	}
	return shard.WriteRows64(first, widen(make([]float64, len(rows)), rows, c.Dim()))
}

// widen adds the means to the detail of patches that carry them.
func widen[T blas.Float](to []T, rows []float32, dim int) []T {
	to = to[:0]
	for row := range slices.Chunk(rows, dim+2) {
		for _, v := range row[:dim] {
			to = append(to, T(float64(row[dim])+float64(row[dim+1])+float64(v)))
		}
	}
	return to
}

// asSamples gives patches of the corpus's width as their shards would: in place, or in buf.
func asSamples[T blas.Float](c *Corpus, rows []float32, buf []T) []T {
	if c.wide {
		return widen(buf, rows, c.Dim())
	} else if same, ok := any(rows).([]T); ok {
		return same
	}
	return cast.Slice(buf, rows)
}
