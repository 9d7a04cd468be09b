/* Weighted city-block distances. No matrix product gives them, so BLAS cannot help. */
#include "simd.h"

static void manhattan(const void *table, const void *weights, ptrdiff_t weights_stride,
                      ptrdiff_t rows, ptrdiff_t p, const void *centers, ptrdiff_t count, void *out)
{
    for (ptrdiff_t i = 0; i < rows; i++) {
        real *restrict sums = (real *)out + i * count;
        memset(sums, 0, count * sizeof(real));
        for (ptrdiff_t j = 0; j < p; j++) {
            const real value = ((const real *)table)[i * p + j];
            const real weight = ((const real *)weights)[i * weights_stride + j];
            const real *restrict column = (const real *)centers + j * count;
            if (weight != 0)
                for (ptrdiff_t c = 0; c < count; c++)
                    sums[c] += weight * (real)fabs(value - column[c]);
        }
    }
}
