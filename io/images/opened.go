package images

import (
	"encoding/json"
	"math"
	"slices"
	"sync"
)

// opened keeps the files from which threads are cutting, so that a picture is decoded once.
// A file is closed when all its rows have been cut, or when too many others have been opened since.
type opened struct {
	*Corpus
	end int // of the files that will be needed

	lock  sync.Mutex
	files []*openFile // the one used last comes last
}

type openFile struct {
	number  int
	ready   chan struct{}
	sources []*source
	err     error
	users   int
	left    int64 // rows that have not been cut
}

// acquire gives a file until release. A thread that would wait for another to decode it decodes later ones meanwhile.
func (o *opened) acquire(number int) *openFile {
	f := o.claim(number, true)
	for next := number + 1; next < min(number+o.Threads, o.end) && !f.isReady(); next++ {
		if ahead := o.claim(next, false); ahead != nil {
			o.release(ahead, 0)
		}
	}
	<-f.ready
	return f
}

func (f *openFile) isReady() bool {
	select {
	case <-f.ready:
		return true
	default:
		return false
	}
}

// claim opens a file, unless another thread has begun to. It gives that one only if it is needed.
func (o *opened) claim(number int, needed bool) *openFile {
	o.lock.Lock()
	if at := slices.IndexFunc(o.files, func(f *openFile) bool { return f.number == number }); at >= 0 {
		defer o.lock.Unlock()
		if !needed {
			return nil
		}
		f := o.files[at]
		f.users++
		o.files = append(slices.Delete(o.files, at, at+1), f)
		return f
	}
	f := &openFile{number: number, ready: make(chan struct{}), users: 1, left: o.starts[number+1] - o.starts[number]}
	o.files = append(o.files, f)
	o.lock.Unlock()
	defer close(f.ready)
	f.sources, f.err = o.reopen(number)
	for i := 0; i < len(f.sources) && f.err == nil; i++ {
		f.err = f.sources[i].prepare(o.Files[number].Name)
	}
	return f
}

// prepare reads a picture, or any image that is small, so that a broken one gives no patch at all.
func (s *source) prepare(name string) (err error) {
	const small = 1 << 24
	if s.layout, err = json.Marshal(s.grid); err != nil {
		return err
	}
	s.name, s.version = []byte(s.named(name)), s.FormatVersion()
	if s.Format != "tiff" && !s.IsArray() || s.Frames*s.Size.Cells()*s.Image.Channels > small {
		return s.check(s.bandAt(0, bandPatches))
	}
	for b := range s.bands(0, s.patches(), math.MaxInt) {
		if err := s.check(b); err != nil {
			return err
		}
	}
	return nil
}

// release follows the cutting of so many rows.
func (o *opened) release(f *openFile, rows int64) {
	o.lock.Lock()
	defer o.lock.Unlock()
	f.users, f.left = f.users-1, f.left-rows
	o.keep(2 * o.Threads)
}

// keep closes the idle files that are done, or beyond so many.
func (o *opened) keep(most int) {
	spare := len(o.files) - most
	o.files = slices.DeleteFunc(o.files, func(f *openFile) bool {
		if f.users > 0 || f.left > 0 && spare <= 0 {
			return false
		}
		for _, s := range f.sources {
			s.Close()
		}
		spare--
		return true
	})
}
