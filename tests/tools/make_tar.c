/* make_tar FILE NAME=CONTENT...: a tar with those members in that order. Names may repeat. */
#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <string.h>

static int add_member(struct archive *tar, char *word)
{
    char *content = strchr(word, '=');
    if (!content)
        return 1;
    *content++ = '\0';
    la_ssize_t size = (la_ssize_t)strlen(content);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, word);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, size);
    int failed = archive_write_header(tar, entry) < ARCHIVE_WARN ||
                 archive_write_data(tar, content, (size_t)size) != size;
    archive_entry_free(entry);
    return failed;
}

int main(int argc, char **argv)
{
    struct archive *tar = archive_write_new();
    archive_write_set_format_gnutar(tar);
    int failed = argc < 2 || archive_write_open_filename(tar, argv[1]) != ARCHIVE_OK;
    for (int i = 2; i < argc && !failed; i++)
        failed = add_member(tar, argv[i]);
    if (failed || (failed = archive_write_close(tar) != ARCHIVE_OK))
        fputs("usage: make_tar FILE NAME=CONTENT..., where FILE can be written\n", stderr);
    archive_write_free(tar);
    return failed;
}
