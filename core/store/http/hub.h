/* The Hugging Face Hub: its names, its address, its token and its refusals. Nothing here connects.
 */
#pragma once

#include "base/error.h"

#define HUB_PREFIX "hf://"

/* hf://[datasets/]OWNER/NAME[@REVISION][/PATH] */
struct hub_name {
    bool is_dataset;  /* or else a model */
    char *repository; /* OWNER/NAME */
    char *revision;   /* escaped for a URL; "main" if none was given */
    char *path;       /* with a slash before each component; "" for the top */
};

/* Free the name whatever the result. */
int hub_name_parse(struct hub_name *name, const char *location, struct error *error);
void hub_name_free(struct hub_name *name);

/* The location of the same file at `commit`. The caller frees it, as it does the URLs below. */
char *hub_name_at(const struct hub_name *name, const char *commit);

/* The URL that leads to the file's bytes. */
int hub_file_url(const struct hub_name *name, char **url, struct error *error);

/* The URL of the repository in the API, with `rest` after it. */
int hub_api_url(const struct hub_name *name, const char *rest, char **url, struct error *error);

/* Whether `url` has the scheme, host and port of the Hub, which is HF_ENDPOINT if that is set. */
bool hub_is_endpoint(const char *url);

/* Where `hf auth login` saves the token, as an absolute path; or NULL. The caller frees it. */
char *hub_token_path(void);

/* The token from the environment, or else from that file; or NULL. The caller frees it. */
char *hub_token(const char *path);

/* Explains an answer with that X-Error-Code. Returns 0 if there is nothing special to say. */
int hub_explain(long status, const char *code, bool had_token, struct error *error);
