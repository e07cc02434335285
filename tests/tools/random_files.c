/* random_files DIR SEED LONGEST: a seeded tree of odd names, of up to LONGEST bytes each. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "random.h"

enum { FILES = 120, DEEPEST = 3 };

static void append_name(struct buffer *path, uint64_t *seed, size_t longest, unsigned number)
{
    static const char *const parts[] = {"a",    "Z",  "7",  ".",  " ", "é",
                                        "\xff", "\t", "\n", "\\", "猫"};
    size_t end = path->size + (random_below(seed, 4) ? 8 : longest - 4);
    buffer_printf(path, "/%u-", number);
    while (path->size < end)
        buffer_append_text(path, parts[random_below(seed, COUNT_OF(parts))]);
}

static size_t random_size(uint64_t *seed)
{
    static const size_t edges[] = {0, 0, 1, 511, 512, 513, 4096, 131073};
    if (random_below(seed, 40) == 0)
        return 3000000 + random_below(seed, 1000);
    return random_below(seed, 2) ? edges[random_below(seed, COUNT_OF(edges))]
                                 : random_below(seed, 20000);
}

/* Not file_replace(), whose temporary name would not fit. */
static int write_plainly(const char *path, const struct buffer *content)
{
    struct error error;
    char *directory = path_directory(path);
    FILE *file = file_make_directories(directory, &error) ? NULL : fopen(path, "we");
    free(directory);
    if (!file)
        return 1;
    bool written = fwrite(content->data, 1, content->size, file) == content->size;
    return fclose(file) != 0 || !written;
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    uint64_t seed = strtoull(words[2], NULL, 10), longest = strtoull(words[3], NULL, 10);
    int result = 0;
    for (unsigned file = 0; file < FILES && !result; file++) {
        struct buffer path = {0}, content = {0};

        buffer_append_text(&path, words[1]);
        uint64_t directory = random_below(&seed, 6);
        for (uint64_t depth = random_below(&seed, DEEPEST + 1); depth; depth--)
            append_name(&path, &directory, longest, FILES);
        append_name(&path, &seed, longest, file);
        size_t size = random_size(&seed);
        unsigned char *bytes = buffer_extend(&content, size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = random_below(&seed, 256);

        result = write_plainly(path.data, &content);
        buffer_free(&path);
        buffer_free(&content);
    }
    return result != 0;
}
