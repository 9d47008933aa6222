package array

import (
	"container/list"
	"sync"

	"example.com/cksvd/io/internal/disk"
)

// A shelf keeps the boxes of values that were last used, up to a limit in bytes. It is safe for concurrent use.
type shelf struct {
	turn        sync.Mutex
	limit, held int64
	least       int // so many boxes are kept whatever their size
	boxes       map[boxKey]*box
	order       list.List // the next to go comes first
}

type boxKey struct {
	owner any
	index int64
}

type box struct {
	outcome // of filling it
	bytes   []byte
	key     boxKey
	users   int
	place   *list.Element
}

// An outcome is that of what is done only once.
type outcome struct {
	sync.Once
	err error
}

// take returns the box of a key, which fill has filled. Unless there is an error, it must be given back.
func (s *shelf) take(key boxKey, size int64, fill func([]byte) error) (*box, error) {
	s.turn.Lock()
	b := s.boxes[key]
	if b == nil {
		if b = (&box{key: key, bytes: s.makeRoom(size)}); s.boxes == nil {
			s.boxes = map[boxKey]*box{}
		}
		s.boxes[key], b.place, s.held = b, s.order.PushBack(b), s.held+size
	}
	b.users++
	s.order.MoveToBack(b.place)
	s.turn.Unlock()
	b.Do(func() {
		if b.bytes == nil {
			b.bytes, b.err = disk.Allocate(size)
		}
		if b.err == nil {
			b.err = fill(b.bytes)
		}
	})
	if b.err != nil {
		s.give(b)
	}
	return b, b.err
}

// makeRoom removes boxes that are spent, or that the limit has no room for. It returns the memory of one if that has the size.
func (s *shelf) makeRoom(size int64) []byte {
	for next := s.order.Front(); next != nil; {
		b := next.Value.(*box)
		if spent := b.key == (boxKey{}); !spent && (s.held+size <= s.limit || len(s.boxes) < s.least) {
			break
		}
		if next = next.Next(); b.users > 0 {
			continue
		}
		delete(s.boxes, b.key)
		s.order.Remove(b.place)
		if s.held -= int64(len(b.bytes)); int64(len(b.bytes)) == size {
			return b.bytes
		}
		disk.Free(b.bytes)
	}
	return nil
}

func (s *shelf) give(b *box) {
	s.turn.Lock()
	defer s.turn.Unlock()
	b.users--
}

// spend lets a box's memory serve the next.
func (s *shelf) spend(key boxKey) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if b := s.boxes[key]; b != nil {
		delete(s.boxes, key)
		b.key = boxKey{}
		s.order.MoveToFront(b.place)
	}
}

// empty frees the boxes that are not in use.
func (s *shelf) empty() {
	s.turn.Lock()
	defer s.turn.Unlock()
	s.limit, s.least = 0, 0
	s.makeRoom(maxCells)
}
