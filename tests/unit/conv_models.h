/* Small model files in every form, which all hold one first layer that a formula gives. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "conv/kernels.h"

enum { MODEL_KERNEL = 3, MODEL_TAPS = 27 };

/* Multiples of 1/16 that every type holds exactly, and even ones in odd channels. */
static inline float model_weight(size_t channel, size_t tap)
{
    return (float)((int)((channel * 5 + tap * 7) % 31) - 15) / (channel % 2 ? 8.0f : 16.0f);
}

static inline float model_bias(size_t channel)
{
    return (float)((int)(channel % 7) - 3) / 4;
}

static inline void model_append_float(struct buffer *out, const char *type, double value)
{
    float single = (float)value;
    uint16_t half;
    kernels_plain.to_half(&single, &half, 1);
    if (strcmp(type, "F64") == 0)
        buffer_append(out, &value, 8);
    else if (strcmp(type, "F16") == 0)
        buffer_append(out, &half, 2);
    else if (type[0] == 'B')
        buffer_append(out, (const char *)&single + 2, 2);
    else
        buffer_append(out, &single, 4);
}

/* `norm` may be NULL. With `epsilon`, it folds to the formula's weights and bias. */
static inline void model_safetensors(struct buffer *out, const char *convolution, const char *norm,
                                     double epsilon, const char *type, size_t channels)
{
    static const char *const names[] = {"weight", "bias", "running_mean", "running_var"};
    struct buffer header = {0}, data = {0};
    for (size_t i = 0; i < channels * MODEL_TAPS; i++)
        model_append_float(&data, type,
                           model_weight(i / MODEL_TAPS, i % MODEL_TAPS) * (norm ? 2 : 1));
    buffer_printf(&header,
                  "{\"%sweight\":{\"dtype\":\"%s\",\"shape\":[%zu,3,3,3],\"data_offsets\":[0,%zu]}",
                  convolution, type, channels, data.size);
    for (size_t vector = !norm; vector < (norm ? 4 : 2); vector++) {
        size_t start = data.size;
        for (size_t c = 0; c < channels; c++) {
            const double values[] = {0.125, model_bias(c) + (norm ? 1.5 : 0), 3, 0.0625 - epsilon};
            model_append_float(&data, type, values[vector]);
        }
        buffer_printf(&header,
                      ",\"%s%s\":{\"dtype\":\"%s\",\"shape\":[%zu],\"data_offsets\":[%zu,%zu]}",
                      norm ? norm : convolution, names[vector], type, channels, start, data.size);
    }
    buffer_append_text(&header, "}");
    buffer_append(out, &(uint64_t){header.size}, 8);
    buffer_append(out, header.data, header.size);
    buffer_append(out, data.data, data.size);
    buffer_free(&header);
    buffer_free(&data);
}

/* A FlatBuffer is written parents first: each call takes the slot that must point to its result. */

static inline size_t flat_link(struct buffer *out, size_t slot)
{
    memcpy(out->data + slot, &(uint32_t){out->size - slot}, 4);
    return out->size + 4;
}

/* Returns where the items start. NULL items are slots. */
static inline size_t flat_vector(struct buffer *out, size_t slot, const void *items, uint32_t count,
                                 size_t width)
{
    size_t start = flat_link(out, slot);
    buffer_append(out, &count, 4);
    if (items)
        buffer_append(out, items, count * width);
    else
        memset(buffer_extend(out, count * width), 0, count * width);
    return start;
}

enum { FLAT_ABSENT = -1, FLAT_SLOT = 0 };

/* Five fields of a word each; returns where they start. */
static inline size_t flat_table(struct buffer *out, size_t slot, const int32_t fields[5])
{
    uint16_t layout[8] = {14, 24};
    for (int i = 0; i < 5; i++)
        layout[2 + i] = fields[i] == FLAT_ABSENT ? 0 : 4 + 4 * i;
    buffer_append(out, layout, sizeof layout);
    size_t start = flat_link(out, slot);
    buffer_append(out, &(int32_t){sizeof layout}, 4);
    buffer_append(out, fields, 20);
    return start;
}
#define FLAT_TABLE(out, slot, ...) flat_table(out, slot, (const int32_t[5]){__VA_ARGS__})

/* As TensorFlow Lite numbers them. INT8 is quantised by channel, and UINT8 by tensor. */
enum model_type { MODEL_FLOAT32 = 0, MODEL_FLOAT16 = 1, MODEL_UINT8 = 3, MODEL_INT8 = 9 };

static inline void tflite_tensors(struct buffer *out, size_t slot, enum model_type type,
                                  uint32_t channels)
{
    bool is_quantized = type == MODEL_UINT8 || type == MODEL_INT8;
    size_t tensors = flat_vector(out, slot, NULL, 3, 4);
    for (int i = 0; i < 3; i++) { /* the filter, the bias, and a DEQUANTIZE's output */
        int stored = i == 0 ? (int)type : i == 1 && is_quantized ? 2 : MODEL_FLOAT32;
        size_t tensor = FLAT_TABLE(out, tensors + 4 * i, FLAT_SLOT, stored, (i + 1) % 3,
                                   FLAT_ABSENT, is_quantized ? FLAT_SLOT : FLAT_ABSENT);
        flat_vector(out, tensor, (const uint32_t[]){channels, 3, 3, 3}, i == 1 ? 1 : 4, 4);
        if (!is_quantized)
            continue;
        size_t about = FLAT_TABLE(out, tensor + 16, FLAT_ABSENT, FLAT_ABSENT, FLAT_SLOT, FLAT_SLOT,
                                  FLAT_ABSENT);
        uint32_t count = type == MODEL_INT8 ? channels : 1;
        size_t scales = flat_vector(out, about + 8, NULL, count, 4);
        for (size_t c = 0; c < count; c++)
            memcpy(out->data + scales + 4 * c, &(float){c % 2 ? 0.125f : 0.0625f}, 4);
        size_t zeros = flat_vector(out, about + 12, NULL, count, 8);
        out->data[zeros] = type == MODEL_UINT8 && i == 0 ? 120 : 0;
    }
}

static inline void tflite_buffers(struct buffer *out, size_t slot, enum model_type type,
                                  uint32_t channels)
{
    struct buffer data[3] = {0};
    for (size_t c = 0; c < channels; c++) {
        float steps = type == MODEL_INT8 && c % 2 ? 8 : 16;
        for (size_t i = 0; i < MODEL_TAPS; i++) {
            float weight = model_weight(c, i % 3 * 9 + i / 3);
            uint8_t byte = (int)(weight * steps) + (type == MODEL_UINT8 ? 120 : 0);
            if (type <= MODEL_FLOAT16)
                model_append_float(&data[1], type == MODEL_FLOAT16 ? "F16" : "F32", weight);
            else
                buffer_append(&data[1], &byte, 1);
        }
        if (type <= MODEL_FLOAT16)
            model_append_float(&data[2], "F32", model_bias(c));
        else
            buffer_append(&data[2], &(int32_t){(int32_t)(model_bias(c) * steps)}, 4);
    }
    size_t buffers = flat_vector(out, slot, NULL, 3, 4);
    for (int i = 0; i < 3; i++) {
        size_t buffer = FLAT_TABLE(out, buffers + 4 * i, FLAT_SLOT);
        flat_vector(out, buffer, data[i].data, data[i].size, 1);
        buffer_free(&data[i]);
    }
}

/* `out` must be empty. */
static inline void model_tflite(struct buffer *out, enum model_type type, uint32_t channels)
{
    buffer_append(out, "\0\0\0\0TFL3", 8);
    size_t model = FLAT_TABLE(out, 0, 3, FLAT_SLOT, FLAT_SLOT, FLAT_ABSENT, FLAT_SLOT);
    size_t codes = flat_vector(out, model + 4, NULL, 2, 4);
    FLAT_TABLE(out, codes, 6 /* DEQUANTIZE */);
    FLAT_TABLE(out, codes + 4, 3 /* CONV_2D */);
    size_t graph = FLAT_TABLE(out, flat_vector(out, model + 8, NULL, 1, 4), FLAT_SLOT, FLAT_ABSENT,
                              FLAT_ABSENT, FLAT_SLOT, FLAT_ABSENT);
    tflite_tensors(out, graph, type, channels);
    bool is_half = type == MODEL_FLOAT16;
    size_t steps = flat_vector(out, graph + 12, NULL, 1 + is_half, 4);
    if (is_half) {
        size_t widen = FLAT_TABLE(out, steps, 0, FLAT_SLOT, FLAT_SLOT);
        flat_vector(out, widen + 4, (const int32_t[]){0}, 1, 4);
        flat_vector(out, widen + 8, (const int32_t[]){2}, 1, 4);
    }
    size_t convolve = FLAT_TABLE(out, steps + 4 * is_half, 1, FLAT_SLOT, FLAT_ABSENT);
    flat_vector(out, convolve + 4, (const int32_t[]){-1, is_half ? 2 : 0, 1}, 3, 4);
    tflite_buffers(out, model + 16, type, channels);
}
