/* The report for a program. It is printed piece by piece, as the findings may be millions. */
#include "base/json_write.h"
#include "check/describe.h"

enum { SCHEMA_VERSION = 1 };

static void add_count(cJSON *parent, const char *key, uint64_t count, uint64_t unknown)
{
    if (count == unknown)
        json_add(parent, key, cJSON_CreateNull());
    else
        json_add_integer(parent, key, count);
}

static void add_split(cJSON *list, const struct checked_split *split)
{
    const struct census *census = &split->census;
    cJSON *object = json_add_object(list, NULL);
    json_add_text(object, "name", split->name);
    json_add_bool(object, "in_dataset", split->in_dataset);
    json_add_integer(object, "shards", split->split->shard_count);
    json_add_integer(object, "samples", census->samples);
    json_add_integer(object, "bytes", census->bytes);
    json_add_text(object, "label_source", split->label_source);
    cJSON *fields = json_add_list(object, "fields");
    for (size_t i = 0; i < census->fields.count; i++) {
        cJSON *field = json_add_object(fields, NULL);
        json_add_text(field, "name", census->fields.items[i].name);
        json_add_integer(field, "samples", census->fields.items[i].count);
    }
    cJSON *classes = json_add_list(object, "classes");
    for (size_t i = 0; i < census->labels.count; i++) {
        const struct tally_item *item = &census->labels.items[i];
        cJSON *class = json_add_object(classes, NULL);
        if (*item->name)
            json_add_text(class, "label", item->name);
        else
            json_add_integer(class, "label", item->number);
        json_add_integer(class, "samples", item->count);
    }
    cJSON *sizes = json_add_list(object, "sizes");
    for (size_t bin = 0; bin < SIZE_BINS; bin++) {
        if (!census->sizes[bin])
            continue;
        cJSON *size = json_add_object(sizes, NULL);
        json_add_integer(size, "below", (uint128)1 << bin);
        json_add_integer(size, "samples", census->sizes[bin]);
    }
}

static void add_mix(cJSON *root, const struct check *check)
{
    const struct mix *mix = check->settings.mix;
    const struct mix_figures *figures = &check->mix;
    cJSON *object = json_add(root, "mix", mix ? cJSON_CreateObject() : cJSON_CreateNull());
    if (!mix)
        return;
    json_add_text(object, "stop", plan_stop_name(mix_plan(mix)->stop));
    add_count(object, "length", figures->length, COUNT_UNKNOWN);
    if (figures->exhausted_after == COUNT_UNKNOWN) {
        json_add(object, "first_exhausted", cJSON_CreateNull());
    } else {
        cJSON *first = json_add_object(object, "first_exhausted");
        json_add_integer(first, "source", figures->first_exhausted);
        json_add_integer(first, "after", figures->exhausted_after);
    }
    cJSON *sources = json_add_list(object, "sources");
    for (size_t i = 0; i < mix_source_count(mix); i++) {
        const struct source_figures *source = &figures->sources[i];
        cJSON *item = json_add_object(sources, NULL);
        json_add_text(item, "name", mix_source_name(mix, i));
        add_count(item, "samples", source->progress.length, COUNT_UNKNOWN);
        add_count(item, "done", source->progress.done, COUNT_UNKNOWN);
        add_count(item, "drawn", source->drawn, COUNT_UNKNOWN);
        json_add_double(item, "weight", source->progress.share);
        if (figures->length == COUNT_UNKNOWN || figures->length == 0)
            json_add(item, "share", cJSON_CreateNull());
        else
            json_add_double(item, "share", (double)source->drawn / (double)figures->length);
    }
}

static cJSON *summary_of(const struct check *check)
{
    const struct check_settings *settings = &check->settings;
    cJSON *root = cJSON_CreateObject();
    json_add_text(root, "schema", "shardfs-check");
    json_add_integer(root, "version", SCHEMA_VERSION);
    json_add_text(root, "dataset", settings->dataset ? settings->dataset->name : NULL);
    json_add_bool(root, "deep", settings->deep);
    json_add_bool(root, "strict", settings->strict);
    json_add_bool(root, "passed", check_passed(check));
    json_add_integer(root, "errors", findings_errors(&check->findings));
    json_add_integer(root, "warnings", findings_warnings(&check->findings));
    cJSON *counts = json_add_object(root, "counts");
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        if (check->findings.of_kind[kind].count)
            json_add_integer(counts, FINDING_TEXTS[kind].name, check->findings.of_kind[kind].count);
    cJSON *not_checked = json_add_list(root, "not_checked");
    for (size_t i = 0; i < check->not_checked.count; i++)
        json_add_text(not_checked, NULL, check->not_checked.items[i]);
    cJSON *splits = json_add_list(root, "splits");
    for (uint32_t i = 0; i < check->split_count; i++)
        add_split(splits, &check->splits[i]);
    add_mix(root, check);
    return root;
}

static void add_place(cJSON *object, const struct place_names *names)
{
    json_add_text(object, "split", names->split);
    add_count(object, "shard", names->position, NOWHERE);
    json_add_text(object, "file", names->file);
    json_add_text(object, "location", names->location);
    add_count(object, "sample", names->sample, NOWHERE);
    json_add_text(object, "key", names->key);
    json_add_text(object, "member", names->member);
    json_add_text(object, "path", names->path);
}

static void print_value(FILE *out, const cJSON *value)
{
    char *text = cJSON_PrintUnformatted(value);
    if (!text)
        abort(); /* out of memory: better no report than a wrong one */
    fputs(text, out);
    cJSON_free(text);
}

static void print_finding(const struct check *check, enum finding_kind kind,
                          const struct finding *finding, FILE *out)
{
    struct description description = describe_finding(check, finding);
    cJSON *object = cJSON_CreateObject();
    json_add_text(object, "kind", FINDING_TEXTS[kind].name);
    json_add_text(object, "severity", finding_severity(kind));
    json_add_text(object, "message", description.message);
    add_place(object, &description.place);
    if (description.has_twin)
        add_place(json_add_object(object, "same_as"), &description.twin);
    else
        json_add(object, "same_as", cJSON_CreateNull());
    print_value(out, object);
    cJSON_Delete(object);
    description_free(&description);
}

void check_print_json(const struct check *check, FILE *out)
{
    cJSON *summary = summary_of(check);
    fputs("{\n", out);
    for (const cJSON *part = summary->child; part; part = part->next) {
        fprintf(out, "  \"%s\": ", part->string);
        print_value(out, part);
        fputs(",\n", out);
    }
    cJSON_Delete(summary);

    const char *separator = "";
    fputs("  \"findings\": [", out);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        const struct finding_list *list = &check->findings.of_kind[kind];
        for (size_t i = 0; i < list->count && !ferror(out); i++, separator = ",") {
            fprintf(out, "%s\n    ", separator);
            print_finding(check, kind, &list->items[i], out);
        }
    }
    fputs(*separator ? "\n  ]\n}\n" : "]\n}\n", out);
}
