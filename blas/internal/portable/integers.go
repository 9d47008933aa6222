package portable

/*
#include <stdint.h>

typedef uint16_t halves __attribute__((vector_size(16)));
typedef uint32_t words __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t wholes __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16), aligned(4), may_alias));

// Products are the running sums of four columns, which may wrap. folded leaves two of them in each column's word.
typedef struct { halves low, high; } products;

#ifdef __aarch64__
#include <arm_neon.h>
static inline products addProducts(products p, words x, words y) {
	uint8x16_t u = (uint8x16_t)x, v = (uint8x16_t)y;
	return (products){vmlal_u8(p.low, vget_low_u8(u), vget_low_u8(v)), vmlal_high_u8(p.high, u, v)};
}
static inline words folded(products p) { return (words)vpaddq_u16(p.low, p.high); }
#else
static inline products addProducts(products p, words x, words y) {
	return (products){p.low + ((halves)x & 255) * ((halves)y & 255) + ((halves)x >> 8) * ((halves)y >> 8)};
}
static inline words folded(products p) { return (words)p.low; }
#endif

static void byteCosines(float *c, long cStride, uint32_t *a, long stride, long rows, uint32_t *b, long panels, long depth) {
	for (long panel = 0; panel < panels; panel++)
		for (long top = 0; top < rows; top += 2) {
			products sum[2][4] = {0};
			words *column = (words *)(b + 16 * panel * stride);
			uint32_t *row[2] = {a + top * stride, a + (top + 1 < rows ? top + 1 : top) * stride};
			for (long t = 1; t <= depth; t += 2)
				for (int i = 0; i < 2; i++)
					for (int v = 0; v < 4; v++) sum[i][v] = addProducts(sum[i][v], row[i][t] + column[4 * (t + 1) + v], row[i][t + 1] + column[4 * t + v]);
			for (int i = 0; i < 2; i++)
				for (int v = 0; v < 4 && top + i < rows; v++) {
					words both = folded(sum[i][v]), total = both + (both >> 16) + column[v] + row[i][0];
					floats product = __builtin_convertvector((wholes)(total << 16) >> 16, floats);
					((floats *)(c + (top + i) * cStride + 16 * panel))[v] = product * (floats)column[4 * (depth + 1) + v] * ((floats)(words){row[i][depth + 1]})[0];
				}
		}
}

static void keepBest(int32_t *restrict best, int32_t *tags, uint32_t *cosines, long n, uint32_t mask, float scale, int shift) {
	for (long j = 0; j < n; j++) {
		union { uint32_t bits; float number; } cosine = {cosines[j] & mask};
		int32_t key = (uint32_t)(int32_t)(scale * cosine.number) << shift | tags[j];
		best[j] = key > best[j] ? key : best[j];
	}
}

static void rank(int32_t *restrict ranks, int32_t *index, long n) {
	for (long j = 0; j < n; j++) {
		int32_t below = 0;
		for (long i = 0; i < n; i++) below += index[i] < index[j];
		ranks[j] = below;
	}
}
*/
import "C"

// ByteCosines is bytedot's plainCosines.
func ByteCosines(c []float32, cStride int, a []int32, stride, rows int, b []int32, panels, depth int) {
	C.byteCosines(f32(c), C.long(cStride), first[C.uint32_t](a), C.long(stride), C.long(rows), first[C.uint32_t](b), C.long(panels), C.long(depth))
}

// KeepBest is bytedot's plainKeepBest, for keys that have so many bits of a tag.
func KeepBest(best, tags []int32, cosines []float32, mask uint32, scale float32, tagBits int) {
	C.keepBest(first[C.int32_t](best), first[C.int32_t](tags), first[C.uint32_t](cosines), count(cosines), C.uint32_t(mask), C.float(scale), C.int(tagBits))
}

// Rank is kernel's plainRank.
func Rank(ranks, index []int32) {
	C.rank(first[C.int32_t](ranks), first[C.int32_t](index), count(index))
}
