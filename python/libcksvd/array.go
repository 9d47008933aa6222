package main

// #include <stdint.h>
// #include <stdlib.h>
// static void *at(uintptr_t address) { return (void *)address; }
import "C"

import (
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"example.com/cksvd/engine"
	"example.com/cksvd/internal/job"
)

type element interface {
	float32 | float64 | int32 | int64 | uint8
}

// An array is C-ordered numbers outside Go's heap, with NumPy's name for their type.
// Those of a request stay the caller's. Those of a reply become the caller's.
type array struct {
	Address uintptr `json:"address"`
	Shape   []int   `json:"shape"`
	Type    string  `json:"dtype"`
}

// UnmarshalText reads an array of a request: its type, address and sides. A short call would feel the decoding of an object.
func (a *array) UnmarshalText(text []byte) error {
	words := strings.Fields(string(text))
	numbers := make([]int, len(words))
	for i := 1; i < len(words); i++ {
		numbers[i], _ = strconv.Atoi(words[i]) // our own package wrote them
	}
	a.Type, a.Address, a.Shape = words[0], uintptr(numbers[1]), numbers[2:]
	return nil
}

func typeName[E element]() string { return reflect.TypeFor[E]().Name() }

func values[E element](a *array) []E {
	if a == nil {
		return nil
	}
	if a.Type != typeName[E]() {
		panic(fmt.Sprintf("an array of %s in the place of %s", a.Type, typeName[E]()))
	}
	n := 1
	for _, side := range a.Shape {
		n *= side
	}
	return unsafe.Slice((*E)(C.at(C.uintptr_t(a.Address))), n)
}

func (a *array) single() bool { return a.Type == "float32" }

func (a *array) matrix() engine.Matrix {
	return engine.Matrix{Rows: a.Shape[0], Cols: a.Shape[1], Data: values[float64](a)}
}

// A buffer is an array of a reply, while it grows. realloc moves a large one without a copy.
type buffer[E element] struct{ values []E }

// extend returns room for n more elements, after which the given share of the whole is there.
func (b *buffer[E]) extend(n int, share float64) ([]E, error) {
	const mostGuessed = 1 << 26
	had := len(b.values)
	if had+n > cap(b.values) {
		capacity := had + n
		if share < 1 {
			capacity = max(2*capacity, int(min(1.25*float64(capacity)/share, mostGuessed)))
		}
		if err := b.resize(capacity); err != nil {
			return nil, err
		}
		b.askForHugePages()
	}
	b.values = b.values[:had+n]
	return b.values[had:], nil
}

func (b *buffer[E]) resize(capacity int) error {
	bytes := max(1, uintptr(capacity)*unsafe.Sizeof(E(0)))
	memory := C.realloc(unsafe.Pointer(unsafe.SliceData(b.values)), C.size_t(bytes))
	if memory == nil {
		return fmt.Errorf("%w for a result of %d bytes", job.ErrMemory, bytes)
	}
	b.values = unsafe.Slice((*E)(memory), max(1, capacity))[:len(b.values)]
	return nil
}

// askForHugePages spares the page faults, which would be a twentieth of the time of coding. NumPy does the same.
func (b *buffer[E]) askForHugePages() {
	const least = 4 << 20
	start, bytes := uintptr(unsafe.Pointer(unsafe.SliceData(b.values))), uintptr(cap(b.values))*unsafe.Sizeof(E(0))
	if lead := start % uintptr(os.Getpagesize()); bytes >= least {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start-lead, bytes+lead, unix.MADV_HUGEPAGE) // only advice
	}
}

// handOver leaves the buffer empty.
func (b *buffer[E]) handOver() *array {
	_ = b.resize(len(b.values)) // if it cannot shrink, it stays as it is
	a := &array{uintptr(unsafe.Pointer(unsafe.SliceData(b.values))), []int{len(b.values)}, typeName[E]()}
	b.values = nil
	return a
}

func (b *buffer[E]) free() { C.free(unsafe.Pointer(unsafe.SliceData(b.values))) }
