package main

import (
	"bytes"
	"runtime/debug"
	"slices"
	"sync"
	"time"
	"unsafe"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
)

// Making an encoder costs as much as coding hundreds of samples, so idle ones are kept for a while.
// They are found by their atoms' values: Python then holds no handle that could go stale when an
// estimator is changed, copied or pickled.
const (
	idleTime  = time.Minute
	idleBytes = 256 << 20 // the latest is kept whatever its size
	// A caller that changes its atoms every time would otherwise always get fresh pages, which are slow to come.
	idleCount = 8
)

var idle encoderCache

type cachedEncoder struct {
	*engine.Encoder
	mean    []float64
	atoms   engine.Matrix
	asked   coding
	threads int
	expiry  *time.Timer
}

// An encoderCache lends each encoder to one caller at a time.
type encoderCache struct {
	lock     sync.Mutex
	encoders []*cachedEncoder // the latest last
}

func (c *encoderCache) take(D engine.Matrix, mean []float64, asked coding, threads int) (*cachedEncoder, error) {
	if e := c.remove(func(e *cachedEncoder) bool {
		return e.asked == asked && e.threads == threads && e.atoms.Cols == D.Cols &&
			slices.Equal(e.mean, mean) && bytes.Equal(bits(e.atoms.Data), bits(D.Data))
	}); e != nil {
		return e, nil
	}
	resolved, err := asked.resolve(D.Rows)
	if err != nil {
		return nil, err
	}
	if err := job.CheckGramFits(resolved, D.Rows, D.Cols, threads, 1); err != nil {
		return nil, memoryError{err}
	}
	if err := checkMean(mean, D.Cols); err != nil {
		return nil, err
	}
	D.Data, mean = slices.Clone(D.Data), slices.Clone(mean)
	encoder, err := engine.NewModelEncoder(D, resolved, mean, asked.Normalize, threads)
	if err != nil {
		return nil, err
	}
	e := &cachedEncoder{Encoder: encoder, atoms: D, mean: mean, asked: asked, threads: threads}
	e.expiry = time.AfterFunc(idleTime, func() {
		if c.remove(func(other *cachedEncoder) bool { return other == e }) != nil {
			// An idle runtime would not collect it for minutes.
			time.AfterFunc(time.Second, debug.FreeOSMemory)
		}
	})
	e.expiry.Stop()
	return e, nil
}

func (c *encoderCache) remove(wanted func(*cachedEncoder) bool) *cachedEncoder {
	c.lock.Lock()
	defer c.lock.Unlock()
	for i, e := range slices.Backward(c.encoders) {
		if wanted(e) {
			c.encoders = slices.Delete(c.encoders, i, i+1)
			e.expiry.Stop()
			return e
		}
	}
	return nil
}

func (c *encoderCache) put(latest *cachedEncoder) {
	c.lock.Lock()
	defer c.lock.Unlock()
	latest.expiry.Reset(idleTime)
	c.encoders = append(c.encoders, latest)
	var total int64
	for _, e := range c.encoders {
		total += e.bytes()
	}
	for total > idleBytes && len(c.encoders) > 1 || len(c.encoders) > idleCount {
		total -= c.encoders[0].bytes()
		c.encoders[0].expiry.Stop()
		c.encoders = slices.Delete(c.encoders, 0, 1)
	}
}

func (e *cachedEncoder) bytes() int64 {
	return e.Coding().FixedBytes(e.atoms.Rows, e.atoms.Cols, e.threads)
}

func bits(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
