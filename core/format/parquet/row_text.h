/* Single values of a Parquet row, as JSON text. docs/remote.md gives the rules; they never change.
 */
#pragma once

#include "base/buffer.h"

void row_text_string(struct buffer *out, const char *text, size_t length);
void row_text_base64(struct buffer *out, const void *bytes, size_t size);

/* `value` divided by ten to the power of `scale`, which is at most 38. */
void row_text_decimal(struct buffer *out, __int128 value, unsigned scale);

/* The fewest digits that read back the same at that width, laid out as Python does. */
void row_text_double(struct buffer *out, double value);
void row_text_float(struct buffer *out, float value);

/* These give ISO 8601 in quotes. `ticks` are since 1970, or since midnight. */
void row_text_date(struct buffer *out, int64_t days);
void row_text_time(struct buffer *out, int64_t ticks, int64_t per_second, bool is_utc);
void row_text_timestamp(struct buffer *out, int64_t ticks, int64_t per_second, bool is_utc);
void row_text_interval(struct buffer *out, int32_t months, int32_t days, int64_t microseconds);

void row_text_uuid(struct buffer *out, uint64_t high, uint64_t low);
