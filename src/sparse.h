/* A CSR matrix times a dense one: y = a A x + b x + c y. */
#include "simd.h"

/* The rows of a larger dense matrix come from main memory, so they are asked for ahead of time. */
enum { CACHED_BYTES = 1 << 24, LOOKAHEAD = 2 };
enum { MOST_VECTORS = 4, ROWS_AT_ONCE = 32 };

typedef struct {
    const int64_t *indptr;
    const int32_t *indices;
    const real *data;
    ptrdiff_t k; /* the length of a row of x or y */
    real a, b, c;
    int uncached;
} sparse_job;

/* Some rows of the result, in `width` columns from those at x and y on.
 *
 * A row takes `vectors` registers, with `used` lanes in each. The last register overlaps the one
 * before it as far as need be, since that is quicker than using only a part of it. */
INLINE void sparse_rows(const int vectors, const ptrdiff_t used, ptrdiff_t width, sparse_job job,
                        ptrdiff_t start, ptrdiff_t stop, const real *x, real *y)
{
#define AT(row) ((row) * job.k + (v && v + 1 == vectors ? width - used : v * used))
#define TERM(e) job.data[e] * load_first(x + AT(job.indices[e]), used)
    for (ptrdiff_t i = start; i < stop; i++) {
        if (job.uncached && i + LOOKAHEAD < stop)
            for (int64_t e = job.indptr[i + LOOKAHEAD]; e < job.indptr[i + LOOKAHEAD + 1]; e++) {
                PREFETCH(x + job.indices[e] * job.k);
                PREFETCH(x + job.indices[e] * job.k + width - 1);
            }
        vec even[MOST_VECTORS] = {0}, odd[MOST_VECTORS] = {0}; /* one sum would wait on itself */
        int64_t e = job.indptr[i];
        for (; e + 1 < job.indptr[i + 1]; e += 2)
            for (int v = 0; v < vectors; v++) {
                even[v] += TERM(e);
                odd[v] += TERM(e + 1);
            }
        if (e < job.indptr[i + 1])
            for (int v = 0; v < vectors; v++)
                even[v] += TERM(e);
        for (int v = 0; v < vectors; v++) {
            even[v] = job.a * (even[v] + odd[v]);
            if (job.b != 0)
                even[v] += job.b * load_first(x + AT(i), used);
            if (job.c != 0)
                even[v] += job.c * load_first(y + AT(i), used);
        }
        for (int v = 0; v < vectors; v++)
            store_first(y + AT(i), even[v], used);
    }
#undef TERM
#undef AT
}

/* Pick the registers for a width. Each case is compiled with its own constants. */
static void sparse_columns(ptrdiff_t width, const sparse_job *job, ptrdiff_t start, ptrdiff_t stop,
                           const real *x, real *y)
{
#define ROWS(vectors, used) sparse_rows(vectors, used, width, *job, start, stop, x, y)
    if (width > 3 * LANES)
        ROWS(4, LANES);
    else if (width > 2 * LANES)
        ROWS(3, LANES);
    else if (width > LANES)
        ROWS(2, LANES);
    else if (width == LANES)
        ROWS(1, LANES);
    else if (VECTOR_BYTES == 64) /* whose masks cost nothing */
        ROWS(1, width);
    else if (width > 4)
        ROWS(2, least(4, LANES));
    else if (width == 4)
        ROWS(1, least(4, LANES));
    else if (width == 3)
        ROWS(2, least(2, LANES));
    else
        ROWS(1, least(2, LANES));
#undef ROWS
}

/* The dot product of a sparse row with a single vector, which would waste a whole register. */
INLINE real sparse_dot(const int32_t *indices, const real *data, ptrdiff_t count, const real *x)
{
    real even = 0, odd = 0;
    for (ptrdiff_t e = 0; e + 1 < count; e += 2) {
        even += data[e] * x[indices[e]];
        odd += data[e + 1] * x[indices[e + 1]];
    }
    return even + odd + (count % 2 ? data[count - 1] * x[indices[count - 1]] : 0);
}

static void sparse_product(const int64_t *indptr, const int32_t *indices, const void *data,
                           ptrdiff_t start, ptrdiff_t stop, const void *x_, ptrdiff_t height,
                           void *y_, ptrdiff_t k, double a, double b, double c)
{
    const real *x = x_;
    real *y = y_;
    const int uncached = height * k * (ptrdiff_t)sizeof(real) > CACHED_BYTES;
    const sparse_job job = {indptr, indices, data, k, (real)a, (real)b, (real)c, uncached};
    const ptrdiff_t widest = MOST_VECTORS * LANES;
    if (k == 1)
        for (ptrdiff_t i = start; i < stop; i++) {
            const real dot = sparse_dot(indices + indptr[i], job.data + indptr[i],
                                        indptr[i + 1] - indptr[i], x);
            y[i] = job.a * dot + (b ? job.b * x[i] : 0) + (c ? job.c * y[i] : 0);
        }
    else
        for (ptrdiff_t i = start; i < stop; i += ROWS_AT_ONCE)
            for (ptrdiff_t j = 0, width; j < k; j += width) {
                width = k - j == widest + 1 ? widest - LANES : least(k - j, widest);
                sparse_columns(width, &job, i, least(i + ROWS_AT_ONCE, stop), x + j, y + j);
            }
}
