#!/bin/bash
# as_user.sh PROGRAM: as the user nobody, makes the demo, mounts it, reads it and unmounts it.
# It needs root. The private /dev/fuse, which any user may open, ends with its namespace.
set -euo pipefail

if [ -z "${IN_NAMESPACE:-}" ]; then
    top=$(mktemp -d /tmp/shardfs-user.XXXXXX)
    trap 'rmdir "$top"' EXIT
    IN_NAMESPACE=$top unshare -m "$0" "$1"
    exit
fi

top=$IN_NAMESPACE
mount -t tmpfs -o mode=755 none "$top"
mknod -m 666 "$top/fuse" c 10 229
mount --bind "$top/fuse" /dev/fuse
install "$1" "$top/shardfs"
install -d -o nobody "$top/home"
cd "$top/home"
# shellcheck disable=SC2016 # for the inner shell
setpriv --reuid nobody --regid nogroup --clear-groups env -i "HOME=$PWD" "PATH=$top:$PATH" bash -ec '
    shardfs demo demo
    mkdir mnt
    shardfs mount demo mnt --log log
    trap "shardfs umount mnt" EXIT
    mkdir extracted && tar xf demo/*train*0.tar -C extracted
    diff -r extracted mnt/by-shard/train/0000
    echo "$(find mnt/by-class/train -type f | wc -l) images"
    shardfs status mnt >/dev/null'
if grep -F "$top/home/mnt" /proc/self/mounts; then
    exit 1
fi
