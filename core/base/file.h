/* Local files that we read whole or write. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends the file to `out`; a pipe will do. Refuses one of over `limit` bytes. */
int file_read_all(const char *path, uint64_t limit, struct buffer *out, struct error *error);

/* These go on after a partial transfer, and set errno. The end of the file is ENODATA. */
bool file_read_exactly(int file, void *bytes, size_t size, uint64_t offset);
bool file_write_exactly(int file, const void *bytes, size_t size);

int file_make_directories(const char *path, struct error *error);

/* A file that appears under its name whole or not at all. Its directory is made if need be. */
struct new_file {
    int descriptor;
    char *path;
    char *temporary; /* `path` plus ".tmp-" and a random tail */
};

int new_file_open(struct new_file *file, const char *path, struct error *error);

/* One of these two ends every opened file. `durable` waits for the disk before the rename. */
int new_file_commit(struct new_file *file, bool durable, struct error *error);
void new_file_discard(struct new_file *file);

/* Open, write and commit, without waiting for the disk. */
int file_replace(const char *path, const void *bytes, size_t size, struct error *error);
