/*
 * The first CONV_2D of a TensorFlow Lite model. The file is a FlatBuffer, read in place: a read
 * outside it gives zero and marks the file as broken, which is checked before anything is trusted.
 */
#include <string.h>

#include "conv/npy.h"
#include "conv/weights_formats.h"

/* Field numbers and values from TensorFlow Lite's schema. */
enum { MODEL_OPERATOR_CODES = 1, MODEL_SUBGRAPHS, MODEL_DESCRIPTION, MODEL_BUFFERS };
enum { CODE_OLD_BUILTIN = 0, CODE_BUILTIN = 3 };
enum { SUBGRAPH_TENSORS = 0, SUBGRAPH_OPERATORS = 3 };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTIZATION };
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZEROS, QUANTIZATION_DIMENSION = 6 };
enum { BUFFER_DATA };
enum { CONV_2D = 3, DEQUANTIZE = 6 };
enum { FLOAT32, FLOAT16, INT32, UINT8, INT64, INT8 = 9 };

struct vector {
    uint64_t start, count;
};

struct model {
    const uint8_t *bytes;
    size_t size;
    bool broken;
    struct vector codes, buffers, tensors, operators;
};

static uint64_t number_at(struct model *model, uint64_t at, size_t width)
{
    uint64_t value = 0;
    if (range_fits(at, width, model->size))
        memcpy(&value, model->bytes + at, width);
    else
        model->broken = true;
    return value;
}

static float float_at(struct model *model, uint64_t at)
{
    uint32_t bits = number_at(model, at, 4);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Places are offsets in the file, and 0 stands for a table or a field that is absent. */
static uint64_t field_of(struct model *model, uint64_t table, unsigned field)
{
    if (!table)
        return 0;
    uint64_t layout = table - (int32_t)number_at(model, table, 4), entry = 4 + 2 * field;
    uint64_t offset = entry < number_at(model, layout, 2) ? number_at(model, layout + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static uint64_t scalar_of(struct model *model, uint64_t table, unsigned field, size_t width)
{
    uint64_t at = field_of(model, table, field);
    return at ? number_at(model, at, width) : 0;
}

static uint64_t child_of(struct model *model, uint64_t table, unsigned field)
{
    uint64_t at = field_of(model, table, field);
    return at ? at + number_at(model, at, 4) : 0;
}

static struct vector vector_of(struct model *model, uint64_t table, unsigned field, size_t width)
{
    uint64_t at = child_of(model, table, field);
    struct vector vector = {at + 4, at ? number_at(model, at, 4) : 0};
    if (!range_fits(vector.start, vector.count * width, model->size)) {
        model->broken = true;
        vector.count = 0;
    }
    return vector;
}

static uint32_t word_in(struct model *model, struct vector vector, uint64_t i)
{
    model->broken |= i >= vector.count;
    return i < vector.count ? number_at(model, vector.start + 4 * i, 4) : 0;
}

static uint64_t table_in(struct model *model, struct vector vector, uint64_t i)
{
    uint32_t offset = word_in(model, vector, i);
    return offset ? vector.start + 4 * i + offset : 0;
}

static uint32_t operation_of(struct model *model, uint64_t step)
{
    uint64_t code = table_in(model, model->codes, scalar_of(model, step, OPERATOR_CODE, 4));
    return max_u64(scalar_of(model, code, CODE_OLD_BUILTIN, 1),
                   scalar_of(model, code, CODE_BUILTIN, 4));
}

/* Touches the whole graph, so that a cut is noticed even where it spares the first layer. */
static void open_model(struct model *model)
{
    uint64_t root = number_at(model, 0, 4);
    uint64_t graph = table_in(model, vector_of(model, root, MODEL_SUBGRAPHS, 4), 0);
    model->codes = vector_of(model, root, MODEL_OPERATOR_CODES, 4);
    model->buffers = vector_of(model, root, MODEL_BUFFERS, 4);
    model->tensors = vector_of(model, graph, SUBGRAPH_TENSORS, 4);
    model->operators = vector_of(model, graph, SUBGRAPH_OPERATORS, 4);
    vector_of(model, root, MODEL_DESCRIPTION, 1);
    for (uint64_t i = 0; i < model->buffers.count; i++)
        vector_of(model, table_in(model, model->buffers, i), BUFFER_DATA, 1);
    for (uint64_t i = 0; i < model->tensors.count; i++) {
        vector_of(model, table_in(model, model->tensors, i), TENSOR_SHAPE, 4);
        vector_of(model, table_in(model, model->tensors, i), TENSOR_NAME, 1);
    }
    for (uint64_t i = 0; i < model->operators.count; i++)
        operation_of(model, table_in(model, model->operators, i));
}

/* A model with float16 weights stores them behind a DEQUANTIZE. */
static uint64_t stored_tensor(struct model *model, uint32_t number)
{
    for (uint64_t i = 0; i < model->operators.count; i++) {
        uint64_t step = table_in(model, model->operators, i);
        if (operation_of(model, step) == DEQUANTIZE &&
            word_in(model, vector_of(model, step, OPERATOR_OUTPUTS, 4), 0) == number) {
            number = word_in(model, vector_of(model, step, OPERATOR_INPUTS, 4), 0);
            break;
        }
    }
    return table_in(model, model->tensors, number);
}

static size_t width_of(unsigned type)
{
    static const size_t widths[] = {
        [FLOAT32] = 4, [FLOAT16] = 2, [INT32] = 4, [UINT8] = 1, [INT64] = 8, [INT8] = 1};
    return type < COUNT_OF(widths) ? widths[type] : 0;
}

static double stored_value(struct model *model, unsigned type, uint64_t at)
{
    uint64_t bits = number_at(model, at, width_of(type));
    if (type == FLOAT32 || type == FLOAT16)
        return type == FLOAT32 ? float_at(model, at) : float_of_half(bits);
    return type == INT8 ? (int8_t)bits : type == INT32 ? (int32_t)bits : (double)(int64_t)bits;
}

static int read_values(struct model *model, uint64_t tensor, size_t channels, size_t each,
                       float *values, struct error *error)
{
    unsigned type = scalar_of(model, tensor, TENSOR_TYPE, 1);
    uint64_t buffer = table_in(model, model->buffers, scalar_of(model, tensor, TENSOR_BUFFER, 4));
    struct vector data = vector_of(model, buffer, BUFFER_DATA, 1);
    if (!width_of(type) || data.count != channels * each * width_of(type))
        return FAIL(error, EINVAL, "its first CONV_2D has no plain array of %zu values (type %u)",
                    channels * each, type);

    uint64_t quantization = child_of(model, tensor, TENSOR_QUANTIZATION);
    struct vector scales = vector_of(model, quantization, QUANTIZATION_SCALES, 4);
    struct vector zeros = vector_of(model, quantization, QUANTIZATION_ZEROS, 8);
    bool is_quantized = type != FLOAT32 && type != FLOAT16;
    bool by_channel =
        scales.count == channels && scalar_of(model, quantization, QUANTIZATION_DIMENSION, 4) == 0;
    if (is_quantized && ((scales.count != 1 && !by_channel) || zeros.count != scales.count))
        return FAIL(error, EINVAL,
                    "its first CONV_2D is quantised neither by tensor nor by output channel");
    for (size_t i = 0; i < channels * each; i++) {
        double value = stored_value(model, type, data.start + i * width_of(type));
        size_t channel = by_channel ? i / each : 0;
        if (is_quantized)
            value = (value - stored_value(model, INT64, zeros.start + 8 * channel)) *
                    float_at(model, scales.start + 4 * channel);
        values[i] = (float)value;
    }
    return 0;
}

static int read_convolution(struct model *model, uint64_t step, struct weights *weights,
                            struct error *error)
{
    struct vector inputs = vector_of(model, step, OPERATOR_INPUTS, 4);
    uint64_t filter = stored_tensor(model, word_in(model, inputs, 1));
    struct vector shape = vector_of(model, filter, TENSOR_SHAPE, 4);
    TRY(weights_allocate(weights, word_in(model, shape, 0), word_in(model, shape, 3),
                         word_in(model, shape, 1), word_in(model, shape, 2), error));

    size_t area = (size_t)weights->kernel * weights->kernel, taps = area * INPUT_CHANNELS;
    SCOPED_FREE float *ohwi = xcalloc(weights->channels * taps, sizeof *ohwi);
    TRY(read_values(model, filter, weights->channels, taps, ohwi, error));
    for (size_t i = 0; i < weights->channels * taps; i++) {
        size_t tap = i % taps;
        weights->weight[i] = ohwi[i - tap + tap % area * INPUT_CHANNELS + tap / area];
    }
    uint32_t bias = inputs.count > 2 ? word_in(model, inputs, 2) : UINT32_MAX;
    if (bias == UINT32_MAX)
        return 0;
    return read_values(model, stored_tensor(model, bias), weights->channels, 1, weights->bias,
                       error);
}

int weights_parse_tflite(const uint8_t *bytes, size_t size, struct weights *weights,
                         struct error *error)
{
    struct model model = {.bytes = bytes, .size = size};
    open_model(&model);
    uint64_t first = 0;
    for (uint64_t i = 0; i < model.operators.count && !first; i++) {
        uint64_t step = table_in(&model, model.operators, i);
        first = operation_of(&model, step) == CONV_2D ? step : 0;
    }
    weights->form = "tflite";
    int result = first ? read_convolution(&model, first, weights, error)
                       : FAIL(error, EINVAL, "the TensorFlow Lite model has no CONV_2D");
    if (model.broken)
        return FAIL(error, EINVAL, "the TensorFlow Lite model is cut short or malformed");
    return result;
}
