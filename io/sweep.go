package io

// sweepValues is how far a sweep's reader moves between two turns of its helper: 8 MiB in float32.
const sweepValues = 1 << 21

// Sweep serves a reader that goes through the rows once, in order, and says by advance how
// many more it is done with. In the background it maps or decodes the rows ahead and frees those behind,
// so that neither page tables nor resident size grow with the shards. Every row stays
// readable. Calls of advance must not overlap, and end must come after them and before Close.
func (c *Corpus) Sweep() (advance func(rows int64), end func()) {
	stretch := int64(1 + sweepValues/max(1, c.dim))
	places, ended := make(chan int64, 1), make(chan struct{})
	go func() {
		defer close(ended)
		var released, mapped int64
		for done := range places {
			from, ahead := max(mapped, done), min(done+2*stretch, c.Len())
			for s := range c.spans(from, ahead-from) {
				s.part.Populate(s.first, s.n)
			}
			for s := range c.spans(released, done-released) {
				s.part.Release(s.first, s.n)
			}
			released, mapped = done, ahead
		}
	}()
	var done, due int64
	advance = func(rows int64) {
		if done = min(done+rows, c.Len()); done >= due {
			select {
			case places <- done:
				due = done + stretch
			default: // the helper is waiting for the disk
			}
		}
	}
	return advance, func() { close(places); <-ended }
}
