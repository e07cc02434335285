#include "store/http/hub.h"

#include <curl/curl.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/text_file.h"
#include "store/http/escape.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define LOG_IN "log in with `hf auth login`, or set HF_TOKEN"

enum { TOKEN_FILE_BYTES = 65536 };

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

static const char *endpoint(void)
{
    return setting("HF_ENDPOINT") ? setting("HF_ENDPOINT") : "https://huggingface.co";
}

static bool skip(const char **text, const char *prefix)
{
    bool has = text_starts_with(*text, prefix);
    *text += has ? strlen(prefix) : 0;
    return has;
}

static bool skip_word(const char **text)
{
    size_t length = **text == '.' ? 0 : strspn(*text, NAME_CHARACTERS);
    *text += length;
    return length > 0;
}

/* As in huggingface_hub, two kinds of revision keep their slashes, and others write them %2F. */
static char *read_revision(const char **text)
{
    const char *start = *text;
    if (!skip(text, "refs/convert/"))
        skip(text, "refs/pr/");
    *text += strcspn(*text, "/#");
    SCOPED_FREE char *revision = xstrndup(start, (size_t)(*text - start));
    struct buffer escaped = {0};
    http_append_escaped(&escaped, strcmp(revision, "~parquet") ? revision : "refs/convert/parquet",
                        "%");
    return buffer_take(&escaped);
}

/* A ".." would take the request, and the token, to another part of the server. */
static bool read_path(const char *text, char **path)
{
    SCOPED(buffer_free) struct buffer out = {0};
    SCOPED_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *component; (component = strsep(&rest, "/"));) {
        if (strcmp(component, "..") == 0)
            return false;
        if (*component && strcmp(component, ".") != 0)
            buffer_printf(&out, "/%s", component);
    }
    *path = buffer_take(&out);
    return !*text || *text == '/';
}

int hub_name_parse(struct hub_name *name, const char *location, struct error *error)
{
    const char *at = location + strlen(HUB_PREFIX);
    *name = (struct hub_name){.is_dataset = skip(&at, "datasets/")};
    const char *start = at;
    if (skip_word(&at) && skip(&at, "/") && skip_word(&at)) {
        name->repository = xstrndup(start, (size_t)(at - start));
        name->revision = skip(&at, "@") ? read_revision(&at) : xstrdup("main");
        if (*name->revision && *name->revision != '.' && read_path(at, &name->path))
            return 0;
    }
    return FAIL(
        error, EINVAL,
        "not of the form hf://datasets/OWNER/NAME[@REVISION][/PATH], or hf://OWNER/NAME for "
        "a model");
}

void hub_name_free(struct hub_name *name)
{
    free(name->repository);
    free(name->revision);
    free(name->path);
}

char *hub_name_at(const struct hub_name *name, const char *commit)
{
    return xformat(HUB_PREFIX "%s%s@%s%s", name->is_dataset ? "datasets/" : "", name->repository,
                   commit, name->path);
}

static int start_url(struct buffer *url, struct error *error)
{
    if (!text_starts_with(endpoint(), "https://") && !text_starts_with(endpoint(), "http://"))
        return FAIL(error, EINVAL, "HF_ENDPOINT must start with https:// or http://");
    buffer_append_text(url, endpoint());
    while (url->data[url->size - 1] == '/')
        buffer_truncate(url, url->size - 1);
    return 0;
}

int hub_file_url(const struct hub_name *name, char **url, struct error *error)
{
    struct buffer out = {0};
    TRY(start_url(&out, error));
    buffer_printf(&out, "/%s%s/resolve/%s", name->is_dataset ? "datasets/" : "", name->repository,
                  name->revision);
    http_append_escaped(&out, name->path, "/");
    *url = buffer_take(&out);
    return 0;
}

int hub_api_url(const struct hub_name *name, const char *rest, char **url, struct error *error)
{
    struct buffer out = {0};
    TRY(start_url(&out, error));
    buffer_printf(&out, "/api/%s/%s/%s", name->is_dataset ? "datasets" : "models", name->repository,
                  rest);
    *url = buffer_take(&out);
    return 0;
}

/* By curl's own parser, so that it cannot see one host where we see another. Or NULL. */
static char *origin_of(const char *text)
{
    CURLU *url = curl_url();
    char *scheme = NULL, *host = NULL, *port = NULL, *origin = NULL;
    if (url && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK)
        origin = xformat("%s://%s:%s", scheme, host, port);
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
    return origin;
}

bool hub_is_endpoint(const char *url)
{
    SCOPED_FREE char *ours = origin_of(endpoint());
    SCOPED_FREE char *theirs = origin_of(url);
    return ours && theirs && strcasecmp(ours, theirs) == 0;
}

char *hub_token_path(void)
{
    SCOPED_FREE char *path = NULL;
    if (setting("HF_TOKEN_PATH"))
        path = xstrdup(setting("HF_TOKEN_PATH"));
    else if (setting("HF_HOME"))
        path = path_join(setting("HF_HOME"), "token");
    else
        path = path_in_home("XDG_CACHE_HOME", ".cache", "huggingface/token");
    if (path && text_starts_with(path, "~/") && setting("HOME"))
        return path_join(setting("HOME"), path + strlen("~/"));
    return path ? path_absolute(path) : NULL;
}

static char *clean_token(const char *text)
{
    SCOPED_FREE char *copy = xstrdup(text ? text : "");
    const char *token = text_trim(copy);
    return *token ? xstrndup(token, strcspn(token, "\r\n")) : NULL;
}

static bool is_on(const char *variable)
{
    static const char *const words[] = {"1", "on", "yes", "true"};
    for (size_t i = 0; setting(variable) && i < COUNT_OF(words); i++)
        if (strcasecmp(setting(variable), words[i]) == 0)
            return true;
    return false;
}

char *hub_token(const char *path)
{
    if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
        return NULL;
    char *token = clean_token(setting(setting("HF_TOKEN") ? "HF_TOKEN" : "HUGGING_FACE_HUB_TOKEN"));
    SCOPED(buffer_free) struct buffer saved = {0};
    struct error ignored; /* a refusal will say that no token was found */
    if (token || !path || file_read_all(path, TOKEN_FILE_BYTES, &saved, &ignored) != 0 ||
        text_file_normalize(&saved, path, NULL, &ignored) != 0)
        return token;
    return clean_token(saved.data);
}

int hub_explain(long status, const char *code, bool had_token, struct error *error)
{
    const char *fix = had_token ? "check that your token is that account's and may read it"
                                : LOG_IN " (no token was found)";
    if (strcmp(code, "GatedRepo") == 0)
        return FAIL(error, EACCES,
                    "the repository is gated (HTTP %ld): accept its terms on its page on the Hub, "
                    "and %s",
                    status, fix);
    if (strcmp(code, "RevisionNotFound") == 0)
        return FAIL(error, EIO, "the repository has no such revision (HTTP %ld)", status);
    if (strcmp(code, "RepoNotFound") != 0 && status != 401)
        return 0;
    return FAIL(error, EACCES,
                "there is no such repository, or it is private (HTTP %ld): check its name, and %s",
                status, had_token ? "that your token is valid and may read it" : fix);
}
