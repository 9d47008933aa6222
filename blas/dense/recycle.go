package dense

import (
	"slices"
	"sync"
	"unsafe"
	"weak"

	"example.com/cksvd/blas"
)

// Fresh pages take longer to come than a short job takes to fill them. So arrays that are done with
// wait here for Aligned, though only until the next collection.
var recycled struct {
	sync.Mutex
	arrays []recycledArray
}

type recycledArray struct {
	start weak.Pointer[byte]
	bytes int
}

// Smaller arrays come quickly enough, and larger ones may not be touched all over.
const leastRecycled, mostRecycled = 256 << 10, 64 << 20

// Recycle lets Aligned hand out again the memory of one of its arrays, which must not be used any more.
func Recycle[T blas.Float](s []T) {
	bytes := len(s) * int(unsafe.Sizeof(T(0)))
	if bytes < leastRecycled || bytes > mostRecycled {
		return
	}
	recycled.Lock()
	defer recycled.Unlock()
	recycled.arrays = slices.DeleteFunc(recycled.arrays, func(a recycledArray) bool { return a.start.Value() == nil })
	recycled.arrays = append(recycled.arrays, recycledArray{weak.Make((*byte)(unsafe.Pointer(&s[0]))), bytes})
}

// reclaim returns so many zero bytes of a recycled array, or nil if none is of about that size.
func reclaim(bytes int) []byte {
	if bytes < leastRecycled {
		return nil
	}
	recycled.Lock()
	defer recycled.Unlock()
	for i, a := range recycled.arrays {
		if start := a.start.Value(); start != nil && bytes <= a.bytes && a.bytes <= 2*bytes {
			recycled.arrays = slices.Delete(recycled.arrays, i, i+1)
			memory := unsafe.Slice(start, bytes)
			clear(memory)
			return memory
		}
	}
	return nil
}
