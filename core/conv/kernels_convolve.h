/*
 * The vector convolution, for any instruction set. The file that includes this defines TARGET,
 * `vector` with LANES floats, BLOCK_CHANNELS, and the VECTOR_ operations.
 *
 * A block keeps BLOCK_CHANNELS by BLOCK_SPOTS vectors of sums in registers from the bias to the
 * activation, so each output is written once.
 */
#pragma once

#include "conv/kernels.h"

#define INLINE static inline __attribute__((always_inline)) TARGET
#define PREFETCHES ((int)LANES == WIDEST_VECTOR) /* narrower kernels lose by it */
#define UNROLLED _Pragma("GCC unroll 8")

INLINE vector over_std(const struct levels *levels, int channel, vector centred)
{
    if (levels->divides)
        return centred / VECTOR_SPLAT(levels->std[channel]);
    return VECTOR_FMA(centred, VECTOR_SPLAT(levels->inverse_high[channel]),
                      centred * VECTOR_SPLAT(levels->inverse_low[channel]));
}

INLINE vector level_of(const struct levels *levels, int channel, vector bytes)
{
    vector unit =
        VECTOR_FMA(bytes, VECTOR_SPLAT(ONE_255TH_HIGH), bytes * VECTOR_SPLAT(ONE_255TH_LOW));
    return over_std(levels, channel, unit - VECTOR_SPLAT(levels->mean[channel]));
}

INLINE vector relu6(vector x)
{
    return VECTOR_MIN(VECTOR_MAX(x, VECTOR_SPLAT(0)), VECTOR_SPLAT(6));
}

INLINE vector activate(vector x, enum activation activation)
{
    if (activation == ACTIVATION_RELU6)
        return relu6(x);
    if (activation == ACTIVATION_RELU)
        return VECTOR_MAX(x, VECTOR_SPLAT(0));
    if (activation == ACTIVATION_HARDSWISH)
        return x * relu6(x + VECTOR_SPLAT(3)) / VECTOR_SPLAT(6);
    return x;
}

INLINE void add_tap_to_block(vector sums[BLOCK_CHANNELS][BLOCK_SPOTS],
                             const float *inputs[BLOCK_SPOTS], size_t offset, const float *weights)
{
    vector values[BLOCK_SPOTS];
    UNROLLED
    for (int v = 0; v < BLOCK_SPOTS; v++)
        values[v] = VECTOR_LOAD(inputs[v] + offset);
    UNROLLED
    for (int c = 0; c < BLOCK_CHANNELS; c++) {
        vector weight = VECTOR_SPLAT(weights[c]);
        UNROLLED
        for (int v = 0; v < BLOCK_SPOTS; v++)
            sums[c][v] = VECTOR_FMA(values[v], weight, sums[c][v]);
    }
}

INLINE void convolve_block(const struct conv_band *band, size_t channel,
                           const struct conv_spot spots[BLOCK_SPOTS], enum activation activation)
{
    vector sums[BLOCK_CHANNELS][BLOCK_SPOTS];
    const float *inputs[BLOCK_SPOTS];
    UNROLLED
    for (int v = 0; v < BLOCK_SPOTS; v++) {
        inputs[v] = band->input + spots[v].input;
        UNROLLED
        for (int c = 0; c < BLOCK_CHANNELS; c++)
            sums[c][v] = VECTOR_SPLAT(band->bias[channel + c]);
    }

    size_t lane = channel % CHANNEL_GROUP;
    const float *weights = band->weights + (channel - lane) * band->taps + lane;
    size_t pitch = band->channel_pitch, channels_left = band->channels - channel;
    float *out = band->output + channel * pitch;
    const uint32_t *offset = band->offsets, *end = offset + band->taps;
    /* Each store would wait for its line, so lines are asked for while the sums are made. */
    for (size_t c = 0; PREFETCHES && c < channels_left && c < BLOCK_CHANNELS && offset < end; c++) {
        const float *coming = out + c * pitch + spots[0].output + LANES - 1;
        UNROLLED
        for (int v = 0; v < BLOCK_SPOTS; v++)
            __builtin_prefetch(coming + v * LANES, 1);
        UNROLLED
        for (int tap = 0; tap < INPUT_CHANNELS; tap++, weights += CHANNEL_GROUP)
            add_tap_to_block(sums, inputs, *offset++, weights);
    }
    for (; offset < end; weights += CHANNEL_GROUP)
        add_tap_to_block(sums, inputs, *offset++, weights);

    size_t outputs[BLOCK_SPOTS];
    UNROLLED
    for (int v = 0; v < BLOCK_SPOTS; v++)
        outputs[v] = spots[v].output;
    UNROLLED
    for (size_t c = 0; c < BLOCK_CHANNELS; c++, out += pitch) {
        if (c >= channels_left)
            break;
        UNROLLED
        for (int v = 0; v < BLOCK_SPOTS; v++)
            VECTOR_STORE(out + outputs[v], activate(sums[c][v], activation));
    }
}

INLINE void convolve_with(const struct conv_band *band, enum activation activation)
{
    for (size_t channel = 0; channel < band->channels; channel += BLOCK_CHANNELS) {
        for (size_t spot = 0; spot < band->spot_count; spot += BLOCK_SPOTS)
            convolve_block(band, channel, band->spots + spot, activation);
    }
}

INLINE void convolve_vectors(const struct conv_band *shared)
{
    /* A copy, so that the compiler knows that stores leave it alone. */
    const struct conv_band band = *shared;
    if (band.activation == ACTIVATION_RELU6)
        convolve_with(&band, ACTIVATION_RELU6);
    else
        convolve_with(&band, band.activation);
}
