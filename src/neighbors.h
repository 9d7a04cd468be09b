/* Lists of nearest neighbors, and the distances to chosen points. */
#ifndef CKSL_NEIGHBORS_H
#define CKSL_NEIGHBORS_H

#include "loops.h"
#include "simd.h"

/* Counts and pixels give many equal distances, which rounding would rank at random. They are equal
 * again once a key has dropped their last bits, and then go to the lower index. So the result does
 * not depend on the order in which the points are offered. */
INLINE void offer(const cksl_nearest *nearest, ptrdiff_t query, real square, int32_t index)
{
    const ptrdiff_t k = nearest->k;
    const int64_t mask = nearest->index_mask;
    int64_t *keys = nearest->keys + query * k, key;
    double value = square > 0 ? square : 0;
    memcpy(&key, &value, sizeof key);
    key = ((key + mask / 2) & ~mask) | index;

    /* An insertion without branches, which would be mispredicted: each place takes the median of
     * its own key, the one before it and the new one. */
    ptrdiff_t i = 0;
    int64_t before = 0;
#if VECTOR_BYTES == 64
    const __m512i offered = _mm512_set1_epi64(key);
    for (__m512i last = _mm512_setzero_si512(); i < k; i += 8) {
        const __mmask8 used = (__mmask8)((1u << least(8, k - i)) - 1);
        const __m512i own = _mm512_maskz_loadu_epi64(used, keys + i);
        const __m512i larger = _mm512_max_epi64(_mm512_alignr_epi64(own, last, 7), offered);
        _mm512_mask_storeu_epi64(keys + i, used, _mm512_min_epi64(own, larger));
        last = own;
    }
#elif VECTOR_BYTES == 32
    const __m256i offered = _mm256_set1_epi64x(key);
    for (; i + 4 <= k; i += 4) {
        const __m256i own = _mm256_loadu_si256((const __m256i *)(keys + i));
        const __m256i shifted = _mm256_blend_epi32(
            _mm256_permute4x64_epi64(own, _MM_SHUFFLE(2, 1, 0, 0)), _mm256_set1_epi64x(before), 3);
        const __m256i larger =
            _mm256_blendv_epi8(offered, shifted, _mm256_cmpgt_epi64(shifted, offered));
        before = keys[i + 3];
        _mm256_storeu_si256((__m256i *)(keys + i),
                            _mm256_blendv_epi8(own, larger, _mm256_cmpgt_epi64(own, larger)));
    }
#endif
    for (; i < k; i++) {
        const int64_t own = keys[i], larger = before > key ? before : key;
        keys[i] = own < larger ? own : larger;
        before = own;
    }

    key = keys[k - 1] | mask;
    memcpy(&value, &key, sizeof value);
    ((real *)nearest->worst)[query] = (real)value;
}

static void select_nearest(const void *tile, ptrdiff_t row, ptrdiff_t rows, ptrdiff_t col,
                           ptrdiff_t cols, const void *row_norms_, const void *col_norms_,
                           int mutual, const cksl_nearest *nearest)
{
    const real *row_norms = row_norms_, *col_norms = col_norms_, *worst = nearest->worst;
    for (ptrdiff_t i = row; i < row + rows; i++) {
        const real *dots = (const real *)tile + (i - row) * cols;
        const ptrdiff_t stop = mutual && row == col ? i : col + cols;
        for (ptrdiff_t j = col; j < stop; j += LANES) {
            const ptrdiff_t used = least(LANES, stop - j);
            const lanes d = {(row_norms[i] + load_first(col_norms + j, used)) -
                             2 * load_first(dots + (j - col), used)};
            const unsigned valid = (1u << used) - 1;
            unsigned hits = at_most(d.whole, splat(worst[i])) & valid;
            for (; hits; hits &= hits - 1) {
                const int l = lowest_bit(hits);
                offer(nearest, i, d.lane[l], (int32_t)(j + l));
            }
            hits = mutual ? at_most(d.whole, load_first(worst + j, used)) & valid : 0;
            for (; hits; hits &= hits - 1) {
                const int l = lowest_bit(hits);
                offer(nearest, j + l, d.lane[l], (int32_t)i);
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

#endif
