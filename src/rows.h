/* Single passes over a dense table: measuring it, putting it in a frame, and scoring it. */
#include "simd.h"

enum { STRIP = 1024 }; /* columns whose sums stay in L1 while the rows go by */

static void column_sums(const void *table, ptrdiff_t rows, ptrdiff_t cols,
                        const double *restrict origin, double *restrict sums,
                        double *restrict sizes)
{
    for (ptrdiff_t first = 0; first < cols; first += STRIP)
        for (ptrdiff_t i = 0; i < rows; i++) {
            const real *row = (const real *)table + i * cols;
            for (ptrdiff_t j = first; j < least(first + STRIP, cols); j++) {
                sums[j] += row[j] - origin[j];
                sizes[j] += fabs(row[j] - origin[j]);
            }
        }
}

static void squared_distances(const void *table, ptrdiff_t rows, ptrdiff_t cols,
                              const double *center, double *out)
{
    enum { SUMS = 16 }; /* independent, so that the compiler keeps them in vector registers */
    for (ptrdiff_t i = 0; i < rows; i++) {
        const real *row = (const real *)table + i * cols;
        double total = 0;
        if (cols >= SUMS) {
            double sums[SUMS] = {0};
            for (ptrdiff_t j = 0; j + SUMS <= cols; j += SUMS)
                for (int l = 0; l < SUMS; l++)
                    sums[l] += (row[j + l] - center[j + l]) * (row[j + l] - center[j + l]);
            for (int l = 0; l < SUMS; l++)
                total += sums[l];
        }
        for (ptrdiff_t j = cols - cols % SUMS; j < cols; j++)
            total += (row[j] - center[j]) * (row[j] - center[j]);
        out[i] = total;
    }
}

static int standardize(const void *table, ptrdiff_t rows, ptrdiff_t cols, const void *center_,
                       const void *factor_, double limit_, void *out)
{
    const real *restrict center = center_, *restrict factor = factor_, limit = (real)limit_;
    word nonfinite = 0;
    for (ptrdiff_t i = 0; i < rows; i++) {
        const real *row = (const real *)table + i * cols;
        real *result = (real *)out + i * cols;
        for (ptrdiff_t j = 0; j < cols; j++) {
            const real z = (row[j] - center[j]) * factor[j], below = z < limit ? z : limit;
            nonfinite |= row[j] - row[j] != 0;
            result[j] = below > -limit ? below : -limit;
        }
    }
    return !nonfinite;
}

INLINE void dots_with(const int k, const real *row, ptrdiff_t cols, const real *vectors, real *out)
{
    vec sums[8] = {0};
    for (ptrdiff_t j = 0; j + LANES <= cols; j += LANES)
        for (int c = 0; c < k; c++)
            sums[c] += load(row + j) * load(vectors + c * cols + j);
    const ptrdiff_t left = cols % LANES, j = cols - left;
    const vec last = load_first(row + j, left);
    for (int c = 0; c < k; c++)
        out[c] = sum(sums[c] + last * load_first(vectors + c * cols + j, left));
}

static void few_dots(const void *table, ptrdiff_t rows, ptrdiff_t cols, const void *vectors,
                     ptrdiff_t k, void *out)
{
#define DOTS(count)                                                                               \
    if (k == count)                                                                               \
        for (ptrdiff_t i = 0; i < rows; i++)                                                      \
            dots_with(count, (const real *)table + i * cols, cols, vectors, (real *)out + i * count)
    DOTS(2); DOTS(3); DOTS(4); DOTS(5); DOTS(6); DOTS(7); DOTS(8);
#undef DOTS
}
