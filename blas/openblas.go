package blas

/*
#cgo pkg-config: openblas
char *openblas_get_config(void);
char *openblas_get_corename(void);
void openblas_set_num_threads(int);

// Only the threaded builds of OpenBLAS have this.
int blas_thread_shutdown_(void) __attribute__((weak));

// The pool that OpenBLAS starts when it is loaded would spin on the cores that
// our own threads and ranks need.
static void use_one_thread(void) {
	openblas_set_num_threads(1);
	if (blas_thread_shutdown_) blas_thread_shutdown_();
}
*/
import "C"

import (
	"fmt"
	"strings"
)

// callers holds one token for each goroutine inside OpenBLAS, which has a fixed
// table of work buffers and may end the process when that runs out.
var callers = make(chan struct{}, workBuffers(C.GoString(C.openblas_get_config())))

func init() { C.use_one_thread() }

// workBuffers is NUM_BUFFERS of OpenBLAS's common.h, from its build options.
func workBuffers(config string) int {
	threads := 1
	if _, rest, found := strings.Cut(config, "MAX_THREADS="); found {
		_, _ = fmt.Sscan(rest, &threads)
	}
	return max(50, 2*threads)
}

// Library names the CBLAS in use and the kernels that it chose for this CPU, as
// in "OpenBLAS 0.3.21 (Zen)".
func Library() string {
	config := strings.Fields(C.GoString(C.openblas_get_config()))
	return fmt.Sprintf("%s %s (%s)", config[0], config[1], C.GoString(C.openblas_get_corename()))
}
