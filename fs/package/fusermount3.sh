#!/bin/sh
# Stands in for fusermount3 on a system that has only FUSE 2, whose helper takes the same requests.
command -v fusermount >/dev/null && exec fusermount "$@"
echo "shardfs: mounting as an ordinary user needs fusermount3 or fusermount, from the package fuse3" >&2
exit 1
