#include "format/parquet/row_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SECONDS_PER_DAY = 86400 };

static bool needs_escape(unsigned char byte)
{
    return byte < 0x20 || byte == '"' || byte == '\\';
}

/* Whether any of eight bytes does, by the usual test for a zero byte in a word. */
static bool word_needs_escape(const char *bytes)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    uint64_t below =
        (word - ones * 0x20) | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return below & ~word & ones * 0x80;
}

void row_text_string(struct buffer *out, const char *text, size_t length)
{
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    buffer_append(out, "\"", 1);
    for (const char *end = text + length; text < end; text++) {
        const char *plain = text;
        while (end - text >= 8 && !word_needs_escape(text))
            text += 8;
        while (text < end && !needs_escape((unsigned char)*text))
            text++;
        buffer_append(out, plain, (size_t)(text - plain));
        if (text == end)
            break;
        const char *known = memchr(special, *text, sizeof special - 1);
        if (known)
            buffer_append(out, (char[]){'\\', letters[known - special]}, 2);
        else
            buffer_printf(out, "\\u%04x", *text);
    }
    buffer_append(out, "\"", 1);
}

void row_text_base64(struct buffer *out, const void *bytes, size_t size)
{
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

void row_text_decimal(struct buffer *out, __int128 value, unsigned scale)
{
    char text[48], *at = text + sizeof text;
    unsigned __int128 rest = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    for (unsigned place = 0; rest || place <= scale; place++) {
        if (place == scale && scale)
            *--at = '.';
        /* Dividing 128 bits is slow, and few numbers need it. */
        unsigned __int128 tenth = rest >> 64 ? rest / 10 : (uint64_t)rest / 10;
        *--at = (char)('0' + (rest - tenth * 10));
        rest = tenth;
    }
    if (value < 0)
        *--at = '-';
    buffer_append(out, at, (size_t)(text + sizeof text - at));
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

static bool reads_back(const char *text, double value, bool is_single)
{
    return is_single ? strtof(text, NULL) == value : strtod(text, NULL) == value;
}

/* Just above a power of two the gaps double, so digits rounded up may fit where the nearest do not.
 */
static bool fits_rounded_up(char *text, double value, bool is_single)
{
    int exponent;
    char *last = strchr(text, 'e') - 1;
    if (frexp(value, &exponent) != 0.5 || *last == '9')
        return false;
    ++*last;
    return reads_back(text, value, is_single);
}

static void append_shortest(struct buffer *out, double value, bool is_single)
{
    if (!isfinite(value)) {
        buffer_append_text(out, "null");
        return;
    }
    buffer_append(out, "-", signbit(value) != 0);
    value = fabs(value);
    /* A normal number that needs fewer than these digits comes out with zeros at the end. */
    bool is_tiny = value < (is_single ? FLT_MIN : DBL_MIN);
    int digits = is_tiny ? 1 : is_single ? FLT_DIG : DBL_DIG;
    int enough = is_single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    char text[48];
    for (;; digits++) {
        snprintf(text, sizeof text, "%.*e", digits - 1, value);
        if (digits == enough || reads_back(text, value, is_single) ||
            fits_rounded_up(text, value, is_single))
            break;
    }
    lay_out(out, text);
}

void row_text_double(struct buffer *out, double value)
{
    append_shortest(out, value, false);
}

void row_text_float(struct buffer *out, float value)
{
    append_shortest(out, value, true);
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

void row_text_date(struct buffer *out, int64_t days)
{
    buffer_append_text(out, "\"");
    append_date(out, days);
    buffer_append_text(out, "\"");
}

void row_text_time(struct buffer *out, int64_t ticks, int64_t per_second, bool is_utc)
{
    buffer_append_text(out, "\"");
    append_clock(out, ticks, per_second, is_utc);
}

void row_text_timestamp(struct buffer *out, int64_t ticks, int64_t per_second, bool is_utc)
{
    int64_t per_day = per_second * SECONDS_PER_DAY, rest = ticks % per_day;
    buffer_append_text(out, "\"");
    append_date(out, ticks / per_day - (rest < 0));
    buffer_append_text(out, "T");
    append_clock(out, rest < 0 ? rest + per_day : rest, per_second, is_utc);
}

void row_text_interval(struct buffer *out, int32_t months, int32_t days, int64_t microseconds)
{
    buffer_printf(out, "\"P%dM%dDT%" PRId64, months, days, microseconds / 1000000);
    append_fraction(out, microseconds, 1000000);
    buffer_append_text(out, "S\"");
}

void row_text_uuid(struct buffer *out, uint64_t high, uint64_t low)
{
    buffer_printf(out, "\"%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64 "\"",
                  high >> 32, high >> 16 & 0xffff, high & 0xffff, low >> 48, low & 0xffffffffffff);
}
