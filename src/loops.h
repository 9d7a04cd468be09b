/* The inner loops, compiled once per precision and instruction set.
 *
 * A `void *` points at values of the table's precision. Matrices are row-major.
 * No loop allocates, locks or fails.
 */
#ifndef CKSL_LOOPS_H
#define CKSL_LOOPS_H

#include <stddef.h>
#include <stdint.h>

/* The nearest neighbors found so far for a run of rows, as one max-heap per row. */
typedef struct {
    const void *norms; /* squared length of each row */
    void *worst;       /* no distance above this can enter the heap */
    void *distances;   /* rows x k */
    int32_t *indices;  /* rows x k; NULL if these rows are not looking for neighbors */
    ptrdiff_t first;   /* index of the first row */
} cksl_heaps;

typedef struct {
    /* Add each row, less `origin`, to `sums`, and the absolute value of that to `sizes`. */
    void (*column_sums)(const void *table, ptrdiff_t rows, ptrdiff_t cols, const double *origin,
                        double *sums, double *sizes);

    /* out[i] = |table[i] - center|^2 */
    void (*squared_distances)(const void *table, ptrdiff_t rows, ptrdiff_t cols,
                              const double *center, double *out);

    /* out = (table - center) * factor, clipped to +-limit. Return whether the table is finite. */
    int (*standardize)(const void *table, ptrdiff_t rows, ptrdiff_t cols, const void *center,
                       const void *factor, double limit, void *out);

    /* out[i, c] = table[i] . vectors[c], for k from 2 to 8. BLAS would copy the table first. */
    void (*few_dots)(const void *table, ptrdiff_t rows, ptrdiff_t cols, const void *vectors,
                     ptrdiff_t k, void *out);

    /* Turn dot products into exp(-gamma |a - b|^2), in place. */
    void (*rbf)(void *tile, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t cols,
                const void *row_norms, const void *col_norms, double gamma);

    /* Overwrite each row with its exponentials, scaled to sum to 1. */
    void (*softmax)(void *logits, ptrdiff_t rows, ptrdiff_t cols);

    /* y += S x, where S is symmetric and zero but for `panel`, its first `width` columns, and
     * their mirror image. x and y are height x k; scratch holds 2 k width values. */
    void (*panel_product)(const void *panel, ptrdiff_t stride, ptrdiff_t height, ptrdiff_t width,
                          const void *x, void *y, ptrdiff_t k, void *scratch);

    /* y = a A x + b x + c y on rows [start, stop) of the CSR matrix A. x and y have k columns.
     * A term whose factor is 0 is not read. */
    void (*sparse_product)(const int64_t *indptr, const int32_t *indices, const void *data,
                           ptrdiff_t start, ptrdiff_t stop, const void *x, void *y, ptrdiff_t k,
                           double a, double b, double c);

    /* One step of conjugate gradients along p, given its `image` and |r|^2 as `square`. Update x,
     * r and p, of n values each, and return the new |r|^2, or -1 if no step is possible. */
    double (*descend)(void *x, void *r, void *p, const void *image, ptrdiff_t n, double square);

    /* Offer a tile of dot products to the heaps of its rows and of its columns. If both are the
     * same rows, only the part below the diagonal is read. */
    void (*select)(const void *tile, ptrdiff_t rows, ptrdiff_t cols, const cksl_heaps *of_rows,
                   const cksl_heaps *of_cols, ptrdiff_t k);

    /* out[i, j] = |queries[i] - points[picks[i, j]]|^2 */
    void (*distances)(const void *queries, const void *points, ptrdiff_t p, const int32_t *picks,
                      ptrdiff_t rows, ptrdiff_t k, void *out);
} cksl_loops;

enum { CKSL_BASELINE, CKSL_AVX2, CKSL_AVX512 };

/* The highest level that this build has and this processor runs. */
int cksl_best_level(void);

const cksl_loops *cksl_table(int level, int is_double);

#endif
