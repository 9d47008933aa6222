package blas

/*
#cgo pkg-config: openblas
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>

void cblas_sgemm();

static void *loaded_object(const char *name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }

// A process such as Python's may hold several BLAS libraries. Ours is the one that does our products.
static void *cblas_object(void) {
	Dl_info info;
	return dladdr((void *)cblas_sgemm, &info) ? loaded_object(info.dli_fname) : 0;
}

// One word in and one out, in registers, serves every function that we look up.
static intptr_t call(void *function, intptr_t argument) { return ((intptr_t (*)(intptr_t))function)(argument); }
static char *call_for_text(void *function, intptr_t argument) { return (char *)call(function, argument); }
*/
import "C"

import "unsafe"

// object is a shared library, with those that it needs.
type object struct{ handle unsafe.Pointer }

func cblasObject() object { return object{C.cblas_object()} }

// loadedObject has no handle unless the process has already loaded that library.
func loadedObject(name string) object { return object{C.loaded_object(cString(name))} }

// function is a C function of at most one whole number.
type function struct{ address unsafe.Pointer }

func (o object) function(name string) function { return function{C.dlsym(o.handle, cString(name))} }

func (f function) exists() bool { return f.address != nil }

// call is for a function that returns an int, or nothing.
func (f function) call(argument int) int { return int(int32(f.word(argument))) }

// word is for a function that returns an address. One that does not exist returns 0.
func (f function) word(argument int) int {
	if !f.exists() {
		return 0
	}
	return int(C.call(f.address, C.intptr_t(argument)))
}

func (f function) text(argument int) string {
	if !f.exists() {
		return "?"
	}
	return C.GoString(C.call_for_text(f.address, C.intptr_t(argument)))
}

func cString(s string) *C.char { return (*C.char)(unsafe.Pointer(&append([]byte(s), 0)[0])) }
