// The kernels in one precision T, in GCC's vector extensions. N gives a name its suffix, and
// WHOLE is an integer as wide as T. A line is four vectors.

typedef T N(vector) __attribute__((vector_size(16), aligned(sizeof(T)), may_alias));
typedef WHOLE N(mask) __attribute__((vector_size(16)));
#define V N(vector)
#define M N(mask)
#define LANES (long)(16 / sizeof(T))
#define LINE (4 * LANES)
#define INLINE static inline __attribute__((always_inline))

INLINE T N(total)(V v) {
	T sum = v[0];
	for (int l = 1; l < LANES; l++) sum += v[l];
	return sum;
}

INLINE V N(larger)(V a, V b) {
#ifdef __SSE2__ // which has no instruction to select by a mask
	return sizeof(T) == 4 ? (V)_mm_max_ps((__m128)a, (__m128)b) : (V)_mm_max_pd((__m128d)a, (__m128d)b);
#else
	M first = a > b;
	return (V)(((M)a & first) | ((M)b & ~first));
#endif
}

static T N(dot)(T *x, T *y, long n) {
	V sum[4] = {0};
	long i = 0;
	for (; i + LINE <= n; i += LINE)
		for (int v = 0; v < 4; v++) sum[v] += ((V *)(x + i))[v] * ((V *)(y + i))[v];
	T all = N(total)(sum[0] + sum[1] + (sum[2] + sum[3]));
	for (; i < n; i++) all += x[i] * y[i];
	return all;
}

static double N(sumSquares)(T *x, long n) {
	double sum[8] = {0}, all = 0;
	long i = 0;
	for (; i + 8 <= n; i += 8)
		for (int l = 0; l < 8; l++) sum[l] += (double)x[i + l] * x[i + l];
	for (; i < n; i++) all += (double)x[i] * x[i];
	for (int l = 0; l < 8; l++) all += sum[l];
	return all;
}

static void N(axpy)(T a, T *x, T *y, long n) {
	long i = 0;
	for (; i + LANES <= n; i += LANES) *(V *)(y + i) += a * *(V *)(x + i);
	for (; i < n; i++) y[i] += a * x[i];
}

static void N(scale)(T a, T *x, T *y, long n) {
	long i = 0;
	for (; i + LANES <= n; i += LANES) *(V *)(y + i) = a * *(V *)(x + i);
	for (; i < n; i++) y[i] = a * x[i];
}

// remainder sets q to a line of base, less the weighted lines of some rows: the first ones, unless there is an index.
INLINE void N(remainder)(V q[4], T *base, T *rows, long stride, int32_t *index, T *weight, long count) {
	for (int v = 0; v < 4; v++) q[v] = ((V *)base)[v];
	for (long j = 0; j < count; j++)
		for (int v = 0; v < 4; v++) q[v] -= weight[j] * ((V *)(rows + (index ? index[j] : j) * stride))[v];
}

static double N(residual)(T *r, T *y, long n, T *D, int32_t *index, T *value, long count) {
	long i = 0;
	for (V q[4]; i + LINE <= n; i += LINE) {
		N(remainder)(q, y + i, D + i, n, index, value, count);
		for (int v = 0; v < 4; v++) ((V *)(r + i))[v] = q[v];
	}
	for (; i < n; i++) {
		T left = y[i];
		for (long j = 0; j < count; j++) left -= value[j] * D[index[j] * n + i];
		r[i] = left;
	}
	return N(sumSquares)(r, n);
}

static void N(scatter)(double *restrict Z, T *restrict r, long n, int32_t *index, double *weight, long count) {
	for (long j = 0; j < count; j++) {
		double *row = Z + index[j] * n, w = weight[j];
		for (long i = 0; i < n; i++) row[i] += w * r[i];
	}
}

static void N(scatterRounded)(int64_t *restrict Z, T *restrict r, long n, int32_t *index, double *weight, long count) {
	typedef union { double number; uint64_t bits; } word;
	const word shift = {0x1.8p52};
	for (long j = 0; j < count; j++) {
		uint64_t *row = (uint64_t *)Z + index[j] * n;
		double w = weight[j];
		for (long i = 0; i < n; i++) row[i] += (word){w * r[i] + shift.number}.bits - shift.bits;
	}
}

// A ragged tile repeats its last row, so that every row meets the same instructions.
static void N(multiply)(T *c, long cStride, T *a, long aStride, long rows, T *b, long panels, long depth, _Bool add) {
	for (long panel = 0; panel < panels; panel++)
		for (long top = 0; top < rows; top += TILE_ROWS) {
			V sum[TILE_ROWS][4] = {0}, *column = (V *)b + 4 * panel * depth;
			T *row[TILE_ROWS];
			for (int i = 0; i < TILE_ROWS; i++) row[i] = a + (top + i < rows ? top + i : rows - 1) * aStride;
			for (long t = 0; t < depth; t++)
				for (int i = 0; i < TILE_ROWS; i++)
					for (int v = 0; v < 4; v++) sum[i][v] += row[i][t] * column[4 * t + v];
			for (int i = 0; i < TILE_ROWS; i++)
				if (top + i < rows) {
					V *out = (V *)(c + (top + i) * cStride) + 4 * panel;
					for (int v = 0; add && v < 4; v++) sum[i][v] += out[v];
					for (int v = 0; v < 4; v++) out[v] = sum[i][v];
				}
		}
}

static void N(dots)(T *sums, T *a, long aStride, T *b, long *start, long n) {
	V sum[3][4] = {0};
	long t = 0;
	for (; t + LANES <= n; t += LANES)
		for (int j = 0; j < 4; j++)
			for (int i = 0; i < 3; i++) sum[i][j] += *(V *)(a + i * aStride + t) * *(V *)(b + start[j] + t);
	for (int i = 0; i < 3; i++)
		for (int j = 0; j < 4; j++) sums[4 * i + j] = N(total)(sum[i][j]);
	for (; t < n; t++)
		for (int i = 0; i < 3; i++)
			for (int j = 0; j < 4; j++) sums[4 * i + j] += a[i * aStride + t] * b[start[j] + t];
}

// A leader is, for each lane, the best score so far and the first line that had it. The
// winning line is scored again at the end, which spares the pass a branch for every new best.
typedef struct { V score; M line; } N(leader);

INLINE void N(offer)(N(leader) *top, V score[4], long at) {
	V best = N(larger)(N(larger)(score[0], score[1]), N(larger)(score[2], score[3]));
	M better = best > top->score;
	top->score = N(larger)(best, top->score);
	top->line = (top->line & ~better) | ((WHOLE)at & better);
}

INLINE long N(bestLine)(N(leader) top) {
	T best = top.score[0];
	for (int l = 1; l < LANES; l++) best = top.score[l] > best ? top.score[l] : best;
	M lines = top.line | ((top.score != best) & INT32_MAX);
	WHOLE first = lines[0];
	for (int l = 1; l < LANES; l++) first = lines[l] < first ? lines[l] : first;
	return first;
}

INLINE long N(bestPlace)(V score[4]) {
	N(leader) top = {0};
	for (int v = 0; v < 4; v++) N(offer)(&top, (V[4]){score[v], score[v], score[v], score[v]}, v * LANES);
	for (int l = 0; l < LANES; l++) top.line[l] += l;
	return N(bestLine)(top);
}

INLINE V N(gain)(V c, V distance, V least, T noise, T minPivot) {
	c = N(larger)(c, least);
	return (V)((M)((c * c - noise * noise) / distance) & (distance > minPivot));
}

static long N(choose)(T *c, T *distance, long width, T *base, T *rows, T *weight, long last, T step, T inverse, T noise, T minPivot, _Bool positive) {
	V least = (V){0} + (positive ? 0 : -(T)INFINITY), q[4], score[4];
	N(leader) top = {0};
	for (long at = 0; at < width; at += LINE) {
		V *cs = (V *)(c + at), *distances = (V *)(distance + at);
		if (last >= 0) {
			N(remainder)(q, base + at, rows + at, width, 0, weight, last);
			for (int v = 0; v < 4; v++) {
				V left = cs[v] - step * q[v], apart = distances[v] - q[v] * q[v] * inverse;
				((V *)(rows + last * width + at))[v] = q[v], cs[v] = left, distances[v] = apart;
				score[v] = N(gain)(left, apart, least, noise, minPivot);
			}
		} else {
			for (int v = 0; v < 4; v++) score[v] = N(gain)(cs[v], distances[v] = (V){0} + 1, least, noise, minPivot);
		}
		N(offer)(&top, score, at);
	}
	long at = N(bestLine)(top);
	for (int v = 0; v < 4; v++) score[v] = N(gain)(((V *)(c + at))[v], ((V *)(distance + at))[v], least, noise, minPivot);
	return at + N(bestPlace)(score);
}

INLINE V N(entry)(V offset, V slope, V bound, M signs, T noise, T minGap) {
	M sign = (M)offset & signs;
	return ((V)((M)offset ^ sign) - noise) / N(larger)(bound - (V)((M)slope ^ sign), (V){0} + minGap);
}

static long N(advance)(T *offset, T *slope, T *bound, long width, T *base, T *rows, long stride, T *weight, long s,
		T scale, T offsetStep, T slopeStep, T noise, T minGap, _Bool positive) {
	M signs = positive ? (M){0} : (M)(-(V){0});
	T *row = rows + s * stride;
	V q[4], score[4];
	N(leader) top = {0};
	for (long at = 0; at <= width + s; at += LINE) {
		V *offsets = (V *)(offset + at), *slopes = (V *)(slope + at), moved[4], turned[4];
		N(remainder)(q, (at < width ? base : row) + at, rows + at, stride, 0, weight, s);
		for (int v = 0; v < 4; v++) {
			((V *)(row + at))[v] = q[v] *= scale;
			offsets[v] = moved[v] = offsets[v] - offsetStep * q[v];
			slopes[v] = turned[v] = slopes[v] + slopeStep * q[v];
		}
		if (at < width) {
			for (int v = 0; v < 4; v++) score[v] = N(entry)(moved[v], turned[v], ((V *)(bound + at))[v], signs, noise, minGap);
			N(offer)(&top, score, at);
		}
	}
	long at = N(bestLine)(top);
	for (int v = 0; v < 4; v++) score[v] = N(entry)(((V *)(offset + at))[v], ((V *)(slope + at))[v], ((V *)(bound + at))[v], signs, noise, minGap);
	return at + N(bestPlace)(score);
}

#undef T
#undef WHOLE
#undef N
