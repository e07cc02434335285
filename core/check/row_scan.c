#include "check/row_scan.h"

#include <cjson/cJSON.h>
#include <string.h>

#include "base/text.h"
#include "base/text_scan.h"

/* Each pass_ function returns what follows the thing at `at`, or NULL if that is not valid. */

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static const char *pass_space(const char *at, const char *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

/* With the space on both sides of it. */
static const char *pass_mark(const char *at, const char *end, char mark)
{
    at = pass_space(at, end);
    return at < end && *at == mark ? pass_space(at + 1, end) : NULL;
}

static const char *pass_word(const char *at, const char *end, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? at + length : NULL;
}

static const char *pass_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : NULL;
}

static const char *pass_number(const char *at, const char *end)
{
    at += *at == '-';
    if (at < end && *at == 'I')
        return pass_word(at, end, "Infinity");
    at = at < end && *at == '0' ? at + 1 : pass_digits(at, end);
    if (at && at < end && *at == '.')
        at = pass_digits(at + 1, end);
    if (at && at < end && (*at == 'e' || *at == 'E'))
        at = pass_digits(at + 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-')), end);
    return at;
}

/* \uXXXX */
static const char *pass_code_unit(const char *at, const char *end, uint32_t *unit)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return NULL;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        unsigned digit = (unsigned char)at[i] - '0', letter = ((unsigned char)at[i] | 0x20) - 'a';
        if (digit > 9 && letter > 5)
            return NULL;
        *unit = *unit << 4 | (digit <= 9 ? digit : letter + 10);
    }
    return at + 6;
}

/* Half a surrogate pair is refused, as it cannot be written in UTF-8. */
static const char *pass_escape(const char *at, const char *end, uint32_t *point)
{
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (end - at >= 2 && meanings[(unsigned char)at[1]]) {
        *point = (unsigned char)meanings[(unsigned char)at[1]];
        return at + 2;
    }
    at = pass_code_unit(at, end, point);
    if (!at || *point < 0xd800 || *point >= 0xe000)
        return at;
    uint32_t low;
    at = pass_code_unit(at, end, &low);
    if (!at || *point >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
        return NULL;
    *point = 0x10000 + ((*point - 0xd800) << 10) + (low - 0xdc00);
    return at;
}

static char *put_utf8(char *out, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(leads[more] | point >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

/* Appends what it stands for to `meaning`, unless that is NULL. */
static const char *pass_string(const char *at, const char *end, struct buffer *meaning)
{
    if (at == end || *at++ != '"')
        return NULL;
    char *out = meaning ? buffer_extend(meaning, (size_t)(end - at)) : NULL;
    for (;;) {
        const char *stop = pass_unescaped(at, end, out);
        if (out)
            out += stop - at;
        if (stop < end && *stop == '"') {
            if (out)
                buffer_truncate(meaning, (size_t)(out - meaning->data));
            return stop + 1;
        }
        uint32_t point;
        at = stop < end && *stop == '\\' ? pass_escape(stop, end, &point) : NULL;
        if (!at)
            return NULL;
        if (out)
            out = put_utf8(out, point);
    }
}

static const char *pass_value(const char *at, const char *end, unsigned depth);

bool row_text_is_blank(const char *text, size_t size)
{
    return !size || pass_space(text, text + size) == text + size;
}

/* Of a key that is repeated the last counts, as in parsers. */
static const char *pass_text(const char *at, const char *end, struct row_scan *scan)
{
    struct buffer *text = &scan->text;
    bool is_string = at < end && *at == '"';
    buffer_truncate(text, 0);
    const char *next = is_string ? pass_string(at, end, text) : pass_value(at, end, 1);
    if (!next)
        return NULL;
    if (!is_string)
        buffer_append(text, at, (size_t)(next - at));
    bool is_empty = is_string ? row_text_is_blank(text->data, text->size)
                              : (*at == '[' || *at == '{') && pass_space(at + 1, end) + 1 == next;
    scan->text_state = *at == 'n' ? ROW_TEXT_NULL : is_empty ? ROW_TEXT_EMPTY : ROW_TEXT_PRESENT;
    return next;
}

/* `scan` is NULL below the top. */
static const char *pass_member(const char *at, const char *end, unsigned depth,
                               struct row_scan *scan)
{
    size_t key = scan ? scan->keys.size : 0;
    at = pass_string(at, end, scan ? &scan->keys : NULL);
    at = at ? pass_mark(at, end, ':') : NULL;
    if (at && scan) {
        buffer_truncate(&scan->keys, key + strlen(scan->keys.data + key));
        buffer_append(&scan->keys, "", 1);
        if (strcmp(scan->keys.data + key, scan->text_key) == 0)
            return pass_text(at, end, scan);
    }
    return at ? pass_value(at, end, depth) : NULL;
}

/* An object or a list. */
static const char *pass_items(const char *at, const char *end, unsigned depth,
                              struct row_scan *scan)
{
    char closing = *at == '{' ? '}' : ']';
    if (++depth > CJSON_NESTING_LIMIT)
        return NULL;
    at = pass_space(at + 1, end);
    for (bool is_first = true; at == end || *at != closing; is_first = false) {
        at = is_first ? at : pass_mark(at, end, ',');
        if (at)
            at = closing == '}' ? pass_member(at, end, depth, scan) : pass_value(at, end, depth);
        if (!at)
            return NULL;
        at = pass_space(at, end);
    }
    return at + 1;
}

static const char *pass_value(const char *at, const char *end, unsigned depth)
{
    switch (at < end ? *at : '\0') {
    case '\0':
        return NULL;
    case '"':
        return pass_string(at, end, NULL);
    case '{':
    case '[':
        return pass_items(at, end, depth, NULL);
    case 't':
        return pass_word(at, end, "true");
    case 'f':
        return pass_word(at, end, "false");
    case 'n':
        return pass_word(at, end, "null");
    case 'N':
        return pass_word(at, end, "NaN");
    default:
        return pass_number(at, end);
    }
}

bool row_scan(struct row_scan *scan, const char *bytes, size_t size)
{
    const char *end = bytes + size, *at = pass_space(bytes, end);
    buffer_truncate(&scan->keys, 0);
    scan->text_state = ROW_TEXT_ABSENT;
    scan->is_object = at < end && *at == '{';
    at = scan->is_object ? pass_items(at, end, 0, scan) : pass_value(at, end, 0);
    return at && pass_space(at, end) == end && text_utf8_span(bytes, size) == size;
}

void row_scan_free(struct row_scan *scan)
{
    buffer_free(&scan->keys);
    buffer_free(&scan->text);
}

const char *row_scan_next_key(const struct row_scan *scan, const char *key)
{
    size_t next = key ? (size_t)(key - scan->keys.data) + strlen(key) + 1 : 0;
    return next < scan->keys.size ? scan->keys.data + next : NULL;
}
