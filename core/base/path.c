#include "base/path.h"

#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

bool path_is_url(const char *location)
{
    return text_starts_with(location, "http://") || text_starts_with(location, "https://") ||
           text_starts_with(location, "s3://");
}

/* In an s3 URL, "?" is part of the key. */
static size_t length_before_query(const char *location)
{
    bool has_query = path_is_url(location) && location[0] == 'h';
    return has_query ? strcspn(location, "?") : strlen(location);
}

char *path_join(const char *directory, const char *name)
{
    if (name[0] == '/' || path_is_url(name))
        return xstrdup(name);
    return xformat("%s%s%s", directory, text_ends_with_nocase(directory, "/") ? "" : "/", name);
}

char *path_directory(const char *location)
{
    const char *slash = memrchr(location, '/', length_before_query(location));
    if (!slash)
        return xstrdup(".");
    return xstrndup(location, slash == location ? 1 : (size_t)(slash - location));
}

char *path_name(const char *location)
{
    size_t length = length_before_query(location);
    const char *slash = memrchr(location, '/', length);
    const char *name = slash ? slash + 1 : location;
    return xstrndup(name, length - (size_t)(name - location));
}

static void append_components(struct buffer *out, const char *path)
{
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (length != 1 || path[0] != '.') {
            buffer_append_text(out, "/");
            buffer_append(out, path, length);
        }
        path += length;
    }
}

char *path_absolute(const char *location)
{
    if (path_is_url(location))
        return xstrdup(location);
    struct buffer out = {0};
    if (location[0] != '/') {
        char here[PATH_MAX];
        if (!getcwd(here, sizeof here))
            return xstrdup(location);
        append_components(&out, here);
    }
    append_components(&out, location);
    if (!out.size)
        buffer_append_text(&out, "/");
    return buffer_take(&out);
}

char *path_for_display(const char *location)
{
    if (!path_is_url(location))
        return xstrdup(location);
    const char *host = strstr(location, "://") + 3;
    const char *at = memrchr(host, '@', strcspn(host, "/?"));
    const char *shown = at ? at + 1 : host, *end = location + length_before_query(location);
    return xformat("%.*s%.*s", (int)(host - location), location, (int)(end - shown), shown);
}

bool path_is_component(const char *name)
{
    return name[0] && strlen(name) <= NAME_MAX && !strchr(name, '/') && strcmp(name, ".") != 0 &&
           strcmp(name, "..") != 0;
}

char *path_in_home(const char *variable, const char *fallback, const char *below)
{
    const char *base = getenv(variable);
    if (base && base[0] == '/')
        return path_join(base, below);
    const char *home = getenv("HOME");
    if (!home || !*home) { /* as under mount(8) at boot */
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : NULL;
    }
    return home ? xformat("%s/%s/%s", home, fallback, below) : NULL;
}
