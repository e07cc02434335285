#include "dataset/split_words.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"

enum { TRAIN, VALIDATION, VAL, TEST, SPLIT_COUNT };

static const char *const SPLITS[SPLIT_COUNT] = {"train", "validation", "val", "test"};

static const struct {
    const char *word;
    int split;
} SYNONYMS[] = {
    {"training", TRAIN}, {"valid", VALIDATION}, {"dev", VALIDATION},
    {"eval", TEST},      {"evaluation", TEST},  {"testing", TEST},
};

static bool is_letter(char c)
{
    return isalpha((unsigned char)c) || (unsigned char)c >= 0x80;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

struct named_splits split_words_find(const char *path, enum split_words words)
{
    unsigned by_name = 0, by_synonym = 0;
    for (const char *at = path; *at;) {
        size_t length = 0;
        while (is_letter(at[length]))
            length++;
        for (int split = 0; length && split < SPLIT_COUNT; split++)
            by_name |= (unsigned)is_word(at, length, SPLITS[split]) << split;
        for (size_t i = 0; length && i < COUNT_OF(SYNONYMS); i++)
            by_synonym |= (unsigned)is_word(at, length, SYNONYMS[i].word) << SYNONYMS[i].split;
        at += length ? length : 1;
    }
    unsigned found = by_name || words == SPLIT_WORDS_FIRST ? by_name : by_synonym;
    if (found & 1U << VALIDATION)
        found &= ~(1U << VAL);
    struct named_splits named = {0};
    for (int split = 0; split < SPLIT_COUNT && !named.rival; split++)
        if (found & 1U << split)
            *(named.split ? &named.rival : &named.split) = SPLITS[split];
    return named;
}
