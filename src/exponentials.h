/* Two kernels, the softmax and asinh, on an exponential and a logarithm that vectorize. */
#include "simd.h"

#if BITS == 64
enum { MANTISSA = 52, BIAS = 1023, DEGREE = 13, LOG_TERMS = 10, FLOOR = -690 };
#define ROOT sqrt
#else
enum { MANTISSA = 23, BIAS = 127, DEGREE = 7, LOG_TERMS = 5, FLOOR = -80 };
#define ROOT sqrtf
#endif

/* exp(x) for x <= 0, as 2^m exp(r) with |r| <= ln(2)/2, where the Taylor series reaches full
 * precision at DEGREE. Below FLOOR the result is 0, so that no product meets a subnormal.
 * There is no branch and no call, so the compiler vectorizes the loop around it. */
INLINE real exp_of_negative(real x)
{
    static const double inverse_factorial[] = {
        1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
        1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
    const real ln2_head = (real)0.693359375, ln2_tail = (real)-2.1219444005469058277e-4;
    const real rounder = (real)((word)3 << (MANTISSA - 1)); /* adding it leaves an integer */

    real clamped = x > FLOOR ? x : FLOOR;
    real shifted = clamped * (real)1.4426950408889634074 + rounder;
    real m = shifted - rounder;
    real r = clamped - m * ln2_head - m * ln2_tail;
    real series = (real)inverse_factorial[DEGREE];
    for (int i = DEGREE - 1; i >= 0; i--)
        series = series * r + (real)inverse_factorial[i];

    word bits;
    real power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + BIAS) << MANTISSA;
    memcpy(&power, &bits, sizeof bits);
    return x > FLOOR ? series * power : 0;
}

/* log(x) for x >= 1, as m ln(2) + 2 atanh(s), where x / 2^m = (1 + s) / (1 - s) lies within a
 * factor of sqrt(2) of 1. */
INLINE real log_from_one(real x)
{
    const real wider = x * (real)1.4142135623730950488, rounder = (real)((word)1 << MANTISSA);
    word bits, exponent, counter;
    real m, near_one;
    memcpy(&bits, &x, sizeof bits);
    memcpy(&exponent, &wider, sizeof bits);
    memcpy(&counter, &rounder, sizeof bits); /* its last bits count in ones */
    exponent = (exponent >> MANTISSA) - BIAS;
    bits -= exponent << MANTISSA;
    counter += exponent;
    memcpy(&near_one, &bits, sizeof bits);
    memcpy(&m, &counter, sizeof bits);

    const real s = (near_one - 1) / (near_one + 1);
    real series = 0;
    for (int i = LOG_TERMS - 1; i >= 0; i--)
        series = series * (s * s) + (real)2 / (2 * i + 1);
    return (m - rounder) * (real)0.69314718055994530942 + s * series;
}

static void arcsinh(void *values, ptrdiff_t count)
{
    real *z = values;
    for (ptrdiff_t i = 0; i < count; i++) {
        const real size = log_from_one((real)fabs(z[i]) + ROOT(z[i] * z[i] + 1));
        z[i] = z[i] < 0 ? -size : size;
    }
}

/* No matrix product gives city-block distances, so BLAS cannot help. */
static void laplace(const void *table, const void *weights, ptrdiff_t weights_stride,
                    ptrdiff_t rows, ptrdiff_t p, const void *centers, ptrdiff_t count, void *out)
{
    for (ptrdiff_t i = 0; i < rows; i++) {
        const real *row = (const real *)table + i * p;
        const real *weight = (const real *)weights + i * weights_stride;
        real *result = (real *)out + i * count;
        for (ptrdiff_t c = 0; c < count; c += 4 * LANES) {
            ptrdiff_t used[4];
            vec sums[4] = {0};
            for (int v = 0; v < 4; v++)
                used[v] = c + v * LANES < count ? least(LANES, count - c - v * LANES) : 0;
            for (ptrdiff_t j = 0; j < p; j++)
                for (int v = 0; v < 4 && weight[j] != 0; v++) {
                    const real *column = (const real *)centers + j * count + c + v * LANES;
                    const vec difference = load_first(column, used[v]) - row[j];
                    sums[v] -= weight[j] * larger(difference, -difference);
                }
            for (int v = 0; v < 4; v++)
                store_first(result + c + v * LANES, sums[v], used[v]);
        }
        for (ptrdiff_t c = 0; c < count; c++)
            result[c] = exp_of_negative(result[c]);
    }
}

static void rbf(void *tile, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t cols, const void *row_norms,
                const void *col_norms, double gamma)
{
    const real *restrict b = col_norms;
    const real factor = (real)gamma;
    for (ptrdiff_t i = 0; i < rows; i++) {
        real *restrict row = (real *)tile + i * stride;
        const real a = ((const real *)row_norms)[i];
        for (ptrdiff_t j = 0; j < cols; j++) {
            real exponent = factor * (2 * row[j] - (a + b[j]));
            row[j] = exp_of_negative(exponent > 0 ? 0 : exponent);
        }
    }
}

/* The largest of `count` values, and their sum. */
INLINE real row_max(const real *row, ptrdiff_t count)
{
    real top = row[0];
    if (count >= 2 * LANES) {
        lanes tops = {load(row + count - LANES)};
        for (ptrdiff_t j = 0; j + LANES < count; j += LANES)
            tops.whole = larger(tops.whole, load(row + j));
        for (ptrdiff_t l = 0; l < LANES; l++)
            top = tops.lane[l] > top ? tops.lane[l] : top;
    } else
        for (ptrdiff_t j = 1; j < count; j++)
            top = row[j] > top ? row[j] : top;
    return top;
}

INLINE real row_sum(const real *row, ptrdiff_t count)
{
    vec total = splat(0);
    for (ptrdiff_t j = 0; j < count; j += LANES)
        total += load_first(row + j, least(LANES, count - j));
    return sum(total);
}

static void softmax(void *logits, ptrdiff_t rows, ptrdiff_t cols)
{
    const ptrdiff_t run = 2048 / cols + 1; /* rows that stay in L1 through the three steps */
    for (ptrdiff_t i = 0; i < rows; i += run) {
        real *const first = (real *)logits + i * cols;
        real *const end = first + least(run, rows - i) * cols;
        for (real *row = first; row < end; row += cols) {
            const real top = row_max(row, cols);
            for (ptrdiff_t j = 0; j < cols; j++) /* no class is ruled out */
                row[j] = row[j] - top > FLOOR + 1 ? row[j] - top : FLOOR + 1;
        }
        for (ptrdiff_t e = 0; e < end - first; e++) /* rows are short, so this runs across them */
            first[e] = exp_of_negative(first[e]);
        for (real *row = first; row < end; row += cols) {
            const real inverse = 1 / row_sum(row, cols);
            for (ptrdiff_t j = 0; j < cols; j++)
                row[j] *= inverse;
        }
    }
}
