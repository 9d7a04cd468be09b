/* The vector arithmetic of the iterations, in fewer passes than BLAS would take. */
#include "simd.h"

enum { RUN = 1024 }; /* values that stay in L1 */

/* a . b. Runs are added up in float64, so that a long float32 sum keeps its digits. */
INLINE double dot(const real *a, const real *b, ptrdiff_t n)
{
    double total = 0;
    for (ptrdiff_t i = 0; i < n;) {
        vec even = splat(0), odd = splat(0);
        const ptrdiff_t stop = least(i + RUN, n);
        for (; i + 2 * LANES <= stop; i += 2 * LANES) {
            even += load(a + i) * load(b + i);
            odd += load(a + i + LANES) * load(b + i + LANES);
        }
        total += sum(even + odd);
        for (; i < stop; i++)
            total += a[i] * b[i];
    }
    return total;
}

static double descend(void *x_, void *r_, void *p_, const void *image_, ptrdiff_t n, double square)
{
    real *x = x_, *r = r_, *p = p_;
    const real *image = image_;
    const double curvature = dot(p, image, n);
    if (curvature == 0)
        return -1;

    const real step = (real)(square / curvature);
    double next = 0;
    for (ptrdiff_t first = 0; first < n; first += RUN) {
        const ptrdiff_t count = least(RUN, n - first);
        for (ptrdiff_t i = first; i < first + count; i++)
            r[i] -= step * image[i];
        next += dot(r + first, r + first, count);
    }

    const real memory = (real)(next / square);
    for (ptrdiff_t i = 0; i < n; i++) {
        x[i] += step * p[i];
        p[i] = r[i] + memory * p[i];
    }
    return next;
}

static double orthonormalize(void *image_, const void *q_, ptrdiff_t n, double *alpha)
{
    real *image = image_;
    const real *q = q_, along = (real)(*alpha = dot(q, image, n));
    double square = 0; /* the square of a small float32 would underflow */
    enum { SUMS = 16 };
    double sums[SUMS] = {0};
    for (ptrdiff_t i = 0; i < n; i++)
        image[i] -= along * q[i];
    for (ptrdiff_t i = 0; i + SUMS <= n; i += SUMS)
        for (int l = 0; l < SUMS; l++)
            sums[l] += (double)image[i + l] * image[i + l];
    for (ptrdiff_t i = n - n % SUMS; i < n; i++)
        square += (double)image[i] * image[i];
    for (int l = 0; l < SUMS; l++)
        square += sums[l];

    const double beta = sqrt(square), inverse = beta > 0 ? 1 / beta : 0;
    for (ptrdiff_t i = 0; i < n; i++)
        image[i] = (real)(image[i] * inverse);
    return beta;
}

static void class_means(const void *odds_, const void *weights, const void *factors, ptrdiff_t k,
                        ptrdiff_t n, void *scratch, void *means)
{
    const real *restrict odds = odds_;
    real *restrict totals = scratch;
    memset(totals, 0, n * sizeof(real));
    for (ptrdiff_t c = 0; c < k; c++)
        for (ptrdiff_t i = 0; i < n; i++)
            totals[i] += ((const real *)factors)[c] * odds[c * n + i];
    for (ptrdiff_t i = 0; i < n; i++)
        totals[i] = ((const real *)weights)[i] / totals[i];
    for (ptrdiff_t c = 0; c < k; c++)
        ((real *)means)[c] = (real)dot(totals, odds + c * n, n);
}

/* Up to two registers of columns, the second `more` lanes wide. */
INLINE void rank_two_columns(const real *u, const real *v, const real *x, real *y, ptrdiff_t n,
                             ptrdiff_t k, real a, ptrdiff_t used, ptrdiff_t more)
{
    vec along_u[2] = {0}, along_v[2] = {0};
    for (ptrdiff_t first = 0; first < n; first += RUN) { /* short sums keep their digits */
        vec run_u[2] = {0}, run_v[2] = {0};
        for (ptrdiff_t i = first; i < least(first + RUN, n); i++)
            for (int h = 0; h <= (more > 0); h++) {
                const vec row = load_first(x + i * k + h * LANES, h ? more : used);
                run_u[h] += u[i] * row;
                run_v[h] += v[i] * row;
            }
        for (int h = 0; h < 2; h++) {
            along_u[h] += a * run_u[h];
            along_v[h] += a * run_v[h];
        }
    }
    /* A load that overlaps the last masked store would wait for it, so rows go in strides. */
    for (ptrdiff_t first = 0; first < n; first += RUN / 4)
        for (ptrdiff_t offset = 0; offset < 8; offset++)
            for (ptrdiff_t i = first + offset; i < least(first + RUN / 4, n); i += 8)
                for (int h = 0; h <= (more > 0); h++) {
                    real *row = y + i * k + h * LANES;
                    const vec term = u[i] * along_v[h] + v[i] * along_u[h];
                    store_first(row, load_first(row, h ? more : used) - term, h ? more : used);
                }
}

static void subtract_rank_two(const void *uv, const void *x_, void *y_, ptrdiff_t n, ptrdiff_t k,
                              double a)
{
    const real *u = uv, *v = u + n, *x = x_;
    real *y = y_;
    if (k == 1) {
        const real along_u = (real)(a * dot(u, x, n)), along_v = (real)(a * dot(v, x, n));
        for (ptrdiff_t i = 0; i < n; i++)
            y[i] -= u[i] * along_v + v[i] * along_u;
        return;
    }
    for (ptrdiff_t j = 0; j < k; j += 2 * LANES)
        if (k - j > LANES)
            rank_two_columns(u, v, x + j, y + j, n, k, (real)a, LANES, least(LANES, k - j - LANES));
        else
            rank_two_columns(u, v, x + j, y + j, n, k, (real)a, k - j, 0);
}
