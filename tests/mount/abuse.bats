#!/usr/bin/env bats
# Whatever befalls the caches, the shards or the processes: right bytes or an error.
# shellcheck disable=SC2154 # mount_at sets $daemons
load helpers
load store

# Plain, gzip and xz shards, with what they hold in expected/ as by-shard/train has it.
setup() {
    common_setup
    mkdir data
    packers=(cat "gzip -1" "xz -0" cat)
    for shard in 0 1 2 3; do
        make_photos plain.tar $((shard * 30)) 30 30000
        mkdir -p expected/000$shard
        tar xf plain.tar -C expected/000$shard
        ${packers[shard]} <plain.tar >data/$shard.tar
    done
}

is_right() {
    mount_at "${@:-mnt}" data
    diff -r expected "${1:-mnt}/by-shard/train"
    unmount "${1:-mnt}"
}

# index_until CALLS N [strace's options]: indexes, and is killed at a thread's Nth such system call.
index_until() {
    rm -rf cache
    run -137 strace -f -o /dev/null -e "trace=$1" -e "inject=$1:signal=KILL:when=$2" "${@:3}" \
        "$SHARDFS" index data
    mkdir -p cache
    between "$(find cache -name '*.index' | wc -l)" 0 3
}

# reads_go_on: returns once the mount has served another read.
reads_go_on() {
    local before
    before=$(counter mnt reads)
    has_read_more() { (($(counter mnt reads) > before)); }
    eventually has_read_more
}

# read_until_stopped READERS: compares files, allowing errors, for a while after ./stop appears.
read_until_stopped() {
    local last=false
    until $last; do
        [ ! -e stop ] || last=true
        "$TOOLS/compare_files" expected mnt/by-shard/train "$1" 0.5 errors
    done
}

@test "kill -9 while reading a shard, or writing or naming a cached file, leaves a usable cache" {
    index_until pread64 4 -P "$PWD/data/0.tar"
    is_right
    for calls in write,writev,pwrite64 '/^(rename|link)'; do
        for nth in 1 2; do
            index_until "$calls" $nth
            is_right
        done
    done
    run -1 grep -E 'warning|error' mnt.log
}

@test "every cached file cut, emptied or flipped" {
    for harm in cut empty 20 200 middle; do
        is_right
        for file in cache/*/*; do
            size=$(stat -c %s "$file")
            case $harm in
            cut) truncate -s $((size / 2)) "$file" ;;
            empty) : >"$file" ;;
            middle) overwrite "$file" $((size / 2)) '~' ;;
            *) overwrite "$file" $harm '~' ;;
            esac
        done
    done
    is_right
    contains "$(<mnt.log)" "building it again"
}

@test "cached files that are cut or removed under a mount" {
    shardfs index data
    mount_at mnt data
    ls -R mnt/by-shard >/dev/null
    truncate -s 100 cache/*/*
    "$TOOLS/compare_files" expected mnt/by-shard/train
    rm -r cache
    "$TOOLS/compare_files" expected mnt/by-shard/train
}

@test "indexes that are large enough to be mapped, rewritten and cut under a mount" {
    seq 4000000 >rows.jsonl
    shardfs index rows.jsonl
    (($(cat cache/indexes/* | wc -c) > 25 * 1024 ** 2))
    mount_at mnt rows.jsonl
    rows=mnt/by-index/train
    same "$(<$rows/0000000/0000000000.json)" 1
    held='.shards.mapped_index_bytes + (.caches[] | select(.name == "open indexes").bytes)'
    same "$(shardfs status --json mnt | jq "$held")" "$(cat cache/indexes/* | wc -c)"
    timeout 20 dd if=/dev/zero of="$(echo cache/indexes/*)" bs=1M count=20 conv=notrunc status=none
    same "$(<$rows/0001000/0001000000.json)" 1000001
    truncate -s 0 cache/indexes/*
    same "$(<$rows/0003999/0003999999.json)" 4000000
}

@test "a cache that is full, read-only or no directory costs a warning and no data" {
    touch file
    is_right mnt --cache-dir file/cache
    contains "$(<mnt.log)" "cannot write the cache"
    unshare -m true 2>/dev/null || skip "a small disk needs root"
    mkdir cache
    for disk in size=4k ro; do
        run -0 unshare -m bash -ec "mount -t tmpfs -o $disk none cache
            \"\$SHARDFS\" mount data mnt --log $disk.log
            trap 'umount mnt' EXIT
            diff -r expected mnt/by-shard/train" 3>&-
        contains "$(<$disk.log)" "cannot write the cache"
    done
}

@test "two daemons fill one cache at once" {
    mount_at one data
    mount_at two data
    "$TOOLS/compare_files" expected one/by-shard/train 8 1 3>&- &
    "$TOOLS/compare_files" expected two/by-shard/train 8 1
    wait $!
    contains "$(shardfs index data)" "0 indexed now"
}

@test "shards that are truncated, rewritten, replaced and deleted while being read" {
    mount_at mnt data --cache-size 0
    ls -R mnt/by-shard >/dev/null
    read_until_stopped 8 >outcome 3>&- &
    reads_go_on
    cp -r data sound
    tr 0-9 1-90 <sound/0.tar 1<>data/0.tar
    truncate -s 100000 data/1.tar
    cp sound/0.tar new
    mv new data/2.tar
    rm data/3.tar
    touch stop
    wait $!
    grep -v '^0 same' outcome
    grep -v ' 0 failed' outcome
    unmount mnt
    cp sound/* data
    is_right
}

@test "readers killed mid-request, and the daemon killed under readers" {
    mount_at mnt data
    for _ in {1..10}; do
        "$TOOLS/compare_files" expected mnt/by-shard/train 16 20 3>&- &
        reads_go_on
        kill -9 $!
        ends_with 137 $!
    done
    read_until_stopped 16 3>&- &
    reads_go_on
    kill -9 "${daemons[0]}"
    touch stop
    wait $!
    shardfs umount mnt
    is_right
}

@test "1,088 shards under ulimit -n 256" {
    mkdir many
    make_shard one.tar 0 3
    tee many/{0..499}.tar <one.tar >/dev/null
    tee many/{500..1087}.tar <one.tar >/dev/null
    ulimit -n 256
    mount_at mnt many
    same "$(find mnt/by-class -type f -print0 | xargs -0 -n 200 -P 16 cat | wc -c)" $((1088 * 3 * 7))
    same "$(shardfs status mnt --json | jq -c .problems)" "[]"
}
