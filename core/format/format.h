/*
 * How a shard's bytes are laid out. To add a format, fill in a `struct format` in a file or folder
 * of its own, and name it in FOR_EACH_FORMAT. A format never sees compression of the whole
 * shard: its store is already decompressed. Any thread may call.
 */
#pragma once

#include "format/table/columns.h"
#include "index/writer.h"
#include "store/store.h"

/* All that is needed to read the members of one indexed shard. */
struct format_reader {
    const struct format *format;
    const struct index *index;
    struct store *file;
    bool requests_are_costly; /* so it pays to ask for what will be read next */
    bool is_borrowed;         /* the index was made from another copy, so it needs checks */
    const struct chosen_columns *columns; /* that a row's JSON shows; NULL for all */
    uint64_t serial; /* the same for readers whose rows are the same, to share caches; or 0 */

    /* format_open() sets the rest. */
    struct store *store;    /* what the index's offsets count in: `file`, decompressed */
    atomic_uchar *verified; /* a bit for each check; NULL if nothing needs checking */
    void *state;            /* the format's own */
};

struct format {
    const char *name; /* for messages: "it is ..." */

    /* Is this mine? An index is if it has this kind and this section. */
    const char *endings[6]; /* of file names, up to a NULL */
    enum index_kind index_kind;
    enum index_section_kind index_section;
    bool is_often_no_shard; /* a file of this format beside other shards */

    /* shard/shard.h explains the first three. */
    bool has_rows, may_have_images, has_costly_sizes;
    bool is_in_place;  /* its members are runs of the shard's bytes: format/in_place.h */
    bool is_in_blocks; /* and each is padded to a multiple of 512 bytes: shard/place.h */

    /* May be NULL. It stands in for this one in readers that show only some columns. */
    const struct format *with_columns;

    /* What all its shards share, made when the first is met. Both may be NULL. */
    void *(*create)(struct runtime *runtime, struct stores *stores);
    void (*destroy)(void *shared);

    bool scans_through; /* `scan` goes from one end of the shard to the other, if with skips */

    /* Fills a started writer. Damage is recorded there; only a failure to read is an error. */
    int (*scan)(void *shared, struct store *store, struct index_writer *writer,
                struct request *request);

    /*
     * Both may be NULL. Details take a reading of the whole shard and spare every later reader some
     * of it, so they are added when an index is published. The writer is a copy of the index.
     */
    bool (*has_details)(const struct index *index);
    int (*add_details)(struct format_reader *reader, struct index_writer *writer,
                       struct request *request);

    /*
     * Both may be NULL. A table's cells may be files of their own. To find them takes a reading of
     * the shard, which to count its rows does not, so they go in a second index. The first call is
     * cheap, and the writer of the second is a copy of the reader's index.
     */
    int (*may_have_cells)(struct format_reader *reader, bool *may_have, struct request *request);
    int (*add_cells)(struct format_reader *reader, struct index_writer *writer,
                     struct request *request);

    /*
     * May be NULL. Gives a table's "huggingface" metadata and the name of the column that is its
     * cls, which the caller frees. It leaves either NULL if there is none.
     */
    int (*describe_table)(struct format_reader *reader, char **hugging_face, char **label_column,
                          struct request *request);

    /* May be NULL. It sets `reader->state` to something that free() releases. */
    int (*open)(void *shared, struct format_reader *reader, struct error *error);

    /* `span` is as long as the member, starts where the format likes, and is what `read` takes. */
    int (*resolve)(struct format_reader *reader, uint32_t member, struct range *span,
                   struct request *request);
    int (*read)(struct format_reader *reader, uint32_t member, void *bytes, size_t size,
                uint64_t position, struct request *request);

    /* May be NULL: shard_member_is_corrupt(). */
    bool (*has_failed)(const struct format_reader *reader, uint32_t member);

    /* May be NULL. Where a member is stored, if it is read by itself but is not in place. */
    struct range (*stored_span)(const struct index *index, uint32_t member);

    /* As store_prefetch(), for a run of its samples. Needless if members are in place or have
     * spans. */
    int (*prefetch)(struct format_reader *reader, struct range samples, struct request *request);

    /*
     * Is it still what was indexed? Two copies of a shard can agree in name, size and both ends,
     * and differ in the middle. So before a published index serves a member of another copy, the
     * format calls format_verify() with the number of a check that shows the member to be there.
     */
    bool has_one_check;    /* for all members; otherwise check N is for member N */
    uint32_t check_margin; /* in place: how far before a member its check starts to read */

    /* It has one of these: the bytes whose hash is published, or a test that needs no hash. */
    struct range (*hashed_range)(const struct index *index, uint32_t check);
    int (*verify)(struct format_reader *reader, uint32_t check, struct range near,
                  struct request *request);
};

#define FOR_EACH_FORMAT(DO) \
    DO(FORMAT_TAR) DO(FORMAT_JSONL) DO(FORMAT_PARQUET) DO(FORMAT_ZIP) DO(FORMAT_ARROW)

#define DECLARE_FORMAT(name) extern const struct format name;
FOR_EACH_FORMAT(DECLARE_FORMAT)

#define NUMBER_FORMAT(name) name##_NUMBER,
enum { FOR_EACH_FORMAT(NUMBER_FORMAT) FORMAT_COUNT };

/* Every name has a format, because a manifest may list any file. `is_sure` if its ending tells. */
const struct format *format_of_name(const char *name, bool *is_sure);

/* Whether it is named like a tar or a zip; and whether it ends as compressed files do. */
bool format_names_archive(const char *name);
bool format_names_compression(const char *name);

/* NULL for an index of labels. */
const struct format *format_of_index(const struct index *index);

/* Its position in the table. */
size_t format_number(const struct format *format);
const struct format *format_at(size_t number);

/* Gives what the shards of a format share. */
typedef void *format_shared_fn(void *context, const struct format *format);

struct format_scanning {
    const struct format *format; /* by its name */
    struct stores *stores;
    format_shared_fn *shared_by;
    void *context;
    bool cuts_at_last_dot;
};

/*
 * Starts `writer`, which the caller frees whatever the result, and fills it from `file`. The index
 * is another format's if the content is, provided that both have rows or neither has.
 */
int format_scan(struct format_scanning scanning, struct store *file, struct index_writer *writer,
                struct request *request);

/* The caller has set the reader's fields up to `serial`, and closes it whatever the result. */
int format_open(struct format_reader *reader, void *shared, struct stores *stores,
                struct error *error);
void format_close(struct format_reader *reader);

/* Whether `index` is a whole shard's own, and could have details for `columns` that it has not. */
bool format_lacks_details(const struct format *format, const struct index *index,
                          const struct chosen_columns *columns);

/* The size of each row's JSON, if the index has details for the reader's columns; or else NULL. */
const uint32_t *format_row_sizes(const struct format_reader *reader);

/* Adds to `writer` the hashes that are published with `index`, which was made from `file`. */
int format_add_checks(const struct format *format, const struct index *index, struct store *file,
                      struct index_writer *writer, struct request *request);

/* Runs a check, unless it is not needed or has passed. `near` is as for store_read_near(). */
int format_verify(struct format_reader *reader, uint32_t check, struct range near,
                  struct request *request);
int format_fail_check(const struct format_reader *reader, uint64_t offset, struct error *error);
