#include "conv/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f")))
typedef __m512 vector;
enum { LANES = 16, BLOCK_CHANNELS = 8 };
#define VECTOR_LOAD _mm512_loadu_ps
#define VECTOR_STORE _mm512_storeu_ps
#define VECTOR_SPLAT _mm512_set1_ps
#define VECTOR_FMA _mm512_fmadd_ps
#define VECTOR_MIN _mm512_min_ps
#define VECTOR_MAX _mm512_max_ps
#include "conv/kernels_convolve.h"

TARGET void kernels_avx512_convolve(const struct conv_band *band)
{
    convolve_vectors(band);
}
#endif
