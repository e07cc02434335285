#include "base/json_values.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SECONDS_PER_DAY = 86400 };

void json_add_base64(struct json_writer *json, const void *bytes, size_t size)
{
    struct buffer *out = json_start_value(json, NULL);
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *in = bytes;
    char *at = buffer_extend(out, divide_up(size, 3) * 4 + 2);
    *at++ = '"';
    for (size_t i = 0; i < size; i += 3, at += 4) {
        size_t left = size - i;
        uint32_t bits = in[i] << 16 | (left > 1 ? in[i + 1] << 8 : 0) | (left > 2 ? in[i + 2] : 0);
        at[0] = digits[bits >> 18];
        at[1] = digits[bits >> 12 & 63];
        at[2] = left > 1 ? digits[bits >> 6 & 63] : '=';
        at[3] = left > 2 ? digits[bits & 63] : '=';
    }
    *at = '"';
}

/* `scientific` is "D.DDDe+XX", with no sign. */
static void lay_out(struct buffer *out, const char *scientific)
{
    const char *mark = strchr(scientific, 'e');
    int exponent = (int)strtol(mark + 1, NULL, 10), count = 0;
    char digits[24];
    for (const char *at = scientific; at < mark; at++)
        if (*at != '.')
            digits[count++] = *at;
    while (count > 1 && digits[count - 1] == '0')
        count--;

    int whole = exponent + 1;
    bool is_plain = exponent >= -4 && exponent < 16;
    if (is_plain && whole <= 0) {
        buffer_append(out, "0.000", (size_t)(2 - whole));
        buffer_append(out, digits, (size_t)count);
    } else if (is_plain && whole >= count) {
        buffer_append(out, digits, (size_t)count);
        buffer_append(out, "000000000000000", (size_t)(whole - count));
        buffer_append(out, ".0", 2);
    } else {
        int point = is_plain ? whole : 1;
        buffer_append(out, digits, (size_t)point);
        buffer_append(out, ".", count > point);
        buffer_append(out, digits + point, (size_t)(count - point));
        buffer_append_text(out, is_plain ? "" : mark);
    }
}

/*
 * C's library cannot find a number's shortest digits, except by trying. That of C++, which snappy
 * needs anyway, can: these are std::to_chars() under the names that its ABI fixes.
 */
struct to_chars_result {
    char *end;
    int error;
};
enum { CHARS_SCIENTIFIC = 1 };
struct to_chars_result float_to_chars(char *start, char *end, float value,
                                      int format) __asm__("_ZSt8to_charsPcS_fSt12chars_format");
struct to_chars_result double_to_chars(char *start, char *end, double value,
                                       int format) __asm__("_ZSt8to_charsPcS_dSt12chars_format");

void json_add_shortest(struct json_writer *json, double value, bool is_single)
{
    struct buffer *out = json_start_value(json, NULL);
    if (!isfinite(value)) {
        buffer_append_text(out, "null");
        return;
    }
    buffer_append(out, "-", signbit(value) != 0);
    value = fabs(value);
    char text[32], *end = text + sizeof text - 1;
    struct to_chars_result written = is_single
                                         ? float_to_chars(text, end, (float)value, CHARS_SCIENTIFIC)
                                         : double_to_chars(text, end, value, CHARS_SCIENTIFIC);
    *written.end = '\0';
    lay_out(out, text);
}

static void append_date(struct buffer *out, int64_t days)
{
    time_t seconds = days * SECONDS_PER_DAY;
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    int year = date.tm_year + 1900;
    buffer_printf(out, year >= 0 && year <= 9999 ? "%04d-%02d-%02d" : "%+05d-%02d-%02d", year,
                  date.tm_mon + 1, date.tm_mday);
}

/* Six digits, or nine if they are needed. */
static void append_fraction(struct buffer *out, int64_t ticks, int64_t per_second)
{
    int64_t nanoseconds = ticks % per_second * (1000000000 / per_second);
    if (nanoseconds % 1000)
        buffer_printf(out, ".%09" PRId64, nanoseconds);
    else if (nanoseconds)
        buffer_printf(out, ".%06" PRId64, nanoseconds / 1000);
}

static void append_clock(struct buffer *out, int64_t ticks, int64_t per_second, bool is_utc)
{
    int64_t seconds = ticks / per_second;
    buffer_printf(out, "%02" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60,
                  seconds % 60);
    append_fraction(out, ticks, per_second);
    buffer_append_text(out, is_utc ? "+00:00\"" : "\"");
}

void json_add_date(struct json_writer *json, int64_t days)
{
    struct buffer *out = json_start_value(json, NULL);
    buffer_append_text(out, "\"");
    append_date(out, days);
    buffer_append_text(out, "\"");
}

void json_add_time(struct json_writer *json, int64_t ticks, int64_t per_second, bool is_utc)
{
    struct buffer *out = json_start_value(json, NULL);
    buffer_append_text(out, "\"");
    append_clock(out, ticks, per_second, is_utc);
}

void json_add_timestamp(struct json_writer *json, int64_t ticks, int64_t per_second, bool is_utc)
{
    json_add_timestamp_from_day(json, 0, ticks, per_second, is_utc);
}

void json_add_timestamp_from_day(struct json_writer *json, int64_t day, int64_t ticks,
                                 int64_t per_second, bool is_utc)
{
    struct buffer *out = json_start_value(json, NULL);
    int64_t per_day = per_second * SECONDS_PER_DAY, rest = ticks % per_day;
    buffer_append_text(out, "\"");
    append_date(out, day + ticks / per_day - (rest < 0));
    buffer_append_text(out, "T");
    append_clock(out, rest < 0 ? rest + per_day : rest, per_second, is_utc);
}

void json_add_interval(struct json_writer *json, int32_t months, int32_t days, int64_t microseconds)
{
    struct buffer *out = json_start_value(json, NULL);
    buffer_printf(out, "\"P%dM%dDT%" PRId64, months, days, microseconds / 1000000);
    append_fraction(out, microseconds, 1000000);
    buffer_append_text(out, "S\"");
}

void json_add_uuid(struct json_writer *json, uint64_t high, uint64_t low)
{
    struct buffer *out = json_start_value(json, NULL);
    buffer_printf(out, "\"%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64 "\"",
                  high >> 32, high >> 16 & 0xffff, high & 0xffff, low >> 48, low & 0xffffffffffff);
}
