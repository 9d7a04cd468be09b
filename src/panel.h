/* The product with one panel of a symmetric matrix.
 *
 * Each entry is loaded once and used twice, for its row and for its mirror image. A patch of
 * PATCH_ROWS rows meets PATCH_VECTORS vectors at a time, with its sums in registers. */
#include "simd.h"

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
