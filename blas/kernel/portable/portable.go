// Package portable is the product for CPUs that have no assembly tier. It is in C
// because Go's compiler uses no vector instructions.
package portable

/*
#cgo CFLAGS: -O3

// A tile is 4 rows by a panel, which is 4 vectors wide. A ragged tile repeats its last row,
// so that every row meets the same instructions.
#define MULTIPLY(name, T)                                                                         \
static void name(T *c, long cStride, T *a, long aStride, long rows, T *b, long panels, long depth, _Bool add) { \
	typedef T vector __attribute__((vector_size(16), aligned(sizeof(T))));                        \
	for (long top = 0; top < rows; top += 4)                                                      \
		for (long panel = 0; panel < panels; panel++) {                                           \
			vector sum[4][4] = {0}, *column = (vector *)b + 4 * panel * depth;                    \
			T *row[4];                                                                            \
			for (int i = 0; i < 4; i++) row[i] = a + (top + i < rows ? top + i : rows - 1) * aStride; \
			for (long t = 0; t < depth; t++)                                                      \
				for (int i = 0; i < 4; i++)                                                       \
					for (int j = 0; j < 4; j++) sum[i][j] += row[i][t] * column[4 * t + j];       \
			for (int i = 0; i < 4 && top + i < rows; i++) {                                       \
				vector *out = (vector *)(c + (top + i) * cStride) + 4 * panel;                    \
				for (int j = 0; j < 4; j++) out[j] = add ? out[j] + sum[i][j] : sum[i][j];        \
			}                                                                                     \
		}                                                                                         \
}
MULTIPLY(multiply32, float)
MULTIPLY(multiply64, double)
*/
import "C"

import "unsafe"

// Multiply sets c to the product of some rows of a with some panels of b, or adds that to it.
// A panel is depth cache lines, each with one number for each of the panel's columns.
func Multiply[T float32 | float64](c []T, cStride int, a []T, aStride, rows int, b []T, panels, depth int, add bool) {
	pc, pa, pb := unsafe.Pointer(&c[0]), unsafe.Pointer(&a[0]), unsafe.Pointer(&b[0])
	if unsafe.Sizeof(c[0]) == 4 {
		C.multiply32((*C.float)(pc), C.long(cStride), (*C.float)(pa), C.long(aStride), C.long(rows), (*C.float)(pb), C.long(panels), C.long(depth), C._Bool(add))
	} else {
		C.multiply64((*C.double)(pc), C.long(cStride), (*C.double)(pa), C.long(aStride), C.long(rows), (*C.double)(pb), C.long(panels), C.long(depth), C._Bool(add))
	}
}
