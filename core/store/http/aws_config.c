#include "store/http/aws_config.h"

#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "base/text_file.h"
#include "store/http/escape.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define LETTERS_AND_DIGITS LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *find_file(const char *name, const char *below)
{
    return variable(name) ? path_absolute(variable(name)) : path_in_home("", ".aws", below);
}

struct aws_files aws_files_find(void)
{
    return (struct aws_files){find_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
                              find_file("AWS_CONFIG_FILE", "config")};
}

void aws_files_free(struct aws_files *files)
{
    free(files->credentials);
    free(files->config);
}

void aws_config_free(struct aws_config *config)
{
    free(config->key_id);
    free(config->secret);
    free(config->token);
    free(config->region);
    free(config->endpoint);
    *config = (struct aws_config){0};
}

/* The first source of a setting wins. */
static void offer(char **setting, const char *value)
{
    if (*setting || !value || !*value)
        return;
    SCOPED_FREE char *copy = xstrdup(value); /* a secret from a file often ends in a newline */
    *setting = xstrdup(text_trim(copy));
}

/* A key, its secret and its token must come from one place. */
static void merge(struct aws_config *config, const struct aws_config *more)
{
    if (!config->key_id && !config->secret && (more->key_id || more->secret)) {
        offer(&config->key_id, more->key_id);
        offer(&config->secret, more->secret);
        offer(&config->token, more->token);
    }
    offer(&config->region, more->region);
    offer(&config->endpoint, more->endpoint);
}

static void read_setting(struct aws_config *config, char *line)
{
    char *equals = strpbrk(line, "=:");
    if (!equals)
        return;
    *equals = '\0';
    const char *name = text_trim(line);
    const struct {
        const char *name;
        char **setting;
    } known[] = {
        {"aws_access_key_id", &config->key_id}, {"aws_secret_access_key", &config->secret},
        {"aws_session_token", &config->token},  {"region", &config->region},
        {"endpoint_url", &config->endpoint},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcasecmp(name, known[i].name) == 0)
            offer(known[i].setting, equals + 1);
}

static bool heads_profile(char *line, const char *profile)
{
    line[strcspn(line, "]")] = '\0';
    char *name = text_trim(line + 1);
    if (text_starts_with(name, "profile "))
        name = text_trim(name + strlen("profile "));
    return strcmp(name, profile) == 0;
}

static int read_profile(struct aws_config *config, const char *path, const char *profile,
                        bool *found, struct error *error)
{
    SCOPED(strings_free) struct strings lines = {0};
    SCOPED(aws_config_free) struct aws_config section = {0};
    int result = path ? text_file_read_lines(path, &lines, error) : 0;
    bool inside = false;
    for (size_t i = 0; i < lines.count; i++) {
        if (lines.items[i][0] == '[')
            inside = heads_profile(lines.items[i], profile);
        else if (inside)
            read_setting(&section, lines.items[i]);
        *found = *found || inside;
    }
    merge(config, &section);
    return result == -ENOENT || result == -ENOTDIR ? 0 : result;
}

bool aws_is_region_name(const char *text)
{
    size_t length = strspn(text, LETTERS_AND_DIGITS "-_");
    return length && length < 64 && !text[length];
}

static int check(const struct aws_config *config, struct error *error)
{
    if (!config->key_id != !config->secret)
        return FAIL(error, EINVAL,
                    "an AWS key needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or both "
                    "lines in the credentials file");
    if ((config->key_id && strpbrk(config->key_id, "\r\n")) ||
        (config->token && strpbrk(config->token, "\r\n")))
        return FAIL(error, EINVAL, "the AWS key or session token has a line break in it");
    if (!aws_is_region_name(config->region))
        return FAIL(error, EINVAL, "the AWS region is not a name such as us-east-1");
    if (config->endpoint && !text_starts_with(config->endpoint, "http://") &&
        !text_starts_with(config->endpoint, "https://"))
        return FAIL(error, EINVAL,
                    "the S3 endpoint (AWS_ENDPOINT_URL) must start with http:// or https://");
    return 0;
}

int aws_config_load(struct aws_config *config, const struct aws_files *files, struct error *error)
{
    *config = (struct aws_config){0};
    offer(&config->key_id, variable("AWS_ACCESS_KEY_ID"));
    offer(&config->secret, variable("AWS_SECRET_ACCESS_KEY"));
    offer(&config->token, config->key_id ? variable("AWS_SESSION_TOKEN") : NULL);
    offer(&config->region, variable("AWS_REGION"));
    offer(&config->region, variable("AWS_DEFAULT_REGION"));
    offer(&config->endpoint, variable("AWS_ENDPOINT_URL_S3"));
    offer(&config->endpoint, variable("AWS_ENDPOINT_URL"));

    const char *named = variable("AWS_PROFILE"), *profile = named ? named : "default";
    bool found = false;
    TRY(read_profile(config, files->credentials, profile, &found, error));
    TRY(read_profile(config, files->config, profile, &found, error));
    if (named && !found && !config->key_id)
        return FAIL(error, EINVAL, "AWS_PROFILE is \"%s\", but %s has no such profile", named,
                    files->credentials ? files->credentials : "the credentials file");
    offer(&config->region, "us-east-1");
    return check(config, error);
}

int aws_object_url(const struct aws_config *config, const char *region, const char *location,
                   char **url, struct error *error)
{
    /* The bucket becomes part of a host name, so nothing else may pass for one. */
    const char *bucket = location + strlen("s3://");
    int length = (int)strspn(bucket, LETTERS_AND_DIGITS "-._");
    if (!length || bucket[length] != '/')
        return FAIL(error, EINVAL, "not of the form s3://BUCKET/KEY");

    const char *domain = text_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    struct buffer out = {0};
    if (config->endpoint) {
        const char *slash = text_ends_with_nocase(config->endpoint, "/") ? "" : "/";
        buffer_printf(&out, "%s%s%.*s", config->endpoint, slash, length, bucket);
    } else if ((int)strspn(bucket, LOWER_AND_DIGITS "-") == length) {
        buffer_printf(&out, "https://%.*s.s3.%s.%s", length, bucket, region, domain);
    } else { /* a name with dots would not match Amazon's certificate */
        buffer_printf(&out, "https://s3.%s.%s/%.*s", region, domain, length, bucket);
    }
    http_append_escaped(&out, bucket + length, "/");
    *url = buffer_take(&out);
    return 0;
}
