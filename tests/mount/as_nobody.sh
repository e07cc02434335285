#!/bin/bash
# as_nobody.sh DIR SCRIPT: runs the bash SCRIPT as the user nobody, whose home is a copy of DIR.
# It needs root. The private /dev/fuse, which any user may open, ends with its namespace.
set -euo pipefail

if [ -z "${IN_NAMESPACE:-}" ]; then
    top=$(mktemp -d /tmp/shardfs-user.XXXXXX)
    trap 'rmdir "$top"' EXIT
    IN_NAMESPACE=$top unshare -m "$0" "$@"
    exit
fi

top=$IN_NAMESPACE
mount -t tmpfs -o mode=755 none "$top"
mknod -m 666 "$top/fuse" c 10 229
mount --bind "$top/fuse" /dev/fuse
cp -rL "$1" "$top/home"
chown -R nobody "$top/home"
cd "$top/home"
setpriv --reuid nobody --regid nogroup --clear-groups \
    env -i "HOME=$PWD" "PATH=$PWD/bin:/usr/bin:/bin" bash -eo pipefail -c "$2"
if grep -F "$top/home/" /proc/self/mounts; then
    exit 1
fi
