package portable

/*
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

static inline void move16(char *to, const char *from, int stream) {
#ifdef __SSE2__
	if (stream) return _mm_stream_si128((__m128i *)to, _mm_loadu_si128((const __m128i *)from));
#endif
	memcpy(to, from, 16);
}

// A run of at least 16 bytes ends in a move that may overlap the one before.
static inline void moveRun(char *to, const char *from, long run, int stream) {
	if (run < 16) {
		for (long i = 0; i < run; i += 4) memcpy(to + i, from + i, 4);
		return;
	}
	for (long i = 0; i < run - 16; i += 16) move16(to + i, from + i, stream);
	move16(to + run - 16, from + run - 16, stream);
}

static void gather(char *to, const char *from, long width, long run, const long *tops, long rows,
		const long *lefts, long columns, const long *lines, long height, int stream) {
#define RUNS(run, stream) for (long r = 0; r < rows; r++) for (long c = 0; c < columns; c++) { \
		const char *corner = from + (tops[r] + lefts[c]) * width; \
		for (long l = 0; l < height; l++, to += run) moveRun(to, corner + lines[l] * width, run, stream); \
	}
#define EITHER(run) { if (stream) RUNS(run, 1) else RUNS(run, 0) }
	stream = stream && ((uintptr_t)to | run) % 16 == 0;
	if (run == 32) EITHER(32) // lines of 8 values are unrolled
	else if (run == 64) EITHER(64)
	else EITHER(run)
#ifdef __SSE2__
	_mm_sfence();
#endif
}
*/
import "C"

import "unsafe"

// Gather is blas.Gather. Memory bounds it, so wider vectors gain nothing, and every CPU takes this one.
func Gather[T float](to, from []T, run int, tops, lefts, lines []int, stream bool) {
	width, streams := C.long(unsafe.Sizeof(T(0))), C.int(0)
	if stream {
		streams = 1
	}
	C.gather(first[C.char](to), first[C.char](from), width, C.long(run)*width,
		first[C.long](tops), count(tops), first[C.long](lefts), count(lefts), first[C.long](lines), count(lines), streams)
}
