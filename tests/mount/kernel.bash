# Shared by the tests of mount --kernel.

KEPT_IMAGE=$(echo "$DATA"/kernel/*.v1.erofs)

# The kernel is tried without shardfs, so that no fault of ours can make a test be skipped.
setup() {
    common_setup
    mkdir kept k
    cp "$KEPT_IMAGE" kept/
    "$TOOLS/mount_image" "$PWD"/kept/*.erofs k "device=$DATA/kernel/a.tar" 2>/dev/null ||
        skip "it needs root, and a kernel that mounts EROFS from files in $BATS_TMPDIR"
    umount k
}

teardown() {
    local point failed=0
    while read -r point; do
        umount -l "$point" || failed=1
    done < <(awk -v here="$BATS_TEST_TMPDIR/" '$3 != "fuse.shardfs" && index($2, here) == 1 {
        print $2 }' /proc/self/mounts | tac)
    common_teardown && return $failed
}

# Each file with its size and time, and each directory. Generated files have the time of the mount.
describe_tree() {
    env -C "$1" find . -path ./conv -prune -o -type f -path './by-*' -printf '%p %m %s %T@\0' -o \
        -type f -printf '%p %m %s\0' -o ! -name . -printf '%p %m\0' | sort -z | sha256sum
}

# same_as_fuse DATASET [options]: leaves the kernel's mount at k, and the ordinary one at mnt.
same_as_fuse() {
    shardfs mount "$@" k --kernel
    mount_at mnt "$@"
    same "$(describe_tree k)" "$(describe_tree mnt)"
    local view
    for view in k/*/; do
        [ -n "$(find "$view" -type f -print -quit)" ] || continue
        "$TOOLS/compare_files" "mnt/${view#k/}" "$view"
    done
    [ ! -e mnt/info.json ] || cmp mnt/info.json k/info.json
}

unmount_both() {
    shardfs umount k
    unmount mnt
}

image_of() {
    shardfs status "$1" --json | jq -r .kernel.image
}

# remount DATASET [options]: mounts at k, in place of what is there.
remount() {
    if mountpoint -q k; then
        shardfs umount k
    fi
    shardfs mount "$@" k --kernel
}

# Takes files out of the page cache.
evict() {
    local file
    sync "$@"
    for file in "$@"; do
        dd if="$file" iflag=nocache count=0 status=none
    done
}
