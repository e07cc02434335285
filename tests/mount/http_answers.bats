#!/usr/bin/env bats
# Answers that contradict themselves or each other, and objects stored with a Content-Encoding.
# shellcheck disable=SC2154 # the helpers set $url
# shellcheck disable=SC2030,SC2031 # each test has its own environment
load helpers
load server

ROWS=by-shard/train/0000

# 3,000 rows of 128 bytes, so that a shard cut at any block would look whole.
serve_rows() {
    mkdir data
    awk 'BEGIN { for (n = 0; n < 3000; n++) printf "{\"n\":\"%0119d\"}\n", n }' >data/a.jsonl
    serve data
    echo '<html>back soon</html>' >server/page
    echo '{"error": "back soon"}' >server/notice
    : >server/nothing
    head -c 65536 data/a.jsonl | gzip >server/gzipped
}

# has_all_rows DATASET [options]
has_all_rows() {
    shardfs cat mixed/jsonl/mixed-0000002.jsonl --source "$@" | cmp - <(tail -n 1000 data/a.jsonl)
}

ODD_ANSWERS=(
    "as=200"
    "as=200 no-content-range"
    "as=200 no-content-range no-length"
    "no-ranges body=page header=Content-Type:text/html"
    "no-ranges body=notice no-length"
    "status=416 total=384000"
    "body=gzipped header=Content-Encoding:gzip"
    "body=gzipped header=Content-Encoding:gzip no-length"
    "header=Content-Type:multipart/byteranges"
)

NOTICES=("no-ranges no-version body=notice" "no-ranges no-version body=nothing" status=416)

@test "one odd first answer is not believed" {
    serve_rows
    for odd in "${ODD_ANSWERS[@]}" status=416 total=65536 "most=1280 total=1280 no-version" \
        "no-ranges no-length cut=128000" "no-ranges body=gzipped header=Content-Encoding:gzip"; do
        echo "$odd"
        rm -rf cache
        rules "$odd" times=1
        has_all_rows "$url/a.jsonl"
    done
}

@test "an odd later answer is asked for again, and none of it is served or cached" {
    serve_rows
    for odd in "${ODD_ANSWERS[@]}" "${NOTICES[@]}"; do
        echo "$odd"
        rm -rf cache
        rules "$odd" after=1 times=1
        run -0 shardfs ls "$url/a.jsonl" $ROWS
        same ${#lines[@]} 3000
        has_all_rows "$url/a.jsonl"
    done
}

@test "a notice that comes twice is not taken for a shard" {
    serve_rows
    rules "${NOTICES[0]}" times=2
    has_all_rows "$url/a.jsonl"
}

@test "a lasting notice is an error, from a host that has served another shard properly" {
    serve_rows
    cp data/a.jsonl data/b.jsonl
    export SHARDFS_HTTP_RETRIES=0
    mount_at mnt "$url/{a,b}.jsonl"
    cmp mnt/$ROWS/0000000000.json <(head -c 127 data/a.jsonl)
    for odd in "${NOTICES[@]}" "no-ranges body=notice"; do
        echo "$odd"
        rules only=/b.jsonl "$odd"
        run ! cat mnt/by-shard/train/0001/0000000000.json
        contains "$output" "Input/output error"
    done
}

@test "a small shard takes one request, and an empty one is still empty" {
    serve_rows
    head -n 3 data/a.jsonl >data/small.jsonl
    : >data/empty.jsonl
    run -0 shardfs ls "$url/small.jsonl" $ROWS
    same ${#lines[@]} 3
    same "$(grep -c small.jsonl server/log)" 1
    run -0 shardfs check "$url/{small,empty}.jsonl"
}

@test "a server that keeps giving odd answers is named, with the cause" {
    serve_rows
    export SHARDFS_HTTP_RETRIES=0
    rules as=200 no-content-range
    refused 1 "$url/a.jsonl|contradict" shardfs ls "$url/a.jsonl" $ROWS
    rules no-ranges body=page
    refused 1 "$url/a.jsonl|web page" shardfs ls "$url/a.jsonl" $ROWS
    echo '{"a.jsonl": 3000}' >data/sizes.json
    refused 1 "$url/sizes.json|web page" shardfs ls "$url/sizes.json" /
    rules header=Content-Type:text/html
    has_all_rows "$url/sizes.json"
}

@test "shards, manifests and indexes that are stored with a Content-Encoding are decoded" {
    serve_rows
    mkdir data/gz
    gzip <data/a.jsonl | tee data/gz/a.jsonl data/gz/a.jsonl.gz | gzip >data/gz/twice.jsonl.gz
    echo '{"a.jsonl": 3000}' | gzip >data/gz/sizes.json
    rules only=/gz/ header=Content-Encoding:gzip
    for name in a.jsonl a.jsonl.gz twice.jsonl.gz sizes.json; do has_all_rows "$url/gz/$name"; done

    shardfs index data/a.jsonl --index-dir published --cache-dir publisher
    for index in published/*; do gzip <"$index" >"data/gz/${index#*/}"; done
    run -0 has_all_rows "$url/a.jsonl" --index-dir "$url/gz"
    [[ $output != *"read whole"* ]]

    echo '{"a.jsonl": 3000}' >data/sizes.json
    rules header=Content-Encoding:UTF-8
    has_all_rows "$url/sizes.json"
}

@test "zstd around a compressed shard is decoded" {
    serve_rows
    zstd <data/a.jsonl >data/plain.jsonl
    gzip <data/a.jsonl | zstd >data/a.jsonl.gz
    zstd <data/plain.jsonl >data/a.jsonl.zst
    rules header=Content-Encoding:zstd
    has_all_rows "$url/plain.jsonl"
    run shardfs ls "$url/a.jsonl.gz" $ROWS
    [[ $output != *"libcurl was built without zstd"* ]] || skip "this libcurl has no zstd"
    for name in a.jsonl.gz a.jsonl.zst; do has_all_rows "$url/$name"; done
}
