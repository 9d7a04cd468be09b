/* The vector arithmetic of conjugate gradients, in three passes where BLAS would take seven. */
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
