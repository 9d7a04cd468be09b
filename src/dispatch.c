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

int cksl_best_level(void)
{
#ifdef CKSL_X86
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512f") ? CKSL_AVX512 : CKSL_AVX2;
#endif
    return CKSL_BASELINE;
}

const cksl_loops *cksl_table(int level, int is_double) { return tables[level][is_double]; }
