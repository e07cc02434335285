#include "conv/other_recipes.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "conv/activations.h"

enum { LARGEST_RECIPE = 1 << 20 };

/* A recipe differs if its `key` does, and the option's value is under `shown`. */
static const struct setting {
    const char *option, *key, *shown;
    bool of_weights;
} SETTINGS[] = {
    {"weights", "xxh128", "origin", true},
    {"bn-eps", "xxh128", "bn_eps", true},
    {"crop-fraction", "resize", "crop_fraction", false},
    {"interpolation", "interpolation", "interpolation", false},
    {"mean", "mean", "mean", false},
    {"std", "std", "std", false},
    {"padding", "padding", "padding", false},
    {"activation", "activation", "activation", false},
    {"dtype", "dtype", "dtype", false},
    {"layout", "layout", "layout", false},
};

/* As an option spells it; "" if there is none. The caller frees it. */
static char *value_of(const cJSON *recipe, bool of_weights, const char *key)
{
    const cJSON *node = json_get(of_weights ? json_get(recipe, "weights") : recipe, key);
    if (!cJSON_IsArray(node))
        return xstrdup(json_scalar_text(node) ? json_scalar_text(node) : "");
    SCOPED(buffer_free) struct buffer text = {0};
    for (const cJSON *item = node->child; item && json_scalar_text(item); item = item->next)
        buffer_printf(&text, "%s%s", text.size ? "," : "", json_scalar_text(item));
    return xstrdup(text.size ? text.data : "");
}

static bool differs(const cJSON *theirs, const cJSON *ours, bool of_weights, const char *key)
{
    SCOPED_FREE char *there = value_of(theirs, of_weights, key);
    SCOPED_FREE char *here = value_of(ours, of_weights, key);
    return *there && *here && strcmp(there, here) != 0;
}

struct differences {
    struct buffer text;
    size_t count;
};

static struct differences compare(const cJSON *theirs, const cJSON *ours)
{
    struct differences found = {0};
    bool epsilon_differs = differs(theirs, ours, true, "bn_eps");
    for (const struct setting *setting = SETTINGS; setting < SETTINGS + COUNT_OF(SETTINGS);
         setting++) {
        bool is_epsilon = strcmp(setting->shown, "bn_eps") == 0;
        bool shows = differs(theirs, ours, setting->of_weights, setting->shown);
        /* Another epsilon gives one file's weights another hash. */
        if (!differs(theirs, ours, setting->of_weights, setting->key) ||
            (!shows && (is_epsilon || epsilon_differs)))
            continue;
        SCOPED_FREE char *there = value_of(theirs, setting->of_weights, setting->shown);
        SCOPED_FREE char *here = value_of(ours, setting->of_weights, setting->shown);
        buffer_printf(&found.text, "%s--%s is %s there and %s here", found.count++ ? "; " : "",
                      setting->option, there, shows ? here : "has other content");
    }
    return found;
}

static struct differences compare_stored(const char *directory, const struct layer *layer)
{
    SCOPED_FREE char *path = path_join(directory, "recipe.json");
    SCOPED(buffer_free) struct buffer stored = {0};
    SCOPED(buffer_free) struct buffer wanted = {0};
    SCOPED(json_free) struct json_document theirs = {0};
    SCOPED(json_free) struct json_document ours = {0};
    struct error ignored; /* the file is for people, and a store serves without it */
    layer_append_recipe(layer, &wanted);
    if (file_read_all(path, LARGEST_RECIPE, &stored, &ignored) ||
        json_parse(&theirs, "", stored.data, stored.size, &ignored) ||
        json_parse(&ours, "", wanted.data, wanted.size, &ignored))
        return (struct differences){0};
    return compare(theirs.root, ours.root);
}

/* Of the stored recipe that is nearest to the layer's; none if the store has the layer itself. */
static struct differences nearest_stored(const char *store, const struct layer *layer)
{
    struct differences nearest = {0};
    SCOPED_FREE char *own = activations_directory(store, layer);
    SCOPED_FREE char *parent = path_directory(own);
    SCOPED_FREE char *prefix = xformat("%s-", layer->name.text);
    DIR *directory = access(own, F_OK) == 0 ? NULL : opendir(parent);
    if (!directory)
        return nearest;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (!text_starts_with(entry->d_name, prefix))
            continue;
        SCOPED_FREE char *path = path_join(parent, entry->d_name);
        struct differences found = compare_stored(path, layer);
        bool is_nearer = found.count && (!nearest.count || found.count < nearest.count);
        buffer_free(is_nearer ? &nearest.text : &found.text);
        if (is_nearer)
            nearest = found;
    }
    closedir(directory);
    return nearest;
}

void other_recipes_warn(const char *store, const struct layer_list *layers)
{
    SCOPED(buffer_free) struct buffer first = {0};
    size_t more = 0;
    for (const struct layer *layer = layers->items; layer < layers->items + layers->count;
         layer++) {
        struct differences found = nearest_stored(store, layer);
        if (found.count && first.size)
            more++;
        else if (found.count)
            buffer_printf(&first, "%s holds %s under another recipe, so its files are computed: %s",
                          store, layer->name.text, found.text.data);
        buffer_free(&found.text);
    }
    if (more)
        buffer_printf(&first, ". It holds %zu more shape%s under another recipe too", more,
                      text_plural(more));
    if (first.size)
        log_warning("%s", first.data);
}
