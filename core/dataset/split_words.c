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

/* Moves on to the next run of letters, and returns its length; 0 at the end. */
static size_t next_word(const char **at)
{
    while (**at && !is_letter(**at))
        ++*at;
    size_t length = 0;
    while (is_letter((*at)[length]))
        length++;
    return length;
}

static unsigned splits_named(const char *word, size_t length)
{
    unsigned found = 0;
    for (int split = 0; split < SPLIT_COUNT; split++)
        found |= (unsigned)is_word(word, length, SPLITS[split]) << split;
    return found;
}

static unsigned splits_meant(const char *word, size_t length)
{
    unsigned found = 0;
    for (size_t i = 0; i < COUNT_OF(SYNONYMS); i++)
        found |= (unsigned)is_word(word, length, SYNONYMS[i].word) << SYNONYMS[i].split;
    return found;
}

bool split_words_set_aside(const char *path)
{
    static const char *const others[] = {
        "holdout", "heldout",  "held",  "devset", "devtest", "testdev", "testset",
        "valset",  "validate", "tests", "evals",  "tmp",     "temp",    "temporary",
        "backup",  "bak",      "old",   "copy",   "trash",   "partial", "incomplete"};
    for (size_t length; (length = next_word(&path)); path += length) {
        if ((splits_named(path, length) | splits_meant(path, length)) & ~(1U << TRAIN))
            return true;
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (is_word(path, length, others[i]))
                return true;
    }
    return false;
}

struct named_splits split_words_find(const char *path, enum split_words words)
{
    unsigned by_name = 0, by_synonym = 0;
    const char *latest = path; /* the last synonym so far */
    for (size_t length; (length = next_word(&path)); path += length) {
        unsigned meant = splits_meant(path, length);
        by_name |= splits_named(path, length);
        if (meant) {
            by_synonym = memchr(latest, '/', (size_t)(path - latest)) ? meant : by_synonym | meant;
            latest = path;
        }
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
