/* shardfs check: whether a dataset or a mix is fit to train on. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "check/check.h"
#include "command.h"
#include "workspace.h"

static const struct option_spec SPECS[] = {
    {.name = "deep", .help = "read every byte: decode images, parse JSON, find identical images"},
    {.name = "strict", .help = "exit with 1 for warnings too"},
    {.name = "json", .help = "print every finding, as JSON"},
    {.name = "report", .value = "FILE.html", .help = "also write a page with charts and images"},
    {0},
};

static const struct option_group check_options = {"Checking", SPECS};

/* Before the long work. A slip such as `--report *.tar` must not cost a shard. */
static int try_report(const char *path, struct error *error)
{
    struct stat status;
    bool is_page = text_ends_with_nocase(path, ".html") || text_ends_with_nocase(path, ".htm");
    if (!*path)
        return FAIL(error, EUSAGE, "--report needs the name of a file");
    if (stat(path, &status) == 0 && (!is_page || !S_ISREG(status.st_mode)))
        return FAIL(error, EUSAGE,
                    "%s: it exists and is not an .html file, so --report will not replace it; give "
                    "another name",
                    path);
    return file_check_replaceable(path, error);
}

static int write_report(const struct check *check, const char *path, struct error *error)
{
    struct buffer page = {0};
    check_append_html(check, &page);
    int result = file_replace(path, page.data, page.size, error);
    buffer_free(&page);
    return result;
}

struct held_problems {
    const struct check *check;
    size_t printed; /* before they were held */
    struct strings untold;
};

static void count_printed(const struct problem *problem, void *context)
{
    (void)problem;
    ((struct held_problems *)context)->printed++;
}

static void keep_if_untold(const struct problem *problem, void *context)
{
    struct held_problems *held = context;
    if (held->printed)
        held->printed--;
    else if (!check_covers_problem(held->check, problem->text))
        strings_add(&held->untold, xstrdup(problem->text));
}

/* Damage would be logged and then reported again. Other problems, the cache's say, still show. */
static int run_quietly(const struct check_settings *settings, struct check **check,
                       struct request *request)
{
    struct held_problems held = {0};
    log_each_problem(count_printed, &held);
    log_hold_problems(true);
    int result = check_run(settings, check, request);
    log_hold_problems(false);
    held.check = *check;
    if (result == 0)
        log_each_problem(keep_if_untold, &held);
    for (size_t i = 0; i < held.untold.count; i++)
        log_note("warning: %s", held.untold.items[i]);
    strings_free(&held.untold);
    return result;
}

static int check_workspace(const struct workspace *workspace, const char *mix_fault,
                           const struct options *options, struct request *request)
{
    struct check_settings settings = {
        .pool = workspace->shards,
        .dataset = workspace->dataset,
        .mix = workspace->mix,
        .mix_fault = mix_fault,
        .label = options_get(options, "label"),
        .class_count = workspace->classes ? classes_declared_count(workspace->classes) : 0,
        .class_names = workspace->classes ? classes_declared_names(workspace->classes) : NULL,
        .deep = options_get(options, "deep"),
        .strict = options_get(options, "strict"),
    };
    struct check *check;
    int result = run_quietly(&settings, &check, request);
    if (result)
        return result;
    (options_get(options, "json") ? check_print_json : check_print_text)(check, stdout);
    if (fflush(stdout) != 0 || ferror(stdout))
        result = FAIL_ERRNO(&request->error, "cannot write the findings");
    else if (options_get(options, "report"))
        result = write_report(check, options_get(options, "report"), &request->error);
    if (result == 0 && !check_passed(check))
        result = 1;
    check_free(check);
    return result;
}

static int run(const struct options *options, struct request *request)
{
    const char *dataset = options->arguments.count ? options->arguments.items[0] : NULL;
    const char *report = options_get(options, "report");
    int result = report ? try_report(report, &request->error) : 0;
    if (result)
        return result;

    struct workspace workspace;
    result = workspace_open(&workspace, dataset, options, false, request);
    struct error fault = request->error;
    bool only_mix_failed = is_fault(result) && result != -EUSAGE && workspace.shards &&
                           (!dataset || workspace.classes) &&
                           options_has_any(options, &mix_options);
    if (result == 0 || only_mix_failed)
        result = check_workspace(&workspace, result ? fault.text : NULL, options, request);
    workspace_close(&workspace);
    return result;
}

const struct command check_command = {
    .name = "check",
    .arguments = "[DATASET]",
    .summary = "say whether a dataset or a mix is fit to train on",
    .max_arguments = 1,
    .groups = {&check_options, &dataset_options, &mix_options, &cache_options},
    .run = run,
};
