#!/usr/bin/env bats
# shardfs cache.

load helpers
load store

setup() {
    common_setup
    make_photos plain.tar 0 50 100000
    mkdir data
    xz -0 <plain.tar >data/0.tar.xz
    zstd -q <plain.tar >data/1.tar.zst
    shardfs index data
}

usage() {
    shardfs cache info --json | jq -r "$1"
}

@test "info counts what is on the disk, and removes nothing" {
    same "$(usage '"\(.directory) \(.indexes.files) \(.blocks.files)"')" "$PWD/cache 2 4"
    same "$(usage .blocks.bytes)" "$(du -cB1 cache/blocks/* | tail -n 1 | cut -f 1)"
    contains "$(shardfs cache info --cache-size 1K)" "$PWD/cache" "MiB in 4 files"
    same "$(shardfs cache info --cache-dir absent --json | jq .blocks.files)" 0
    [ ! -e absent ]
}

@test "prune keeps the most recently used within --cache-size" {
    touch -d '2 days ago' cache/blocks/*
    shardfs cat data by-shard/train/0001/p00001.jpg >/dev/null
    used=$(find cache/blocks -type f -mtime -1)
    contains "$(shardfs cache prune --cache-size 4200K)" "removed"
    same "$(echo cache/blocks/*) $(usage .indexes.files)" "$used 2"
}

@test "a command with a small --cache-size spares the cache of a running mount" {
    mount_at m data --cache-size 1G
    blocks=(cache/blocks/*)
    gzip -1 <plain.tar >other.tar.gz
    shardfs index other.tar.gz --cache-size 1M
    contains "$(shardfs cache prune --cache-size 1M 2>&1)" "--cache-size 1.0 GiB"
    ls "${blocks[@]}"
    unmount m
    same "$(shardfs cache prune --cache-size 1K --json | jq .blocks.files)" 0
}

@test "prune removes what is long unused, and what killed writers left" {
    touch -d '40 days ago' cache/indexes/*
    shardfs ls data by-shard/train/0000 >/dev/null
    name=cache/indexes/$(printf %032d 0).v1.index
    touch -d '2 hours ago' "$name.tmp-old"
    touch "$name.tmp-new"
    same "$(shardfs cache prune --unused-days 50 --json | jq .indexes.removed_files)" 1
    same "$(shardfs cache prune --json | jq .indexes.removed_files)" 1
    [ -e "$name.tmp-new" ]
    mount_at m data
    ls m/by-shard/train/0000 >/dev/null
    same "$(counter m indexes_built)" 0
}

@test "clear is safe under a mount, and leaves what is not ours" {
    mkdir elsewhere
    cp cache/indexes/* elsewhere
    echo mine | tee cache/notes cache/blocks/notes >cache/indexes/notes
    ln -s ../../elsewhere cache/indexes/link
    mount_at m data
    ls m/by-shard/train/* >/dev/null
    shardfs cache clear
    same "$(usage '.indexes.files + .blocks.files')" 0
    same "$(find cache -name notes | wc -l) $(names elsewhere | wc -w)" "3 2"
    cmp <(cat m/by-shard/train/0000/*) <(tar xOf plain.tar)
}

@test "a cache that cannot be written costs one warning for blocks, and no data" {
    touch file
    mount_at m data --cache-dir file/cache
    cmp <(cat m/by-shard/train/0001/*) <(tar xOf plain.tar)
    same "$(grep -c 'stay in memory only' m.log)" 1
}

@test "block files of format 1 are still used" {
    golden=$DATA/published
    rm -r cache
    mkdir cache
    cp -r "$golden/blocks" cache
    mount_at m "$golden/shards/rows.jsonl.zst" --index-dir "$golden/indexes"
    cmp <(awk 1 m/by-shard/train/0000/*) "$golden/shards/rows.jsonl"
    same "$(counter m bytes_unpacked)" 0
}

@test "wrong usage exits with 2" {
    refused 2 "info, prune or clear" shardfs cache purge
    refused 2 "--unused-days" shardfs cache prune --unused-days soon
    refused 2 "goes with prune" shardfs cache clear --unused-days 3
    run -2 shardfs cache
}
