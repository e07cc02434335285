#!/usr/bin/env bats
# Trouble on one host or shard stays there.
# shellcheck disable=SC2154,SC2030,SC2031 # the helpers set $url; each test has its own variables
load helpers
load store
load server

has_waiting() {
    (($(counter mnt slow) >= $1))
}

@test "a listing of many pages, and the lookups of ls -l, give up on each shard once" {
    make_shard data/good.tar 0 900
    serve data
    # Three of these outlast the second for which any failure is remembered.
    rules only=/bad delay=600 status=503
    sources=(--probabilities "0.85,0.05,0.05,0.05" --source data/good.json)
    for shard in 1 2 3; do sources+=(--source "data/bad$shard.json"); done
    export SHARDFS_HTTP_RETRIES=0
    for shard in 1 2 3; do echo "{\"splits\": {\"train\": {\"filenames\": [\"$url/bad$shard.tar\"], \"shard_lengths\": [400]}}}" >"data/bad$shard.json"; done
    echo '{"splits": {"train": {"filenames": ["good.tar"], "shard_lengths": [900]}}}' >data/good.json
    mount_at mnt "${sources[@]}"
    run -1 ls -l mnt/mixed/by-index/0000000
    contains "$output" DAMAGED
    between "$(counter mnt listings)" 3 100
    same "$(requests)" 3
    run -1 shardfs ls -l "${sources[@]}" mixed/by-index/0000000
    same "$(requests)" 6
}

@test "a stalled host holds up neither another host nor a local shard, and dead readers' requests go" {
    make_photos data/0.tar 0 300 40000
    make_shard data/1.tar 1 1
    make_shard data/2.tar 2 1
    shardfs index data/0.tar --index-dir published --cache-dir publisher
    serve data other
    healthy=$url
    serve data
    SHARDFS_HTTP_TIMEOUT=600 mount_at mnt "$url/0.tar::$healthy/1.tar::data/2.tar" --index-dir published
    photos=(mnt/by-shard/train/0000/*.jpg)
    before=$(counter mnt slow)
    rules stall
    readers=()
    for photo in "${photos[@]:5:280}"; do
        cat "$photo" >/dev/null 3>&- &
        readers+=($!)
    done
    eventually has_waiting $((before + 280))
    same "$(timeout 20 cat mnt/by-shard/train/0001/s00001.jpg)" "image 1"
    same "$(timeout 20 cat mnt/by-shard/train/0002/s00002.jpg)" "image 2"

    kill -KILL "${readers[@]}"
    all_dropped() { (($(counter mnt interrupted) >= 280)); }
    eventually all_dropped
    rules
    timeout 20 cat "${photos[3]}" >/dev/null
}

@test "a connection that trickles is replaced, and a slow link still delivers" {
    make_photos data/0.tar 0 1 50000
    serve data
    export SHARDFS_HTTP_TIMEOUT=1 SHARDFS_HTTP_RETRIES=0
    rules rate=1000 times=1
    timeout 20 "$SHARDFS" ls "$url/0.tar" by-shard/train/0000
    same "$(head -n 2 server/log | cut -d ' ' -f 1 | xargs)" "1 2"
    rules rate=30000 after=1
    shardfs cat "$url/0.tar" by-shard/train/0000/p00000.jpg --cache-dir other | cmp - <(tar xOf data/0.tar p00000.jpg)
}

@test "a 429 that names a wait pauses the host, and uses up no retries" {
    make_shard data/0.tar 0 1
    serve data
    export SHARDFS_HTTP_RETRIES=0
    soon() { date -u -d '+4 seconds' +header=Retry-After:%a,_%d_%b_%Y_%T_GMT; }
    for wait in retry-after=1 'header=RateLimit:"api";r=9;t=999,_"resolvers";r=0;t=1' date; do
        rules status=429 times=1 "${wait/#date/$(soon)}"
        run -0 shardfs cat "$url/0.tar" by-shard/train/0000/s00000.jpg
        contains "$output" "$url: too many requests (HTTP 429); pausing for" "image 0"
    done
    rules status=429 retry-after=301
    refused 1 "HTTP 429|over 5 minutes" shardfs ls "$url/0.tar" by-shard/train/0000
}

@test "while a host is paused nothing is asked of it, and its readers can be stopped" {
    for shard in 0 1; do make_shard "data/$shard.tar" $shard 1; done
    serve data
    mount_at mnt "$url/{0..1}.tar"
    rules status=429 retry-after=200
    ls mnt/by-shard/train/0000 3>&- &
    eventually grep -q "pausing for 200 s" mnt.log
    rules
    run -124 timeout 0.5 ls mnt/by-shard/train/0001
    same "$(requests)" 1
    kill $!
    ends_with 143 $!
}
