#!/usr/bin/env bats
# 64 readers on all views at once, comparing every byte. `make stress` runs it for longer.
load helpers
load store
load server

@test "64 readers on all views, over plain, compressed and remote shards" {
    shardfs demo data
    shards=(data/*train*.tar)
    mkdir extracted
    for shard in 0 1 2 3; do
        mkdir extracted/000$shard
        tar xf "${shards[shard]}" -C extracted/000$shard
    done
    gzip "${shards[1]}"
    zstd -q --rm "${shards[2]}"
    make_lines rows.jsonl 300
    serve data
    echo '["shape-3-128-128-3-8-2-0", "shape-3-32-32-3-16-1-1"]' >shapes.json
    given=("${shards[0]}::${shards[1]}.gz::${shards[2]}.zst::$url/${shards[3]#data/}" --shapes shapes.json
        --source train --source rows.jsonl --stop never --length 1100)
    shardfs precompute "${shards[0]}" --shape shape-3-128-128-3-8-2-0

    # One reader makes the copy that the many are held to.
    mount_at calm "${given[@]}" --cache-dir calm-cache
    diff -r extracted calm/by-shard/train
    mkdir -p expected/mixed/{state,rank}
    rsync -r --exclude '/conv/*/input/by-[sc]*' --exclude '/conv/*/input/mixed' \
        --exclude '/conv/*128*/mixed' calm/ expected
    cp calm/mixed/state/{0,7,1000}.json expected/mixed/state
    cp -r calm/mixed/rank/2-of-7 expected/mixed/rank
    unmount calm

    ulimit -n 256
    mount_at mnt "${given[@]}" --cache-size 2M
    # These files are few and costly, so they get readers of their own.
    "$TOOLS/compare_files" {expected,mnt}/mixed/tars 2 "${STRESS_SECONDS:-5}" 3>&- &
    "$TOOLS/compare_files" expected mnt 64 "${STRESS_SECONDS:-5}" >outcome
    echo "# $(<outcome)" >&3
    wait $!
    same "$(shardfs status mnt --json | jq .served.errors)" 0
}
