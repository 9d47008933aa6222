package job

import (
	"bytes"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"example.com/cksvd/engine"
	"example.com/cksvd/engine/consensus/wire"
	ckio "example.com/cksvd/io"
)

// Making an encoder costs as much as coding hundreds of samples, so idle ones are kept for a while.
// They are found by their atoms' values: a caller then holds no handle that could go stale when its
// model is changed, copied or pickled.
const (
	idleTime  = time.Minute
	idleBytes = 256 << 20 // the latest is kept whatever its size
	// A caller that changes its atoms every time would otherwise always get fresh pages, which are slow to come.
	idleCount = 8
)

type cachedEncoder struct {
	*engine.Encoder
	mean    []float64
	atoms   engine.Matrix
	asked   inheritance
	threads int
	brief   bool
	expiry  *time.Timer // nil if it is not to be kept
}

var idle encoderCache

// An encoderCache lends each encoder to one job at a time.
type encoderCache struct {
	lock     sync.Mutex
	encoders []*cachedEncoder // the latest last
	lately   []sighting       // likewise
}

// A sighting nearly always tells one call's dictionary and coding from another's.
type sighting struct {
	asked    inheritance
	checksum float64
}

// comesAgain reports whether d was lately asked for. Until then a few samples get an encoder that is not
// kept: their time would go to the fresh memory for it, and for a copy of the atoms to know it by.
func (c *encoderCache) comesAgain(d *dictionary) bool {
	D, now := d.model.D, sighting{asked: d.inheritance}
	for i := 0; i < len(D); i += len(D)/61 + 1 {
		now.checksum += D[i]
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if slices.Contains(c.lately, now) {
		return true
	}
	c.lately = append(c.lately[max(0, len(c.lately)+1-idleCount):], now)
	return false
}

func (c *encoderCache) take(d *dictionary, samples int64, threads int) (_ *cachedEncoder, err error) {
	D, mean := DictionaryOf(d.model), d.model.FeatureMean
	own := *d
	own.brief = samples <= engine.FewSamples
	if e := c.remove(func(e *cachedEncoder) bool {
		return (own.brief || !e.brief) && e.asked == d.inheritance && e.threads == threads && e.atoms.Cols == D.Cols &&
			slices.Equal(e.mean, mean) && bytes.Equal(wire.View[byte](e.atoms.Data), wire.View[byte](D.Data))
	}); e != nil {
		return e, nil
	}
	kept := !own.brief || c.comesAgain(d)
	if kept { // the caller may change its arrays later
		own.model = &ckio.Model{Atoms: D.Rows, Dim: D.Cols, D: slices.Clone(D.Data), FeatureMean: slices.Clone(mean)}
	}
	e := &cachedEncoder{atoms: DictionaryOf(own.model), mean: own.model.FeatureMean, asked: d.inheritance, threads: threads, brief: own.brief}
	e.Encoder, err = own.encoder(threads, 1)
	// Idle encoders may be what leaves no room.
	for errors.Is(err, ErrMemory) && c.remove(func(*cachedEncoder) bool { return true }) != nil {
		e.Encoder, err = own.encoder(threads, 1)
	}
	if err != nil || !kept {
		return e, err
	}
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
	if latest.expiry == nil {
		latest.Close()
		return
	}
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
