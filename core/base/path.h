/* Locations: local paths, and http, https and s3 URLs. The caller frees every `char *`. */
#pragma once

#include <stdbool.h>

bool path_is_url(const char *location);

/* `name` itself if it is absolute or a URL. */
char *path_join(const char *directory, const char *name);

/* "." for a bare name. A URL loses its query. */
char *path_directory(const char *location);

/* The last component, without a URL's query. */
char *path_name(const char *location);

/* Absolute, with no "." or empty components. Links stay as they are, and so does a URL. */
char *path_absolute(const char *location);

/* A location fit for messages: a URL loses its user, password and query, which may be secrets. */
char *path_for_display(const char *location);

/* Whether `name` can be one entry of a directory. */
bool path_is_component(const char *name);

/* "$`variable`/`below`", else "~/`fallback`/`below`", else NULL. */
char *path_in_home(const char *variable, const char *fallback, const char *below);
