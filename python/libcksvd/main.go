// Command libcksvd is the engine as a C shared library, for the Python package alone.
//
// A request is the name of an operation and its arguments in JSON. A reply is JSON too, which the
// caller frees with cksvd_free. Arrays are not copied into either: they appear as an address.
package main

// #include <stdint.h>
// #include <stdlib.h>
import "C"

import (
	"context"
	"time"
	"unsafe"
)

func main() {}

// cksvd_run does a short operation on the caller's thread.
//
//export cksvd_run
func cksvd_run(name, arguments *C.char) *C.char {
	var t task
	r := perform(context.Background(), C.GoString(name), C.GoString(arguments), t.tell)
	r.News = t.news
	return C.CString(r.String())
}

// cksvd_start begins an operation in the background. Its arrays must live until cksvd_wait says that it is done.
//
//export cksvd_start
func cksvd_start(id C.int64_t, name, arguments *C.char) {
	start(int64(id), C.GoString(name), C.GoString(arguments))
}

// cksvd_wait replies when the task is done, or else after so many milliseconds with its news so far.
//
//export cksvd_wait
func cksvd_wait(id, milliseconds C.int64_t) *C.char {
	return C.CString(wait(int64(id), time.Duration(milliseconds)*time.Millisecond).String())
}

//export cksvd_cancel
func cksvd_cancel(id C.int64_t) { cancel(int64(id)) }

// cksvd_free frees a reply, or an array of one.
//
//export cksvd_free
func cksvd_free(memory unsafe.Pointer) { C.free(memory) }
