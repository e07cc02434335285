#include "conv/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw")))
typedef __m512 vector;
enum { LANES = 16, BLOCK_CHANNELS = 8 };
#define VECTOR_LOAD _mm512_loadu_ps
#define VECTOR_STORE _mm512_storeu_ps
#define VECTOR_SPLAT _mm512_set1_ps
#define VECTOR_FMA _mm512_fmadd_ps
#define VECTOR_MIN _mm512_min_ps
#define VECTOR_MAX _mm512_max_ps
#include "conv/kernels_convolve.h"

/*
 * A byte over 255 is that byte repeated without end after the point, and its 25th significant bit
 * is always set. So four copies of it, rounded up, are the rounded quotient times 2^32.
 */
INLINE vector level_of_word(const struct levels *levels, int channel, __m512i words)
{
    const __m512i firsts = _mm512_set4_epi32(0x0c0c0c0c, 0x08080808, 0x04040404, 0);
    __m512i copies =
        _mm512_shuffle_epi8(words, _mm512_add_epi8(firsts, _mm512_set1_epi8((char)channel)));
    vector scaled = _mm512_cvt_roundepu32_ps(copies, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
    return over_std(
        levels, channel,
        _mm512_fmsub_ps(scaled, VECTOR_SPLAT(0x1p-32f), VECTOR_SPLAT(levels->mean[channel])));
}

/* Sixteen pixels lie within two vectors, and each pixel within two neighbouring words of those. */
TARGET void kernels_avx512_normalize(const struct levels *restrict levels, const uint8_t *pixels,
                                     size_t step, size_t count, float *planes, size_t pitch)
{
    if (step > 2 || count < LANES) {
        kernels_avx2.normalize(levels, pixels, step, count, planes, pitch);
        return;
    }
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i bits = _mm512_mullo_epi32(lanes, _mm512_set1_epi32(24 * (int)step));
    const __m512i first = _mm512_srli_epi32(bits, 5);
    const __m512i second = _mm512_add_epi32(first, _mm512_set1_epi32(1));
    const __m512i down = _mm512_and_si512(bits, _mm512_set1_epi32(31));
    const __m512i up = _mm512_sub_epi32(_mm512_set1_epi32(32), down);
    for (size_t next = 0; next < count; next += LANES) {
        size_t x = min_u64(next, count - LANES);
        const uint8_t *at = pixels + 3 * step * x;
        __m512i front = _mm512_loadu_si512(at), back = front;
        if (step == 2)
            back = _mm512_zextsi256_si512(_mm256_loadu_si256((const __m256i_u *)(at + 64)));
        __m512i words =
            _mm512_or_si512(_mm512_srlv_epi32(_mm512_permutex2var_epi32(front, first, back), down),
                            _mm512_sllv_epi32(_mm512_permutex2var_epi32(front, second, back), up));
        UNROLLED
        for (int c = 0; c < INPUT_CHANNELS; c++)
            VECTOR_STORE(planes + c * pitch + x, level_of_word(levels, c, words));
    }
}

TARGET void kernels_avx512_convolve(const struct conv_band *band)
{
    convolve_vectors(band);
}
#endif
