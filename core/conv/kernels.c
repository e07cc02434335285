#include "conv/kernels.h"

#include <string.h>

#include "base/buffer.h"

const struct kernels *kernels_available(size_t position)
{
    const struct kernels *list[3];
    size_t count = 0;
#if defined(__x86_64__)
    /* Every processor with AVX2 has F16C, which not every compiler can ask about. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        if (__builtin_cpu_supports("avx512bw"))
            list[count++] = &kernels_avx512;
        list[count++] = &kernels_avx2;
    }
#elif defined(__aarch64__)
    list[count++] = &kernels_neon;
#endif
    list[count++] = &kernels_plain;
    return position < count ? list[position] : NULL;
}

int kernels_choose(const struct kernels **kernels, struct error *error)
{
    const char *wanted = getenv("SHARDFS_KERNELS");
    SCOPED(buffer_free) struct buffer names = {0};
    for (size_t i = 0; (*kernels = kernels_available(i)); i++) {
        if (!wanted || !*wanted || strcmp(wanted, (*kernels)->name) == 0)
            return 0;
        buffer_printf(&names, "%s%s", i ? ", " : "", (*kernels)->name);
    }
    return FAIL(error, EUSAGE, "SHARDFS_KERNELS is \"%s\"; this processor runs %s", wanted,
                names.data);
}
