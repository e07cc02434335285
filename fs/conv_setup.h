/* From the options of conv/ to its layers: for the tree, and for `precompute`. */
#pragma once

#include "conv/layer.h"
#include "workspace.h"

#define CONV_NOT_PRETRAINED                                                        \
    "conv/ uses built-in filters, which are not pretrained; for MobileNet's, run " \
    "`shardfs fetch-weights DIR` and add --weights DIR"

/* The layers of the chosen shapes that get weights. */
int conv_setup_layers(const struct workspace *workspace, const struct options *options,
                      struct layer_list *layers, struct request *request);

/* The activation store, absolute; NULL if there is no home to put it in. The caller frees it. */
char *conv_setup_store(const struct options *options);

/* Sets `*chosen` to the position of the option's value in `names`, if it was given. */
int conv_setup_choice(const struct options *options, const char *option, const char *const *names,
                      unsigned *chosen, struct error *error);
