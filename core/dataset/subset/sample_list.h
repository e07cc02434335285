/*
 * The samples that one file of --include or --exclude names. It keeps hashes and no text. Once it
 * has met all shards, any thread may ask it.
 */
#pragma once

#include "shard/shard.h"

/* What an entry needs besides a key. */
enum list_form {
    LIST_BY_KEY = 1 << 0,
    LIST_BY_MEMBER = 1 << 1, /* some keys have dots, so they may be the names of files */
    LIST_BY_SHARD = 1 << 2,
    LIST_BY_SPLIT = 1 << 3,
    LIST_BY_SPLIT_AND_SHARD = 1 << 4,
    LIST_BY_PATH = 1 << 5, /* of the shard, from any slash on */
};

/* What a report says of a shard as a whole, from the mildest on. */
enum verdict { VERDICT_NONE, VERDICT_BAD_SAMPLES, VERDICT_DAMAGED, VERDICT_UNREADABLE };

struct reported_shard {
    char *location, *split;
    uint64_t file; /* from sample_list_hash_file() */
    enum verdict verdict;
    size_t likeness; /* of the shard that is most like it; 0 if none is */
    uint32_t row;    /* of the findings about it as a whole */
};

struct sample_list {
    char *name;
    unsigned forms;
    uint64_t digest; /* the same for the same entries, however they are saved */
    struct list_entry *entries;
    size_t entry_count, entry_capacity;
    uint32_t *heads, *nexts; /* chains of entries, one for each; both count from 1 */
    struct list_row *rows;
    size_t row_count, row_capacity;
    atomic_size_t unmatched, first_doubled_line;

    /* From a report of `check`. */
    struct reported_shard *shards;
    size_t shard_count, shard_capacity;
};

/* `list` starts zeroed. Free it whatever the result. */
int sample_list_load(struct sample_list *list, const char *path, bool is_to_exclude,
                     struct error *error);
void sample_list_free(struct sample_list *list);

/* Where a shard stands. `home` is its split before samples were moved. */
struct list_place {
    const struct shard *shard;
    size_t position;
    const char *split, *home;
};

/* Lets a report find its shards, even if they have moved. */
void sample_list_meet(struct sample_list *list, const struct list_place *place);

/* The list as it bears on one shard. */
struct list_probe {
    struct sample_list *list;
    enum verdict verdict;
    bool has_rows;
    const char *location;
    uint32_t shard_mark;
    uint64_t of_report, of_shard, of_split, of_both; /* scopes */
    struct buffer text;
};

struct list_probe list_probe_start(struct sample_list *list, const struct list_place *place);
void list_probe_end(struct list_probe *probe);

/* Whether any sample of the shard could be listed. */
bool list_probe_may_match(const struct list_probe *probe);

/* Notes the entries that match. `index` may be NULL for rows. */
bool list_probe_has(struct list_probe *probe, const struct index *index, uint32_t sample,
                    const char *key);

/* Call it once every sample has been asked about. */
void sample_list_warn(const struct sample_list *list);

/* For the readers of each kind of file. */

/* An entry that matches nothing is counted, unless it is a guess, as a title is. */
uint32_t sample_list_add_row(struct sample_list *list, size_t line, bool is_guess);
void sample_list_add(struct sample_list *list, uint32_t row, uint64_t scope, const char *key,
                     size_t length);

/* `split` may be NULL, and `position` COUNT_UNKNOWN. */
uint64_t sample_list_scope(const char *split, uint64_t position);

/* Of the last name in a location. */
uint64_t sample_list_hash_file(const char *location);

bool sample_list_is_energon(const char *path);
int sample_list_read_energon(struct sample_list *list, struct buffer *text, struct error *error);
bool sample_list_is_json(const struct buffer *text);
int sample_list_read_report(struct sample_list *list, struct buffer *text, struct error *error);
int sample_list_read_sheet(struct sample_list *list, struct buffer *text, struct error *error);

/* No other scope is this small. */
static inline uint64_t sample_list_report_scope(size_t shard, uint64_t sample)
{
    return (uint64_t)(shard + 1) << 32 | sample;
}
