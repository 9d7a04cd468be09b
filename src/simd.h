/* `vec`, the widest vector of `real` that this build may use, and the few operations on it that
 * C has no operator for. Without GNU vector extensions, as under MSVC but not clang-cl, it is a
 * single value; CKSL_SCALAR gives any compiler that path, so that it can be tested anywhere. */
#ifndef CKSL_SIMD_H
#define CKSL_SIMD_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if BITS == 64
typedef double real;
typedef uint64_t word; /* the bits of a real */
#define INTRINSIC(name) name##_pd
#define INTRINSIC_MASK(name) name##_pd_mask
#else
typedef float real;
typedef uint32_t word;
#define INTRINSIC(name) name##_ps
#define INTRINSIC_MASK(name) name##_ps_mask
#endif

#if defined(CKSL_SCALAR) || !(defined(__GNUC__) || defined(__clang__))
#define VECTOR_BYTES 0
#elif defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif

#if VECTOR_BYTES
typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
#define INLINE static inline __attribute__((always_inline))
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
#else
typedef real vec;
#ifdef _MSC_VER
#define INLINE static __forceinline
#else
#define INLINE static inline
#endif
#define PREFETCH(address) ((void)(address))
#endif

#define LANES ((ptrdiff_t)(sizeof(vec) / sizeof(real)))

typedef union {
    vec whole;
    real lane[sizeof(vec) / sizeof(real)];
} lanes;

INLINE vec splat(real value) { return value - (vec){0}; }

INLINE vec load(const real *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(real *to, vec v) { memcpy(to, &v, sizeof v); }

/* load_first, store_first: touch only the first `count` lanes of memory; the others read as 0.
 * sum: add the lanes. at_most: bit i says whether a[i] <= b[i]. */
#if VECTOR_BYTES == 64

INLINE vec load_first(const real *from, ptrdiff_t count)
{
    return INTRINSIC(_mm512_maskz_loadu)((1u << count) - 1, from);
}

INLINE void store_first(real *to, vec v, ptrdiff_t count)
{
    INTRINSIC(_mm512_mask_storeu)(to, (1u << count) - 1, v);
}

INLINE real sum(vec v) { return INTRINSIC(_mm512_reduce_add)(v); }

INLINE unsigned at_most(vec a, vec b) { return INTRINSIC_MASK(_mm512_cmp)(a, b, _CMP_LE_OQ); }

#elif VECTOR_BYTES == 32

INLINE __m256i first_lanes(ptrdiff_t count)
{
    const __m256i words = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count * (BITS / 32)), words);
}

INLINE vec load_first(const real *from, ptrdiff_t count)
{
    if (__builtin_constant_p(count) && count == LANES)
        return load(from);
    if (__builtin_constant_p(count) && count == LANES / 2)
        return (vec)_mm256_zextsi128_si256(_mm_loadu_si128((const __m128i *)from));
    if (__builtin_constant_p(count) && count == LANES / 4)
        return (vec)_mm256_zextsi128_si256(_mm_loadl_epi64((const __m128i *)from));
    return INTRINSIC(_mm256_maskload)(from, first_lanes(count));
}

INLINE void store_first(real *to, vec v, ptrdiff_t count)
{
    if (__builtin_constant_p(count)) /* a masked store is slow on AMD's cores */
        memcpy(to, &v, count * sizeof(real));
    else
        INTRINSIC(_mm256_maskstore)(to, first_lanes(count), v);
}

INLINE real sum(vec v)
{
    v = INTRINSIC(_mm256_hadd)(v, v);
    if (BITS == 32)
        v = INTRINSIC(_mm256_hadd)(v, v);
    return v[0] + v[LANES / 2];
}

INLINE unsigned at_most(vec a, vec b)
{
    return INTRINSIC(_mm256_movemask)(INTRINSIC(_mm256_cmp)(a, b, _CMP_LE_OQ));
}

#else

INLINE vec load_first(const real *from, ptrdiff_t count)
{
    lanes v = {splat(0)};
    for (ptrdiff_t i = 0; i < LANES; i++)
        if (i < count)
            v.lane[i] = from[i];
    return v.whole;
}

INLINE void store_first(real *to, vec v, ptrdiff_t count) { memcpy(to, &v, count * sizeof(real)); }

INLINE real sum(vec v)
{
    real total = 0;
    for (ptrdiff_t i = 0; i < LANES; i++)
        total += (lanes){v}.lane[i];
    return total;
}

INLINE unsigned at_most(vec a, vec b)
{
    unsigned bits = 0;
    for (ptrdiff_t i = 0; i < LANES; i++)
        bits |= (unsigned)((lanes){a}.lane[i] <= (lanes){b}.lane[i]) << i;
    return bits;
}

#endif

/* Lane by lane; b where either is NaN. */
INLINE vec larger(vec a, vec b)
{
#if VECTOR_BYTES == 64
    return INTRINSIC(_mm512_max)(a, b);
#elif VECTOR_BYTES == 32
    return INTRINSIC(_mm256_max)(a, b);
#else
    lanes x = {a}, y = {b};
    for (ptrdiff_t i = 0; i < LANES; i++)
        y.lane[i] = x.lane[i] > y.lane[i] ? x.lane[i] : y.lane[i];
    return y.whole;
#endif
}

INLINE int lowest_bit(unsigned bits)
{
#if VECTOR_BYTES
    return __builtin_ctz(bits);
#else
    return !(bits & 1); /* a register has one lane, and no mask covers more than two */
#endif
}

INLINE ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

#endif
