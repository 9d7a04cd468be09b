/* The loops that loops.h describes. The build sets BITS (32 or 64), TABLE and the target flags. */
#include <math.h>

#include "loops.h"
#include "simd.h"

/* ---- Exponentials ---- */

#if BITS == 64
typedef uint64_t word;
enum { MANTISSA = 52, BIAS = 1023, DEGREE = 13, FLOOR = -690 };
#else
typedef uint32_t word;
enum { MANTISSA = 23, BIAS = 127, DEGREE = 7, FLOOR = -80 };
#endif

/* exp(x) for x <= 0, as 2^m exp(r) with |r| <= ln(2)/2, where the Taylor series reaches full
 * precision at DEGREE. Below FLOOR the result is 0, so that no product meets a subnormal.
 * There is no branch and no call, so the compiler vectorizes the loop around it. */
INLINE real exp_of_negative(real x)
{
    static const double inverse_factorial[] = {
        1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
        1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
    const real ln2_head = (real)0.693359375, ln2_tail = (real)-2.1219444005469058277e-4;
    const real rounder = (real)((word)3 << (MANTISSA - 1)); /* adding it leaves an integer */

    real clamped = x > FLOOR ? x : FLOOR;
    real shifted = clamped * (real)1.4426950408889634074 + rounder;
    real m = shifted - rounder;
    real r = clamped - m * ln2_head - m * ln2_tail;
    real series = (real)inverse_factorial[DEGREE];
    for (int i = DEGREE - 1; i >= 0; i--)
        series = series * r + (real)inverse_factorial[i];

    word bits;
    real power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + BIAS) << MANTISSA;
    memcpy(&power, &bits, sizeof bits);
    return x > FLOOR ? series * power : 0;
}

static void rbf(void *tile, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t cols, const void *row_norms,
                const void *col_norms, double gamma)
{
    const real *restrict b = col_norms;
    const real factor = (real)gamma;
    for (ptrdiff_t i = 0; i < rows; i++) {
        real *restrict row = (real *)tile + i * stride;
        const real a = ((const real *)row_norms)[i];
        for (ptrdiff_t j = 0; j < cols; j++) {
            real exponent = factor * (2 * row[j] - (a + b[j]));
            row[j] = exp_of_negative(exponent > 0 ? 0 : exponent);
        }
    }
}

static void softmax(void *logits, ptrdiff_t rows, ptrdiff_t cols)
{
    real *const first = logits, *const end = first + rows * cols;
    for (real *row = first; row < end; row += cols) {
        real top = row[0];
        for (ptrdiff_t j = 1; j < cols; j++)
            top = row[j] > top ? row[j] : top;
        for (ptrdiff_t j = 0; j < cols; j++)
            row[j] = row[j] - top > FLOOR + 1 ? row[j] - top : FLOOR + 1; /* nothing is ruled out */
    }
    for (ptrdiff_t e = 0; e < rows * cols; e++) /* rows are short, so this runs across them */
        first[e] = exp_of_negative(first[e]);
    for (real *row = first; row < end; row += cols) {
        real total = 0;
        for (ptrdiff_t j = 0; j < cols; j++)
            total += row[j];
        for (ptrdiff_t j = 0; j < cols; j++)
            row[j] /= total;
    }
}

/* ---- Product with one panel of a symmetric matrix ----
 *
 * Each entry is loaded once and used twice, for its row and for its mirror image. A patch of
 * PATCH_ROWS rows meets PATCH_VECTORS vectors at a time, with its sums in registers. */

enum { PATCH_ROWS = 4, PATCH_VECTORS = VECTOR_BYTES == 32 ? 2 : 4, ROWS_AHEAD = 8 };

typedef struct {
    ptrdiff_t stride, width, k;
    const real *x_top; /* the first `width` rows of x, transposed */
    real *y_top;       /* what the mirror image adds to those rows of y, transposed */
} panel_view;

INLINE void patch(const int rows, const int vectors, const panel_view p, ptrdiff_t first,
                  const real *w, const real *x, real *y, real mirror, const real *next)
{
    vec sums[PATCH_ROWS][PATCH_VECTORS];
    real weights[PATCH_ROWS][PATCH_VECTORS];
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < vectors; c++) {
            sums[r][c] = splat(0);
            weights[r][c] = mirror * x[r * p.k + first + c];
        }

    const real *x_top = p.x_top + first * p.width;
    real *y_top = p.y_top + first * p.width;
    ptrdiff_t j = 0;
    for (; j + LANES <= p.width; j += LANES) {
        vec entries[PATCH_ROWS];
        PREFETCH(next + j);
        PREFETCH(next + (rows > 1) * p.stride + j);
        for (int r = 0; r < rows; r++)
            entries[r] = load(w + r * p.stride + j);
        for (int c = 0; c < vectors; c++) {
            vec in = load(x_top + c * p.width + j), out = load(y_top + c * p.width + j);
            for (int r = 0; r < rows; r++) {
                sums[r][c] += entries[r] * in;
                out += entries[r] * weights[r][c];
            }
            store(y_top + c * p.width + j, out);
        }
    }
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < vectors; c++)
            y[r * p.k + first + c] += sum(sums[r][c]);

    for (; j < p.width; j++)
        for (int r = 0; r < rows; r++)
            for (int c = 0; c < vectors; c++) {
                y[r * p.k + first + c] += w[r * p.stride + j] * x_top[c * p.width + j];
                y_top[c * p.width + j] += w[r * p.stride + j] * weights[r][c];
            }
}

/* A few rows against every vector. Successive patches prefetch alternate halves of `next`. */
INLINE void strip(const int rows, const panel_view p, const real *w, const real *x, real *y,
                  real mirror, const real *next)
{
    const real *halves[2] = {next, next + (rows > 1) * 2 * p.stride};
    ptrdiff_t c = 0, turn = 0;
    for (; c + PATCH_VECTORS <= p.k; c += PATCH_VECTORS)
        patch(rows, PATCH_VECTORS, p, c, w, x, y, mirror, halves[turn++ & 1]);
    for (; c + 2 <= p.k; c += 2)
        patch(rows, 2, p, c, w, x, y, mirror, halves[turn++ & 1]);
    if (c < p.k)
        patch(rows, 1, p, c, w, x, y, mirror, halves[turn & 1]);
}

static void panel_product(const void *panel, ptrdiff_t stride, ptrdiff_t height, ptrdiff_t width,
                          const void *x_, void *y_, ptrdiff_t k, void *scratch)
{
    const real *w = panel, *x = x_;
    real *y = y_, *x_top = scratch, *y_top = x_top + k * width;
    for (ptrdiff_t c = 0; c < k; c++)
        for (ptrdiff_t j = 0; j < width; j++) {
            x_top[c * width + j] = x[j * k + c];
            y_top[c * width + j] = 0;
        }

    const panel_view p = {stride, width, k, x_top, y_top};
    for (ptrdiff_t i = 0; i < height;) {
        const real mirror = i >= width; /* the square at the top is its own mirror image */
        if (i + PATCH_ROWS <= (i < width ? width : height)) {
            const real *next = w + least(i + ROWS_AHEAD, height - PATCH_ROWS) * stride;
            strip(PATCH_ROWS, p, w + i * stride, x + i * k, y + i * k, mirror, next);
            i += PATCH_ROWS;
        } else {
            strip(1, p, w + i * stride, x + i * k, y + i * k, mirror, w + i * stride);
            i += 1;
        }
    }

    for (ptrdiff_t j = 0; j < width; j++)
        for (ptrdiff_t c = 0; c < k; c++)
            y[j * k + c] += y_top[c * width + j];
}

/* ---- Sparse times dense ---- */

/* `vectors` registers of one row of the result, the last of them `tail` lanes wide. */
INLINE void sparse_row(const int vectors, ptrdiff_t tail, const int32_t *indices, const real *data,
                       ptrdiff_t count, const real *x, ptrdiff_t k, const real *own, real *y,
                       real a, real b, real c)
{
    vec sums[4] = {0};
    for (ptrdiff_t e = 0; e < count; e++)
        for (int v = 0; v < vectors; v++)
            sums[v] += data[e] * load_first(x + indices[e] * k + v * LANES,
                                            v + 1 < vectors ? LANES : tail);
    for (int v = 0; v < vectors; v++) {
        const ptrdiff_t used = v + 1 < vectors ? LANES : tail;
        vec result = a * sums[v];
        if (b != 0)
            result += b * load_first(own + v * LANES, used);
        if (c != 0)
            result += c * load_first(y + v * LANES, used);
        store_first(y + v * LANES, result, used);
    }
}

static void sparse_product(const int64_t *indptr, const int32_t *indices, const void *data,
                           ptrdiff_t start, ptrdiff_t stop, const void *x_, void *y_, ptrdiff_t k,
                           double a, double b, double c)
{
    const real *x = x_;
    real *y = y_;
#define ROW(vectors, tail)                                                                        \
    sparse_row(vectors, tail, indices + indptr[i], (const real *)data + indptr[i],                \
               indptr[i + 1] - indptr[i], x + j, k, b ? x + i * k + j : x, y + i * k + j,         \
               (real)a, (real)b, (real)c)
    for (ptrdiff_t i = start; i < stop; i++)
        for (ptrdiff_t j = 0; j < k; j += 4 * LANES) {
            const ptrdiff_t left = k - j;
            if (left >= 4 * LANES)
                ROW(4, LANES);
            else if (left > 3 * LANES)
                ROW(4, left - 3 * LANES);
            else if (left > 2 * LANES)
                ROW(3, left - 2 * LANES);
            else if (left > LANES)
                ROW(2, left - LANES);
            else
                ROW(1, left);
        }
#undef ROW
}

/* ---- Nearest neighbors ---- */

/* Ties go to the lower index, so the result does not depend on the order of the tiles. */
INLINE int farther(real a, int32_t a_index, real b, int32_t b_index)
{
    return (a > b) | ((a == b) & (a_index > b_index));
}

/* Counts and pixels give many equal distances, which rounding would rank at random. In float64
 * they are equal again once their last bits are dropped. float32 has no bits to spare. */
enum { DROPPED_BITS = BITS == 64 ? 20 : 0 };

INLINE real with_dropped_bits(real value, word last_bits)
{
    const word mask = ((word)1 << DROPPED_BITS) - 1;
    word bits;
    memcpy(&bits, &value, sizeof bits);
    bits = ((bits + mask / 2) & ~mask) | (last_bits & mask);
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static void offer(const cksl_heaps *heaps, ptrdiff_t row, ptrdiff_t k, real distance, int32_t index)
{
    real *distances = (real *)heaps->distances + row * k;
    int32_t *indices = heaps->indices + row * k;
    distance = with_dropped_bits(distance > 0 ? distance : 0, 0);
    if (!farther(distances[0], indices[0], distance, index))
        return;
    ptrdiff_t hole = 0;
    for (ptrdiff_t child = 1; child < k; child = 2 * hole + 1) {
        if (child + 1 < k)
            child += farther(distances[child + 1], indices[child + 1], distances[child],
                             indices[child]);
        if (!farther(distances[child], indices[child], distance, index))
            break;
        distances[hole] = distances[child];
        indices[hole] = indices[child];
        hole = child;
    }
    distances[hole] = distance;
    indices[hole] = index;
    if (distances[0] < INFINITY)
        ((real *)heaps->worst)[row] = with_dropped_bits(distances[0], ~(word)0);
}

static void select_nearest(const void *tile, ptrdiff_t rows, ptrdiff_t cols,
                           const cksl_heaps *of_rows, const cksl_heaps *of_cols, ptrdiff_t k)
{
    const real *row_norms = of_rows->norms, *col_norms = of_cols->norms;
    const real *row_worst = of_rows->worst, *col_worst = of_cols->worst;
    const int mutual = of_cols->indices != NULL, diagonal = of_cols->indices == of_rows->indices;
    for (ptrdiff_t i = 0; i < rows; i++) {
        const real *dots = (const real *)tile + i * cols;
        const ptrdiff_t stop = diagonal ? i : cols;
        for (ptrdiff_t j = 0; j < stop; j += LANES) {
            const ptrdiff_t used = least(LANES, stop - j);
            const lanes d = {(row_norms[i] + load_first(col_norms + j, used)) -
                             2 * load_first(dots + j, used)};
            const unsigned valid = (1u << used) - 1;
            unsigned hits = at_most(d.whole, splat(row_worst[i])) & valid;
            for (; hits; hits &= hits - 1) {
                const int l = lowest_bit(hits);
                offer(of_rows, i, k, d.lane[l], (int32_t)(of_cols->first + j + l));
            }
            hits = mutual ? at_most(d.whole, load_first(col_worst + j, used)) & valid : 0;
            for (; hits; hits &= hits - 1) {
                const int l = lowest_bit(hits);
                offer(of_cols, j + l, k, d.lane[l], (int32_t)(of_rows->first + i));
            }
        }
    }
}

static void distances(const void *queries, const void *points, ptrdiff_t p, const int32_t *picks,
                      ptrdiff_t rows, ptrdiff_t k, void *out)
{
    for (ptrdiff_t e = 0; e < rows * k; e++) {
        const real *a = (const real *)queries + e / k * p, *b = (const real *)points + picks[e] * p;
        const real *next = (const real *)points + picks[least(e + 2, rows * k - 1)] * p;
        vec total = splat(0);
        for (ptrdiff_t j = 0; j < p; j += LANES) {
            const ptrdiff_t used = least(LANES, p - j);
            const vec difference = load_first(a + j, used) - load_first(b + j, used);
            PREFETCH(next + j);
            total += difference * difference;
        }
        ((real *)out)[e] = sum(total);
    }
}

const cksl_loops TABLE = {rbf, softmax, panel_product, sparse_product, select_nearest, distances};
