/* The inner loops, compiled once per precision and instruction set.
 *
 * A `void *` points at values of the table's precision. Matrices are row-major.
 * No loop allocates, locks or fails.
 */
#ifndef CKSL_LOOPS_H
#define CKSL_LOOPS_H

#include <stddef.h>
#include <stdint.h>

/* The nearest points found so far for each query, as k rising keys. A key is the bits of a squared
 * distance in float64, with the point's index in place of the last ones. */
typedef struct {
    int64_t *keys;
    void *worst; /* for each query, a distance above which no point can enter */
    ptrdiff_t k;
    int64_t index_mask;
} cksl_nearest;

enum { CKSL_BLOCK = 32 };

/* Points in blocks of p x CKSL_BLOCK, so that a register holds one coordinate of several points.
 * Cell c has the blocks from starts[c] to starts[c + 1], the last filled up with infinities. */
typedef struct {
    const void *blocks;
    const int32_t *indices; /* of the point in each place */
    const int64_t *starts;
    ptrdiff_t p;
} cksl_cells;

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

    /* Overwrite values, whose squares must be finite, with their asinh. */
    void (*arcsinh)(void *values, ptrdiff_t count);

    /* out[i, c] = exp(-sum over j of weights[i, j] |table[i, j] - centers[j, c]|). With a stride
     * of 0, all rows share one row of weights. */
    void (*laplace)(const void *table, const void *weights, ptrdiff_t weights_stride,
                    ptrdiff_t rows, ptrdiff_t p, const void *centers, ptrdiff_t count, void *out);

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
                           ptrdiff_t start, ptrdiff_t stop, const void *x, ptrdiff_t height,
                           void *y, ptrdiff_t k, double a, double b, double c);

    /* y -= a (u v' + v u') x, where u and v are the rows of `uv`, and x and y are n x k. */
    void (*subtract_rank_two)(const void *uv, const void *x, void *y, ptrdiff_t n, ptrdiff_t k,
                              double a);

    /* One step of Lanczos from the unit vector q, given image = A q - beta previous. Overwrite
     * that with the next unit vector, set *alpha, and return the next beta. */
    double (*orthonormalize)(void *image, const void *q, ptrdiff_t n, double *alpha);

    /* One step of conjugate gradients along p, given its `image` and |r|^2 as `square`. Update x,
     * r and p, of n values each, and return the new |r|^2, or -1 if no step is possible. */
    double (*descend)(void *x, void *r, void *p, const void *image, ptrdiff_t n, double square);

    /* means[c] = sum over i of weights[i] odds[c, i] / (factors . odds[:, i]), where odds is k x n:
     * one step of Sinkhorn's iteration. scratch holds n values. */
    void (*class_means)(const void *odds, const void *weights, const void *factors, ptrdiff_t k,
                        ptrdiff_t n, void *scratch, void *means);

    /* Offer a tile of dot products, which starts at (row, col), to the lists of its rows, and if
     * `mutual` of its columns too. A mutual tile on the diagonal is read only below it. */
    void (*select)(const void *tile, ptrdiff_t row, ptrdiff_t rows, ptrdiff_t col, ptrdiff_t cols,
                   const void *row_norms, const void *col_norms, int mutual,
                   const cksl_nearest *nearest);

    /* Offer the points of one cell to the lists of the queries in `picks`. */
    void (*scan_cell)(const cksl_cells *cells, ptrdiff_t cell, const void *queries,
                      const int32_t *picks, ptrdiff_t count, const cksl_nearest *nearest);

    /* Append each query i to visitors[c], a row of `count` places, for every cell c but its home h
     * with |query - center c|^2 <= min(a + b gaps[h, c], most), where limits[i] is (a, b, most).
     * `centers` is a single cell, and `gaps` has a column for each of its places. */
    void (*choose_cells)(const cksl_cells *centers, const void *gaps, const void *queries,
                         ptrdiff_t count, const int32_t *homes, const void *limits,
                         int32_t *visitors, int32_t *visits);

    /* out[i, j] = |queries[i] - points[picks[i, j]]|^2 */
    void (*distances)(const void *queries, const void *points, ptrdiff_t p, const int32_t *picks,
                      ptrdiff_t rows, ptrdiff_t k, void *out);
} cksl_loops;

enum { CKSL_BASELINE, CKSL_AVX2, CKSL_AVX512 };

/* The highest level that this build has and this processor runs. */
int cksl_best_level(void);

const cksl_loops *cksl_table(int level, int is_double);

#endif
