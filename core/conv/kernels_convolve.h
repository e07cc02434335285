/*
 * The vector convolution, for any instruction set. The file that includes this defines TARGET,
 * `vector` with LANES floats, BLOCK_CHANNELS, and the VECTOR_ operations.
 *
 * A block keeps BLOCK_CHANNELS by two or three vectors of sums in registers from the bias to the
 * activation, so each output is written once.
 */
#pragma once

#include "conv/kernels.h"

#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLLED _Pragma("GCC unroll 8")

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

INLINE void convolve_block(const struct conv_band *band, size_t channel, size_t y, size_t x,
                           int vectors, enum activation activation)
{
    /* A vector that would pass the end of the row moves back, and repeats some columns. */
    size_t columns[3];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        columns[v] = min_u64(x + (size_t)v * LANES, band->width - LANES);

    vector sums[BLOCK_CHANNELS][3];
    UNROLLED
    for (int c = 0; c < BLOCK_CHANNELS; c++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[c][v] = VECTOR_SPLAT(band->bias[channel + c]);
    }

#ifdef PF
    UNROLLED
    for (size_t c = 0; c < BLOCK_CHANNELS; c++) {
        UNROLLED
        for (int v = 0; v < vectors; v += 16/LANES)
            __builtin_prefetch(band->output + (channel+c) * band->channel_pitch + y * band->width + x + v*LANES + PF, 1, 3);
    }
#endif
    size_t lane = channel % CHANNEL_GROUP;
    const float *weights = band->weights + (channel - lane) * band->taps + lane;
    const float *row = band->input + y * band->input_pitch;
    const uint32_t *offset = band->offsets, *end = offset + band->taps;
    do {
        /* There are three input channels, so taps come in threes. */
#ifdef NOUN
#pragma GCC unroll 1
#define STEP 1
#else
#define STEP 3
        UNROLLED
#endif
        for (int tap = 0; tap < STEP; tap++, weights += CHANNEL_GROUP) {
            vector inputs[3];
            UNROLLED
            for (int v = 0; v < vectors; v++)
                inputs[v] = VECTOR_LOAD(row + columns[v] + offset[tap]);
            UNROLLED
            for (int c = 0; c < BLOCK_CHANNELS; c++) {
                vector weight = VECTOR_SPLAT(weights[c]);
                UNROLLED
                for (int v = 0; v < vectors; v++)
                    sums[c][v] = VECTOR_FMA(inputs[v], weight, sums[c][v]);
            }
        }
        offset += STEP;
    } while (offset < end);

    size_t pitch = band->channel_pitch, channels_left = band->channels - channel;
    float *out = band->output + channel * pitch + y * band->width;
    UNROLLED
    for (size_t c = 0; c < BLOCK_CHANNELS; c++) {
        if (c >= channels_left)
            break;
        UNROLLED
        for (int v = 0; v < vectors; v++)
            VECTOR_STORE(out + c * pitch + columns[v], activate(sums[c][v], activation));
    }
}

INLINE void convolve_with(const struct conv_band *band, enum activation activation)
{
    size_t vectors = divide_up(band->width, LANES);
    for (size_t channel = 0; channel < band->channels; channel += BLOCK_CHANNELS) {
        for (size_t y = 0; y < band->rows; y++) {
            size_t done = 0;
            /* Four vectors go as two and two: one alone cannot keep the multipliers busy. */
            for (; done + 3 <= vectors && done + 4 != vectors; done += 3)
                convolve_block(band, channel, y, done * LANES, 3, activation);
            for (; done < vectors; done += 2)
                convolve_block(band, channel, y, done * LANES, 2, activation);
        }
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
