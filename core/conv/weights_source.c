#include "conv/weights_source.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "store/location.h"

static const char MOBILENET[] = "mobilenet_v1_";
enum { MOBILENET_CHANNELS = 32, MOBILENET_KERNEL = 3 };

static bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int weights_load(const struct weights_source *source, const char *location, struct weights *weights,
                 struct request *request)
{
    struct buffer bytes = {0};
    int result = store_fetch(source->stores, location, LIMIT_WEIGHTS_FILE_BYTES, &bytes, request);
    if (result == 0) {
        char *absolute = location_absolute(location), *origin = location_for_display(absolute);
        result = weights_parse(origin, bytes.data, bytes.size, source->epsilon, weights,
                               &request->error);
        free(origin);
        free(absolute);
    }
    buffer_free(&bytes);
    return result;
}

char *weights_mobilenet_name(const struct conv_shape *shape)
{
    return xformat("%s%g%s_%u", MOBILENET, (double)shape->channels / MOBILENET_CHANNELS,
                   shape->channels % MOBILENET_CHANNELS ? "" : ".0", shape->height);
}

static bool is_named_for(const char *name, const struct conv_shape *shape)
{
    /* An unpacked release has checkpoints and notes under the same prefix. */
    static const char *const endings[] = {".safetensors", ".tflite", ".tgz", ".tar.gz"};
    bool is_weights = false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        is_weights |= text_ends_with_nocase(name, endings[i]);
    if (!is_weights || !text_starts_with(name, MOBILENET))
        return false;
    char *end;
    double width = strtod(name + strlen(MOBILENET), &end);
    return *end == '_' && width * MOBILENET_CHANNELS == shape->channels &&
           strtoull(end + 1, NULL, 10) == shape->height && shape->width == shape->height &&
           shape->kernel == MOBILENET_KERNEL;
}

static int find_files(const char *directory, const struct conv_shape *shape, struct strings *paths,
                      struct error *error)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0)
        return FAIL_ERRNO(error, "%s: cannot list", directory);
    for (int i = 0; i < count; i++) {
        char *path = location_join(directory, entries[i]->d_name);
        if (is_named_for(entries[i]->d_name, shape) && !is_directory(path))
            strings_add(paths, path);
        else
            free(path);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

int weights_check_fit(const struct weights *weights, const struct conv_shape *shape,
                      struct error *error)
{
    if (weights_fit(weights, shape))
        return 0;
    return FAIL(error, EINVAL, "%s: its first layer is [%u,3,%u,%u], but %s needs [%u,3,%u,%u]",
                weights->origin, weights->channels, weights->kernel, weights->kernel,
                shape_name(shape).text, shape->channels, shape->kernel, shape->kernel);
}

int weights_from_directory(const struct weights_source *source, const struct conv_shape *shape,
                           struct weights *weights, struct request *request)
{
    struct strings paths = {0};
    int result = find_files(source->location, shape, &paths, &request->error);
    if (paths.count > 1)
        result = FAIL(&request->error, EINVAL, "both %s and %s are weights for %s; move one away",
                      paths.items[0], paths.items[1], shape_name(shape).text);
    if (paths.count == 1 && !(result = weights_load(source, paths.items[0], weights, request)))
        result = weights_check_fit(weights, shape, &request->error);
    strings_free(&paths);
    return result;
}

/* Returns how many shapes got weights, and warns of the others unless that is all of them. */
static size_t report_left_out(const struct shape_list *shapes, const struct weights *each,
                              const char *origin)
{
    struct buffer names = {0};
    size_t missing = 0;
    for (size_t i = 0; i < shapes->count; i++) {
        if (!each[i].weight)
            buffer_printf(&names, "%s%s", missing++ ? ", " : "",
                          shape_name(&shapes->items[i]).text);
    }
    if (missing && missing < shapes->count)
        log_warning("%s has no weights for %zu shape%s, left out of conv/: %s", origin, missing,
                    text_plural(missing), names.data);
    buffer_free(&names);
    return shapes->count - missing;
}

static int share_directory(const struct weights_source *source, const struct shape_list *shapes,
                           struct weights *each, struct request *request)
{
    int result = 0;
    for (size_t i = 0; i < shapes->count && !result; i++)
        result = weights_from_directory(source, &shapes->items[i], &each[i], request);
    if (result || report_left_out(shapes, each, source->location))
        return result;
    return FAIL(&request->error, EINVAL,
                "%s: no file in it is named %s<width>_<size>* with .safetensors, .tflite or .tgz "
                "for a shape such as %s; name one file, or run `shardfs fetch-weights`",
                source->location, MOBILENET, shape_name(&shapes->items[0]).text);
}

static int share_file(const struct weights_source *source, const struct shape_list *shapes,
                      struct weights *each, struct request *request)
{
    struct weights weights;
    int result = weights_load(source, source->location, &weights, request);
    if (result)
        return result;
    for (size_t i = 0; i < shapes->count; i++) {
        if (weights_fit(&weights, &shapes->items[i]))
            each[i] = weights_copy(&weights);
    }
    if (!report_left_out(shapes, each, weights.origin))
        result =
            FAIL(&request->error, EINVAL,
                 "%s: its first layer is [%u,3,%u,%u], which fits none of the shapes; list one "
                 "with K = %u and Cout = %u in --shapes",
                 weights.origin, weights.channels, weights.kernel, weights.kernel, weights.kernel,
                 weights.channels);
    weights_free(&weights);
    return result;
}

int weights_for_shapes(const struct weights_source *source, const struct shape_list *shapes,
                       struct weights *each, struct request *request)
{
    if (source->location && is_directory(source->location))
        return share_directory(source, shapes, each, request);
    if (source->location)
        return share_file(source, shapes, each, request);
    for (size_t i = 0; i < shapes->count; i++)
        each[i] = weights_built_in(shapes->items[i].channels, shapes->items[i].kernel);
    return 0;
}
