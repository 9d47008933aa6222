package parallel

import (
	"sync"
	"sync/atomic"
)

// A Pipeline makes items on many threads, in any order, and shows them to each of
// its consumers in the order in which they were begun. No thread waits for another
// while there is anything to make or to consume.
type Pipeline struct {
	Threads int
	// Slots is how many items may be under way, each in a slot of its own. The slot
	// freed last is filled first, so that spare ones take up no room in the cache.
	Slots     int
	Consumers int
	// Group, if above 1, keeps items in their slots until all of a group of so many have been consumed, so that
	// a consumer may deal with them together. It is at most Slots. A last group that falls short stays after Run.
	Group int

	// Begin claims the next item, or reports that there is none. Its calls do not overlap.
	Begin func(slot int) bool
	// Make has scratch space to itself by its thread number.
	Make func(thread, slot int)
	// Consume's calls for one consumer do not overlap. An error ends the run.
	Consume func(consumer, slot int) error
}

// Run returns once no call is in progress and none is left, or with the first error.
// A panic in any call is raised here.
func (p Pipeline) Run() error {
	r := &run{Pipeline: p, slotOf: make([]int, p.Slots), isMade: make([]bool, p.Slots), consumers: make([]consumer, p.Consumers)}
	for slot := p.Slots - 1; slot >= 0; slot-- {
		r.free = append(r.free, slot)
	}
	r.changed.L, r.awake = &r.lock, patienceOf(p.Threads)
	for thread := 1; thread < p.Threads; thread++ {
		r.awake.spawn(func() { r.work(thread) })
	}
	r.work(0)
	r.fault.raise()
	return r.err
}

type run struct {
	Pipeline
	lock    sync.Mutex
	changed sync.Cond
	changes atomic.Int64
	awake   patience

	// Items below begun have been claimed, all below made are ready, and those below freed are gone.
	begun, made, freed int
	// These two are by item, modulo Slots.
	slotOf []int
	isMade []bool

	free      []int
	exhausted bool
	consumers []consumer
	calls     int // in progress
	err       error
	fault     panicked
}

type consumer struct {
	next int
	busy bool
}

func (r *run) work(thread int) {
	r.lock.Lock()
	defer r.lock.Unlock()
	for !r.turn(thread) {
	}
	r.announce()
}

// turn is not done after a panic, for other calls may be in progress.
func (r *run) turn(thread int) (done bool) {
	defer r.fault.keep()
	for {
		// A consumer stays with one thread, and its data in that core's cache, unless it holds up the rest.
		if r.err == nil && !r.fault.happened() && (r.consume(thread, r.Threads, r.Threads) || r.make(thread) || r.consume(thread, 1, 1)) {
			r.announce()
			continue
		}
		if r.calls == 0 {
			return true
		}
		r.await()
	}
}

func (r *run) announce() {
	r.changes.Add(1)
	r.changed.Broadcast()
}

// await returns after the next announcement.
func (r *run) await() {
	seen := r.changes.Load()
	r.lock.Unlock()
	r.awake.briefly(&r.changes, seen)
	if r.lock.Lock(); r.changes.Load() == seen {
		r.changed.Wait()
	}
}

// unlocked runs call without the lock.
func (r *run) unlocked(call func()) {
	r.calls++
	r.lock.Unlock()
	defer func() {
		r.lock.Lock()
		r.calls--
	}()
	call()
}

// make makes one item, if there is one and a slot is free.
func (r *run) make(thread int) bool {
	consumed := r.made
	for _, c := range r.consumers {
		consumed = min(consumed, c.next)
	}
	for consumed -= consumed % max(r.Group, 1); r.freed < consumed; r.freed++ {
		r.free = append(r.free, r.slotOf[r.freed%r.Slots])
	}
	if len(r.free) == 0 {
		return false
	}
	place, slot := r.begun%r.Slots, r.free[len(r.free)-1]
	if r.exhausted = r.exhausted || !r.Begin(slot); r.exhausted {
		return false
	}
	r.begun, r.slotOf[place], r.free = r.begun+1, slot, r.free[:len(r.free)-1]
	r.unlocked(func() { r.Make(thread, slot) })
	for r.isMade[place] = true; r.isMade[r.made%r.Slots]; r.made++ {
		r.isMade[r.made%r.Slots] = false
	}
	return true
}

// consume serves one idle consumer that has at least so many items ready, looking at
// every step-th from the thread's number on.
func (r *run) consume(thread, step, least int) bool {
	for i := thread; i < len(r.consumers) || step == 1 && i < thread+len(r.consumers); i += step {
		number := i % len(r.consumers)
		c := &r.consumers[number]
		from, to := c.next, r.made
		if c.busy || to-from < least {
			continue
		}
		var err error
		c.busy = true
		r.unlocked(func() {
			for item := from; item < to && err == nil; item++ {
				err = r.Consume(number, r.slotOf[item%r.Slots])
			}
		})
		if c.next, c.busy = to, false; r.err == nil {
			r.err = err
		}
		return true
	}
	return false
}
