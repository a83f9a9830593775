#include "rds/engine/short.h"

#ifdef __x86_64__
size_t short_max = 128;

__attribute__((constructor)) static void look_for_avx(void)
{
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx"))
        short_max = 256;
}
#else
size_t short_max = 256;
#endif
