/* Where S3 is and who we are, from the AWS variables and files. No server is ever asked. */
#pragma once

#include "base/error.h"

/* Absolute, so that they still hold after a daemon leaves its directory. Each may be NULL. */
struct aws_files {
    char *credentials, *config;
};

struct aws_files aws_files_find(void);
void aws_files_free(struct aws_files *files);

/* All but `region` may be NULL. Without a key, requests go unsigned. */
struct aws_config {
    char *key_id, *secret, *token;
    char *region;
    char *endpoint;
};

/* Free it whatever the result. A message never quotes a value that may be secret. */
int aws_config_load(struct aws_config *config, const struct aws_files *files, struct error *error);
void aws_config_free(struct aws_config *config);

bool aws_is_region_name(const char *text);

/* The http(s) URL of s3://BUCKET/KEY, for a bucket in `region`. */
int aws_object_url(const struct aws_config *config, const char *region, const char *location,
                   char **url, struct error *error);
