/* Whether advice about conv/ is worth giving at a mount, which indexes no shard to find out. */
#pragma once

#include "workspace.h"

/*
 * True if the first shard of some split is a local archive with an image near its start. Archives
 * whose lengths a manifest gives are taken to have images, as mounting must not open those.
 */
bool workspace_starts_with_images(const struct workspace *workspace);
