/* Choose among the builds of loops.c at run time. */
#include "loops.h"

extern const cksl_loops cksl_baseline_32, cksl_baseline_64;
extern const cksl_loops cksl_avx2_32, cksl_avx2_64, cksl_avx512_32, cksl_avx512_64;

static const cksl_loops *const tables[][2] = {
    {&cksl_baseline_32, &cksl_baseline_64},
#ifdef CKSL_X86
    {&cksl_avx2_32, &cksl_avx2_64},
    {&cksl_avx512_32, &cksl_avx512_64},
#endif
};

#ifdef CKSL_X86
#include <cpuid.h>

/* Bits of XCR0, which says what registers the operating system saves when it switches threads. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6 };

static int has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/* __builtin_cpu_supports would need the compiler's runtime library, which clang-cl does not link. */
int cksl_best_level(void)
{
    unsigned eax, ebx, ecx, edx, saved;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has(ecx, bit_OSXSAVE | bit_AVX | bit_FMA))
        return CKSL_BASELINE;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !has(ebx, bit_AVX2) ||
        !has(saved, SAVES_YMM))
        return CKSL_BASELINE;
    return has(ebx, bit_AVX512F) && has(saved, SAVES_ZMM) ? CKSL_AVX512 : CKSL_AVX2;
}
#else
int cksl_best_level(void) { return CKSL_BASELINE; }
#endif

const cksl_loops *cksl_table(int level, int is_double) { return tables[level][is_double]; }
