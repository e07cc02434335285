#include "conv/npy.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_BYTES = 6, PREAMBLE_BYTES = 10 };

uint64_t npy_count(const struct npy_form *form)
{
    uint64_t count = 1;
    for (size_t i = 0; i < form->rank; i++)
        count *= form->sides[i];
    return count;
}

uint64_t npy_file_size(const struct npy_form *form)
{
    return NPY_HEADER_BYTES + npy_count(form) * dtype_size(form->dtype);
}

void npy_write_header(const struct npy_form *form, char header[NPY_HEADER_BYTES])
{
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_append(&text, MAGIC, MAGIC_BYTES);
    buffer_append(&text, (const char[]){1, 0, NPY_HEADER_BYTES - PREAMBLE_BYTES, 0}, 4);
    buffer_printf(&text, "{'descr': '<f%zu', 'fortran_order': False, 'shape': (",
                  dtype_size(form->dtype));
    for (size_t i = 0; i < form->rank; i++)
        buffer_printf(&text, "%s%" PRIu32, i ? ", " : "", form->sides[i]);
    buffer_append_text(&text, form->rank == 1 ? ",), }" : "), }");
    memset(header, ' ', NPY_HEADER_BYTES - 1);
    memcpy(header, text.data, text.size);
    header[NPY_HEADER_BYTES - 1] = '\n';
}

void npy_append(struct buffer *out, const struct npy_form *form, const void *values)
{
    npy_write_header(form, buffer_extend(out, NPY_HEADER_BYTES));
    buffer_append(out, values, npy_file_size(form) - NPY_HEADER_BYTES);
}

float float_of_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                      : exponent == 0 ? ldexpf(fraction, -24)
                                      : ldexpf(fraction + 1024, exponent - 25);
    return half >> 15 ? -magnitude : magnitude;
}

/* What follows 'key': in the header's dictionary, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), ": ") : "";
}

static int parse_form(const char *header, struct npy_form *form, struct error *error)
{
    const char *type = value_of(header, "'descr'"), *at = value_of(header, "'shape'");
    if (!text_starts_with(type, "'<f4'") && !text_starts_with(type, "'<f2'"))
        return FAIL(error, EINVAL, "its type is %.*s, not float32 or float16",
                    (int)strcspn(type, ","), type);
    if (!text_starts_with(value_of(header, "'fortran_order'"), "False"))
        return FAIL(error, EINVAL, "it is in Fortran order; save numpy.ascontiguousarray() of it");
    *form = (struct npy_form){.dtype = type[3] == '2' ? DTYPE_FLOAT16 : DTYPE_FLOAT32};
    if (*at != '(')
        return FAIL(error, EINVAL, "its header has no shape");
    uint64_t count = 1;
    for (at++; *(at += strspn(at, ", ")) != ')';) {
        char *end;
        uint64_t side = strtoull(at, &end, 10);
        if (end == at || side > UINT32_MAX || (count *= side) > UINT32_MAX)
            return FAIL(error, EINVAL, "its shape is malformed or too large");
        if (form->rank == NPY_MAX_RANK)
            return FAIL(error, EINVAL, "it has over %d dimensions", NPY_MAX_RANK);
        form->sides[form->rank++] = side;
        at = end;
    }
    return 0;
}

int npy_parse(const void *bytes, size_t size, struct npy_form *form, float **values,
              struct error *error)
{
    const char *start = bytes;
    if (size < PREAMBLE_BYTES + 2 || memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return FAIL(error, EINVAL, "not a .npy file");
    uint32_t header_size = 0;
    size_t length_bytes = start[MAGIC_BYTES] == 1 ? 2 : 4, preamble = 8 + length_bytes;
    memcpy(&header_size, start + 8, length_bytes);
    if (!range_fits(preamble, header_size, size))
        return FAIL(error, EINVAL, "it is cut short within its header");
    SCOPED_FREE char *header = xstrndup(start + preamble, header_size);
    TRY(parse_form(header, form, error));

    size_t count = npy_count(form), offset = preamble + header_size;
    if (!range_fits(offset, count * dtype_size(form->dtype), size))
        return FAIL(error, EINVAL, "it is cut short: %zu bytes of %zu", size,
                    offset + count * dtype_size(form->dtype));
    *values = xcalloc(count, sizeof **values);
    if (form->dtype == DTYPE_FLOAT32)
        memcpy(*values, start + offset, count * sizeof **values);
    for (size_t i = 0; form->dtype == DTYPE_FLOAT16 && i < count; i++) {
        uint16_t half;
        memcpy(&half, start + offset + 2 * i, sizeof half);
        (*values)[i] = float_of_half(half);
    }
    return 0;
}
