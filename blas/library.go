package blas

// This file says all that we need of a BLAS.
//
//  1. The CBLAS interface, with 32-bit integers, in a shared library. We call
//     gemm, syrk and gemv, in both precisions.
//  2. A way to keep a product on the calling thread, since we own the threads.
//  3. To know how many threads may be inside it at once.
//
// CBLAS has no word for the last two, so each library is recognised here by its
// own functions. Any other gets one caller at a time.

import (
	"fmt"
	"strings"
)

// library is what we know of the BLAS that the process has loaded.
type library struct {
	name    string
	callers int // the most at once
	// A library keeps its number of threads for the process, or for each calling thread.
	process, thread threadCount
	// With these, work buffers can be made ahead of need.
	allocate, free function
}

// threadCount is a pair of C functions, or else zero.
type threadCount struct{ get, set function }

const anyCallers = 1 << 20

func recognise(o object) library {
	count := func(get, set string) threadCount { return threadCount{o.function(get), o.function(set)} }
	switch {
	case o.function("flexiblas_set_num_threads").exists(): // first, as it mimics the others
		for _, name := range []string{"libopenblas.so.0", "libblis.so.4", "libblis.so.5", "libmkl_rt.so.2"} {
			if backend := loadedObject(name); backend.handle != nil && backend != o {
				l := recognise(backend)
				l.name = "FlexiBLAS over " + l.name
				return l
			}
		}
		return library{name: "FlexiBLAS", callers: 1, process: count("flexiblas_get_num_threads", "flexiblas_set_num_threads")}

	case o.function("openblas_get_config").exists():
		l := openBLAS(o.function("openblas_get_config").text(0), o.function("openblas_get_corename").text(0), o.function("openblas_get_num_threads").call(0))
		l.allocate, l.free = o.function("blas_memory_alloc"), o.function("blas_memory_free")
		const pthreads, openMP = 1, 2
		switch o.function("openblas_get_parallel").call(0) {
		case pthreads:
			l.process = count("openblas_get_num_threads", "openblas_set_num_threads")
		case openMP: // it overrides its own count by the calling thread's at every call
			l.thread = count("omp_get_max_threads", "omp_set_num_threads")
		}
		return l

	case o.function("bli_thread_set_num_threads").exists():
		kernels := o.function("bli_arch_string").text(o.function("bli_arch_query_id").call(0))
		both := count("bli_thread_get_num_threads", "bli_thread_set_num_threads") // whose count it is depends on the version
		return library{name: fmt.Sprintf("BLIS %s (%s)", o.function("bli_info_get_version_str").text(0), kernels), callers: anyCallers, process: both, thread: both}

	case o.function("MKL_Set_Num_Threads_Local").exists():
		return library{name: "MKL", callers: anyCallers, thread: count("MKL_Get_Max_Threads", "MKL_Set_Num_Threads_Local")}
	}
	return library{name: "an unknown CBLAS", callers: 1}
}

// openBLAS reads the build's options, which start with its name and version.
func openBLAS(config, kernels string, ownThreads int) library {
	// Each caller, and each thread of its own, takes a work buffer from a fixed table
	// (NUM_BUFFERS in its common.h). It may end the process when that runs out.
	maxThreads := 1
	if _, rest, found := strings.Cut(config, "MAX_THREADS="); found {
		_, _ = fmt.Sscan(rest, &maxThreads)
	}
	callers := max(1, max(50, 2*maxThreads)-ownThreads)
	switch {
	case strings.Contains(config, "USE_OPENMP"):
		kernels += ", OpenMP"
	case strings.Contains(config, "SINGLE_THREADED") && !strings.Contains(config, "USE_LOCKING"):
		// That table has no lock, so two callers may get one buffer, and wrong products.
		kernels, callers = kernels+", serial", 1
	}
	version := "?"
	_, _ = fmt.Sscanf(config, "OpenBLAS %s", &version)
	return library{name: fmt.Sprintf("OpenBLAS %s (%s)", version, kernels), callers: callers}
}
