/* A CSR matrix times a dense one. */
#include "simd.h"

/* The rows of a larger dense matrix come from main memory, so they are asked for ahead of time. */
enum { CACHED_BYTES = 1 << 24, LOOKAHEAD = 2 };

/* `vectors` registers of one row of the result, the last of them `tail` lanes wide. */
INLINE void sparse_row(const int vectors, ptrdiff_t tail, const int32_t *indices, const real *data,
                       ptrdiff_t count, const real *x, ptrdiff_t k, const real *own, real *y,
                       real a, real b, real c)
{
#define TERM(e) data[e] * load_first(x + indices[e] * k + v * LANES, v + 1 < vectors ? LANES : tail)
    vec even[4] = {0}, odd[4] = {0}; /* one sum would wait on each multiply-add */
    for (ptrdiff_t e = 0; e + 1 < count; e += 2)
        for (int v = 0; v < vectors; v++) {
            even[v] += TERM(e);
            odd[v] += TERM(e + 1);
        }
    if (count % 2)
        for (int v = 0; v < vectors; v++)
            even[v] += TERM(count - 1);
#undef TERM
    for (int v = 0; v < vectors; v++) {
        const ptrdiff_t used = v + 1 < vectors ? LANES : tail;
        vec result = a * (even[v] + odd[v]);
        if (b != 0)
            result += b * load_first(own + v * LANES, used);
        if (c != 0)
            result += c * load_first(y + v * LANES, used);
        store_first(y + v * LANES, result, used);
    }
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
    if (k == 1) {
        for (ptrdiff_t i = start; i < stop; i++) {
            const real dot = sparse_dot(indices + indptr[i], (const real *)data + indptr[i],
                                        indptr[i + 1] - indptr[i], x);
            y[i] = (real)a * dot + (b ? (real)b * x[i] : 0) + (c ? (real)c * y[i] : 0);
        }
        return;
    }
#define ROW(vectors, tail)                                                                        \
    sparse_row(vectors, tail, indices + indptr[i], (const real *)data + indptr[i],                \
               indptr[i + 1] - indptr[i], x + j, k, b ? x + i * k + j : x, y + i * k + j,         \
               (real)a, (real)b, (real)c)
    const int uncached = height * k * (ptrdiff_t)sizeof(real) > CACHED_BYTES;
    for (ptrdiff_t i = start; i < stop; i++) {
        if (uncached && i + LOOKAHEAD < stop)
            for (int64_t e = indptr[i + LOOKAHEAD]; e < indptr[i + LOOKAHEAD + 1]; e++) {
                PREFETCH(x + indices[e] * k);
                PREFETCH(x + indices[e] * k + k - 1);
            }
        for (ptrdiff_t j = 0; j < k; j += 4 * LANES) {
            const ptrdiff_t left = k - j;
            if (left >= 4 * LANES)
                ROW(4, LANES);
            else if (left > 3 * LANES)
                ROW(4, left - 3 * LANES);
            else if (left == 2 * LANES)
                ROW(2, LANES);
            else if (left > 2 * LANES)
                ROW(3, left - 2 * LANES);
            else if (left > LANES)
                ROW(2, left - LANES);
            else
                ROW(1, left);
        }
    }
#undef ROW
}
