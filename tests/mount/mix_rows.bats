#!/usr/bin/env bats
# JSONL shards, as datasets of their own and as sources.

load helpers
load mix

@test "a JSONL dataset shows each row as a file, by shard and by index" {
    make_rows data/train 1200 0 3
    make_rows data/test 2
    mount_at mnt data
    same "$(names mnt/by-shard/train/0002)" "0000000000.json 0000000001.json 0000000002.json"
    same "$(names mnt/by-shard/train/0001)" ""
    cmp mnt/by-index/train/0000001/0000001201.json <(printf '{"id": "data/train/2/1"}')
    awk 1 mnt/by-index/train/*/* | cmp - <(cat data/train/*)
    awk 1 mnt/by-shard/test/*/* | cmp - data/test/0.jsonl
}

@test "line ends, blank lines and a byte-order mark are no part of a row" {
    mkdir a
    printf '\xef\xbb\xbf{"a": 1}\r\n\r\n \t\n{"b": "\xe2\x80\xa8"} \n\n[3]' >a/0.jsonl
    printf '\n{"long": "%0600000d"}\r\n\n' 4 >a/1.jsonl
    printf '{"a": 1}\n{"b": "\xe2\x80\xa8"} \n[3]\n{"long": "%0600000d"}\n' 4 >expected
    mount_at mnt a --source train
    awk 1 mnt/by-index/train/0000000/* | cmp - expected
    cmp mnt/mixed/jsonl/mixed-0000000.jsonl expected
    tar xOf mnt/mixed/tars/mixed-0000000.tar | cmp - <(tr -d '\n' <expected)
}

@test "a cut row is never served" {
    mkdir a
    printf '{"a": 1}\n{"b": 2}\n{"c":' >a/0.jsonl
    mount_at mnt a --source train
    same "$(names mnt/by-shard/train/0000)" "0000000000.json 0000000001.json DAMAGED"
    same "$(cat mnt/mixed/by-index/0000000/0000000001.json)" '{"b": 2}'
    gives_eio cat mnt/mixed/by-index/0000000/0000000002.json
    gives_eio cat mnt/mixed/jsonl/mixed-0000000.jsonl
    contains "$(<mnt.log)" 0.jsonl "line 3"
}

@test "a row index costs at most 8 bytes a row" {
    make_rows a 200000
    shardfs index a
    bytes=$(find cache -type f -exec cat {} + | wc -c)
    ((bytes > 200000 && bytes <= 8 * 200000))
    same "$(shardfs cat a by-index/train/0000199/0000199999.json)" '{"id": "a/0/199999"}'
}
