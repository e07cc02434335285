/* The wheel and the tarball, in which the program has libexec/shardfs beside its own directory. */
#pragma once

/*
 * libfuse knows only fusermount3, and some systems have only fusermount. This puts the bundle's
 * stand-in, if there is one, at the end of PATH. Call it before any thread starts.
 */
void bundle_extend_path(void);
