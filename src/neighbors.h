/* Heaps of nearest neighbors, and the distances to chosen points. */
#include "loops.h"
#include "simd.h"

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
